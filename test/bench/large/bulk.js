// Work that comes in bulk. Each leaves the database fit for another run.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { verifyMessage } from '../../../dist/libs/client/src/index.js';
import { admin, timed } from '../calls.js';
import { sendEach } from '../client.js';
import { until } from '../interruption.js';
import { inbox, untilApplied } from '../ledgerhook.js';
import { EVENTS_PER_CHECKOUT } from '../load.js';
import { expectEqual } from '../outcome.js';
import { formatted } from '../report.js';
import { webhookRequest } from '../requests.js';
import {
  checkEveryone,
  countOf,
  forgetDestinations,
  newcomers,
  policyOf,
  rate,
  say,
  scaled,
  seconds,
  serve,
  store,
  storeAndApply,
  untilSwept,
} from './site.js';

const MESSAGE_TYPES = ['entitlements.changed', 'subscription.changed', 'invoice.paid'];
const OUTAGE = 'An outage that is over.';

export function duplicates(site) {
  const bodies = site.people
    .sample(scaled(site.run, 2000))
    .flatMap(({ index }) => site.people.bodies(index, index + 1));
  const tally = async () => {
    const [row] = await site.database
      .query(`SELECT (SELECT count(*) FROM ledgerhook.stripe_events)::integer AS events,
      (SELECT sum(deliveries) FROM ledgerhook.duplicate_deliveries)::integer AS duplicates`);
    return row;
  };
  return serve(site, 'duplicates', async ({ port }) => {
    await store(port, bodies.slice(0, 2000));
    const before = await tally();
    const { perSecond } = await sendEach(port, bodies.map(webhookRequest));
    expectEqual('counts', await tally(), {
      ...before,
      duplicates: before.duplicates + bodies.length,
    });
    say(
      site,
      `${formatted(bodies.length)} duplicate deliveries`,
      `${formatted(perSecond)} a second`,
    );
  });
}

async function withReceiver(work) {
  const received = new Map();
  const server = createServer((request, response) => {
    buffer(request).then(
      (body) => {
        const { headers } = request;
        received.set(headers['webhook-id'], { body, headers, at: performance.now() });
        response.end();
      },
      () => response.destroy(),
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    return await work(`http://127.0.0.1:${server.address().port}/`, received);
  } finally {
    server.close().closeAllConnections();
  }
}

export function outbox(site) {
  const people = newcomers(scaled(site.run, 2000));
  const secret = `whsec_${randomBytes(32).toString('base64')}`;
  return withReceiver(async (url, received) => {
    const destinations = [{ url, secretEnv: 'APP_WEBHOOK_SECRET', types: MESSAGE_TYPES }];
    const listing = {
      policy: policyOf({ ...site, destinations }),
      env: { APP_WEBHOOK_SECRET: secret },
    };
    // Deliveries wait for a worker that lists their destination, so sending is timed by itself.
    await serve(site, 'outbox-listing', () => {}, { ...listing, role: 'api' });
    await serve(site, 'outbox-writing', ({ port }) => storeAndApply(port, people.bodies()));
    const owed = await countOf(site, `deliveries WHERE state = 'pending'`);
    const deliverAll = async ({ port }) => {
      await until('every message has come', () => received.size >= owed);
      await until(
        'none is pending',
        async () => (await admin(port, 'status')).outbox.pending === 0,
      );
    };
    await serve(site, 'outbox', deliverAll, listing);

    const arrivals = [...received.values()];
    const messages = arrivals.map(({ body, headers }) => verifyMessage(body, headers, secret));
    const paid = new Set(
      messages.filter(({ type }) => type === 'invoice.paid').map(({ data }) => data.id),
    );
    const untold = people.sample(people.size).filter(({ invoice }) => !paid.has(invoice));
    expectEqual('count of paid invoices with no message', untold.length, 0);
    say(
      site,
      `outbox: ${formatted(owed)} messages to a loopback receiver`,
      rate(owed - 1, arrivals[owed - 1].at - arrivals[0].at),
    );
  }).finally(() => forgetDestinations(site));
}

async function timeReplay(site, port, count, choice) {
  const since = new Date();
  const { value: answered, ms } = await timed(async () => {
    const answer = await timed(() => admin(port, 'events/replay', choice));
    await untilApplied(port, { pollMs: 50 });
    return answer;
  });
  expectEqual('count of replays', answered.value.count, count);
  expectEqual(
    'count of events tried again',
    await countOf(site, 'event_states WHERE finished_at >= $1', [since]),
    count,
  );
  expectEqual('count of dead events', (await inbox(port)).dead, site.dead);
  return `answered in ${formatted(answered.ms)} ms, done in ${seconds(ms)}, ${rate(count, ms)}`;
}

/** The stored dead events are unreadable and die again, so as many that can be applied are replayed too. */
export async function replay(site) {
  const people = newcomers(Math.ceil(site.dead / EVENTS_PER_CHECKOUT));
  const bodies = people.bodies();
  await serve(site, 'replay-storing', ({ port }) => store(port, bodies), { role: 'api' });
  await site.database.query(
    `WITH batches AS (DELETE FROM ledgerhook.pending_batches RETURNING seqs)
     INSERT INTO ledgerhook.event_states (seq, state, outcome, reason, finished_at)
     SELECT unnest(seqs), 'dead', 'failed', $1, now() FROM batches`,
    [OUTAGE],
  );
  await serve(site, 'replay', async ({ port }) => {
    const figures = await timeReplay(site, port, bodies.length, { cause: OUTAGE });
    await checkEveryone(port, people, site);
    say(site, `bulk replay of ${formatted(bodies.length)} that now apply`, figures);
    say(
      site,
      `bulk replay of the ${formatted(site.dead)} unreadable`,
      await timeReplay(site, port, site.dead, {}),
    );
  });
}

export async function policyChange(site) {
  const policies = await countOf(site, 'policies');
  site.remember({ projects: site.projects + 1 });
  const startedAt = performance.now();
  await serve(site, 'policy-change', async ({ port, peakRssMb }) => {
    const listeningMs = performance.now() - startedAt;
    expectEqual('count of policies', await countOf(site, 'policies'), policies + 1);
    await untilSwept(site);
    const ms = performance.now() - startedAt;
    const rss = peakRssMb();
    await checkEveryone(port, site.people, site);
    const sources = await countOf(site, 'access_sources');
    say(
      site,
      `policy change over ${formatted(sources)} purchases`,
      `listening after ${seconds(listeningMs)}, swept after ${seconds(ms)}, peak RSS ${formatted(rss)} MB`,
    );
  });
}
