import { expect, test } from '@jest/globals';
import type { SandboxEvent } from '@ledgerhook/sandbox';
import fc from 'fast-check';
import { history, play } from '../support/histories.js';
import { perTest, type Ledgerhook } from '../support/ledgerhook.js';
import { hasRedis } from '../support/redis.js';
import { policyOf, replayed } from '../support/replay.js';
import { SHOP_POLICY } from '../support/shop.js';
import { DAY, items, newAccount, shuffled, START } from '../support/stripe.js';

const SEED = Number(process.env.TEST_SEED ?? 20_270_301);
// test/slow/any-order.slow.ts runs this file at full size.
const HISTORIES = Number(process.env.TEST_HISTORIES ?? 12);
const CHECKOUTS = Number(process.env.TEST_CHECKOUTS ?? 100);

const { start, beside, serve, redis } = perTest();

/** The first event of each history, then the second of each, and so on. */
function inRounds(histories: SandboxEvent[][]) {
  const longest = Math.max(...histories.map((events) => events.length));
  return Array.from({ length: longest }, (_, round) =>
    histories.flatMap((events) => events[round] ?? []),
  );
}

async function outcome(ledgerhook: Ledgerhook, stories: ReturnType<typeof play>[]) {
  const objects = await ledgerhook.sql(
    'SELECT id, type, status, facts, links::jsonb, as_of, rule, failed_at FROM ledgerhook.stripe_objects ORDER BY id',
  );
  const answers = [];
  for (const { customer, account } of stories) {
    for (const id of [customer, `${customer}-0`, `${customer}-1`]) {
      for (const at of [START, account.now - 10 * DAY, account.now]) {
        const { version: _, ...answer } = await ledgerhook.entitlements(id, at);
        answers.push(answer);
      }
    }
  }
  const credits = await ledgerhook.sql(
    'SELECT key, holder, remaining FROM ledgerhook.credit_lots ORDER BY key',
  );
  const onceOnly = await ledgerhook.sql(
    `SELECT key FROM ledgerhook.outbox_events WHERE type LIKE 'invoice.%' OR type = 'trial.ending' ORDER BY key`,
  );
  return { objects, answers, credits, onceOnly, dead: (await ledgerhook.status()).inbox.dead };
}

test(`every order of delivery gives the same objects, windows and credits (seed ${SEED})`, async () => {
  // The longest history decides how long the test takes, so a small run takes the shortest ones. It
  // adds the shortest that ends in each kind of answer.
  const sample = fc
    .sample(history, { seed: SEED, numRuns: Math.max(60, HISTORIES) })
    .map(play)
    .sort((a, b) => a.events.length - b.events.length);
  const endings = sample.map(
    ({ events, customer, account }) =>
      replayed(events, policyOf(SHOP_POLICY)).check(customer, 'sso', account.now).reason,
  );
  const stories = sample.filter(
    (_, index) => index < HISTORIES || endings.indexOf(endings[index]!) === index,
  );
  const all = stories.flatMap(({ events }) => events);
  const oneByOne = async (arrange: (events: SandboxEvent[], index: number) => SandboxEvent[]) => {
    const ledgerhook = await start({ now: START + 1000 * DAY, policy: SHOP_POLICY });
    for (const round of inRounds(stories.map(({ events }, index) => arrange(events, index)))) {
      await ledgerhook.deliverTogether(round);
    }
    return ledgerhook;
  };

  const inOrder = await oneByOne((events) => events);
  const expected = await outcome(inOrder, stories);
  expect(expected.dead).toBe(0);
  const reasons = new Set(expected.answers.flatMap(({ features }) => features.sso.reason));
  expect([...reasons]).toEqual(
    expect.arrayContaining(['trial', 'subscribed', 'payment_failed', 'paused', 'canceled']),
  );

  // Agreeing with each other is not enough: the mirror must agree with Stripe.
  for (const { account, subscription } of stories) {
    const truth = account.retrieve(subscription) as any;
    const { status, facts, rule } = await inOrder.object(subscription);
    if (rule === 'provisional') continue;
    const sold = truth.items.data.map(
      (item: any) =>
        `${item.quantity} ${item.price.id} ${item.current_period_end ?? truth.current_period_end}`,
    );
    expect({
      status,
      items: facts.items
        .map((item: any) => `${item.quantity} ${item.price} ${item.periodEnd}`)
        .sort(),
      metadata: await inOrder.metadataOf(subscription),
    }).toEqual({ status: truth.status, items: sold.sort(), metadata: truth.metadata });
  }
  expect(
    expected.objects.filter(({ type, rule }) => type === 'subscription' && rule === 'provisional')
      .length,
  ).toBeLessThan(HISTORIES / 20);

  await inOrder.stop();
  const arrangements = [
    (events: SandboxEvent[]) => events.toReversed(),
    (events: SandboxEvent[], index: number) => shuffled(events, SEED + index),
  ];
  for (const arrange of arrangements) {
    const ledgerhook = await oneByOne(arrange);
    expect(await outcome(ledgerhook, stories)).toEqual(expected);
    await ledgerhook.stop();
  }

  const first = await start({ now: START + 1000 * DAY, policy: SHOP_POLICY });
  const second = await beside(first);
  await Promise.all([
    first.deliverTogether(shuffled(all, SEED), 32),
    second.deliverTogether(shuffled([...all, ...all.slice(0, 500)], SEED + 1), 32),
  ]);
  expect(await outcome(first, stories)).toEqual(expected);
}, 600_000);

test.each(['PostgreSQL', ...(hasRedis ? ['Redis'] : [])])(
  `of ${CHECKOUTS} checkouts in one second, shuffled, none ends wrong and Stripe is not called (queue on %s)`,
  async (backend) => {
    const account = newAccount();
    const stripe = await serve(account);
    const env: Record<string, string> =
      backend === 'Redis' ? { REDIS_URL: (await redis()).url } : {};
    const ledgerhook = await start({ now: START, stripe: stripe.url, env });
    const customers = Array.from(
      { length: CHECKOUTS },
      () => account.checkout({ items: items('pro') }).customer,
    );
    const events = account.takeEvents();
    expect(new Set(events.map(({ created }) => created))).toEqual(new Set([START]));

    // The clock stands still, as it would were all these to arrive within the wait for a missing link.
    ledgerhook.clock.nowMs = () => START * 1000;
    await ledgerhook.deliverTogether(shuffled(events, SEED), 64);

    const wrong = [];
    for (const customer of customers)
      if (!(await ledgerhook.check(customer, 'sso')).allowed) wrong.push(customer);
    expect(wrong).toEqual([]);
    expect(
      await ledgerhook.sql(
        `SELECT type, status, count(*)::int FROM ledgerhook.stripe_objects WHERE type IN ('invoice', 'subscription') GROUP BY 1, 2 ORDER BY 1`,
      ),
    ).toEqual([
      { type: 'invoice', status: 'paid', count: CHECKOUTS },
      { type: 'subscription', status: 'active', count: CHECKOUTS },
    ]);
    expect(stripe.requests).toEqual([]);
    expect(await ledgerhook.sql('SELECT * FROM ledgerhook.stripe_reads')).toEqual([]);
  },
  120_000,
);
