// A process of its own: it plays the histories of one calendar through one service, and reports.
import { SandboxAccount, serveSandbox } from '../../dist/libs/sandbox/src/index.js';
import { compare } from './compare.js';
import { describe } from './describe.js';
import { Post, WAVES } from './post.js';
import { inParallel, startLedgerhook } from './service.js';
import { PRICES } from './shop.js';
import { Story } from './story.js';

/** Longer than the 30 s for which the service waits before it reads what it doubts. */
const DOUBTS_SETTLE_IN = 40;

async function play({ calendar, histories, ...place }) {
  const counts = {};
  const count = (group, name, more = 1) => {
    counts[group] ??= {};
    counts[group][name] = (counts[group][name] ?? 0) + more;
  };
  const stripe = new SandboxAccount({ startsAt: calendar.startsAt });
  for (const price of PRICES) stripe.createPrice(price);
  const cases = histories.map((history) => {
    const story = new Story(history, stripe);
    return { story, post: new Post(story, count), judgedEvents: 0, mismatches: [] };
  });
  const advanceTo = (moment) => {
    for (const { story } of cases) story.advanceTo(moment);
    stripe.advance(moment - stripe.now);
  };

  const passTime = (seconds) => advanceTo(stripe.now + seconds);

  const messages = new Map();
  const onMessage = (message) => {
    const subject =
      message.type === 'entitlements.changed' ? message.data.customer : message.data.id;
    if (!messages.has(subject)) messages.set(subject, []);
    messages.get(subject).push({ ...message, receivedAt: stripe.now });
    count('messages', message.type);
  };
  const server = await serveSandbox(stripe);
  const service = await startLedgerhook({
    ...place,
    stripe,
    stripeUrl: server.url,
    onMessage,
    passTime,
  });

  async function deliver(tick, isLast) {
    const due = cases.flatMap(({ post }) =>
      post.take(tick, isLast).map((one) => ({ ...one, post })),
    );
    for (let wave = 0; wave < WAVES; wave++) {
      const deliveries = due.filter((delivery) => delivery.wave === wave);
      await inParallel(deliveries, async ({ event, post }) => {
        await service.deliver(event.json);
        post.delivered(event, `${tick}.${wave}`);
      });
      if (deliveries.length > 0) await service.applyInbox();
    }
  }

  async function reconcile(scope) {
    const listed = cases.map(({ post }) => post.listingAt(stripe.now));
    const run = await service.reconcile(scope);
    for (const note of listed) note();
    count('reconciliations', run.scope);
    count('reconciliations', 'differences repaired', run.differences.repaired);
  }

  for (const [tick, { at, run }] of calendar.ticks.entries()) {
    const isLast = tick === calendar.ticks.length - 1;
    advanceTo(at);
    await Promise.all([deliver(tick, isLast), run && reconcile(run)]);
    await service.settle();
    passTime(DOUBTS_SETTLE_IN);
    await service.settle();

    // What happened in the last seconds may need a run of its own.
    while (isLast && cases.some(({ post }) => post.isUnderWay)) {
      await Promise.all([deliver(tick, true), reconcile('full')]);
      await service.settle();
      passTime(DOUBTS_SETTLE_IN);
      await service.settle();
    }

    // A history is judged whenever the service has had all its news, and at the end in any case.
    const due = cases.filter(({ story, post, judgedEvents, mismatches }) => {
      if (mismatches.length > 0 || story.events.length === 0) return false;
      return isLast || (post.isComplete && story.events.length > judgedEvents);
    });
    await compare(due, { service, messages, now: stripe.now, isLast, count });
    for (const one of due) {
      one.judgedEvents = one.story.events.length;
      if (one.mismatches.length > 0) one.account = describe(one.story, calendar, stripe.now);
    }
  }

  const { inbox, outbox } = await service.call('/v1/admin/status');
  const stuck = await service.sql(
    `SELECT event_id, type, state, reason FROM ledgerhook.inbox WHERE state IN ('pending', 'dead') LIMIT 5`,
  );
  // The watcher keeps its own time, so an alert's message may have been written just now.
  const unsent = await service.sql(
    `SELECT type FROM ledgerhook.deliveries JOIN ledgerhook.outbox_events AS message ON message.id = message_id
     WHERE state = 'pending' AND type NOT LIKE 'alert.%' LIMIT 5`,
  );
  if (inbox.pending + inbox.dead + unsent.length + outbox.dead > 0)
    throw new Error(`Work is left over: ${JSON.stringify({ inbox, outbox, stuck, unsent })}`);
  count('reconciliations', 'calls to Stripe, reads included', server.requests.length);
  await service.stop();
  await server.close();

  for (const { story } of cases) {
    count('histories', calendar.kind);
    count('shapes', story.history.apiVersion);
    for (const { action } of story.done) count('actions', action);
    for (const states of story.truth.states.values()) {
      if (!states[0].items) continue;
      for (const status of new Set(states.map((state) => state.status))) count('statuses', status);
      const seconds = new Set(
        states.filter(({ at }, n) => at === states[n - 2]?.at).map(({ at }) => at),
      );
      count('histories', 'seconds with 3 or more events of one subscription', seconds.size);
    }
    count('histories', 'events', story.events.length);
  }
  const failures = cases
    .filter(({ mismatches }) => mismatches.length > 0)
    .map(({ story: { history }, mismatches, account }) => ({ history, mismatches, account }));
  return { counts, failures };
}

process.once('disconnect', () => process.exit());
process.once('message', (order) => void play(order).then((report) => process.send(report)));
