import { describe, expect, jest, test } from '@jest/globals';
import { Redis } from 'ioredis';
import pg from 'pg';
import { Billing } from '@ledgerhook/billing';
import { perTest, type Ledgerhook } from '../support/ledgerhook.js';
import { freePort } from '../support/network.js';
import { migratedDatabase } from '../support/migrated-database.js';
import { sql } from '../support/postgres.js';
import { hasRedis } from '../support/redis.js';
import { edited, HOUR, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, beside, line, redis, own } = perTest();

/** Makes the last write of the transaction that applies this object fail. */
function poison(ledgerhook: Ledgerhook, objectId: string) {
  return ledgerhook.sql(
    `ALTER TABLE ledgerhook.outbox_events ADD CONSTRAINT poison CHECK (key NOT LIKE '%${objectId}%')`,
  );
}

function cure(ledgerhook: Ledgerhook) {
  return ledgerhook.sql('ALTER TABLE ledgerhook.outbox_events DROP CONSTRAINT poison');
}

function attempted(ledgerhook: Ledgerhook, id: string, count: number) {
  return until(`attempt ${count}`, async () => {
    const event = await ledgerhook.event(id);
    return event.attempts.length >= count && event;
  });
}

describe('failures', () => {
  test('an event whose processing failed leaves nothing behind, and runs again without a redelivery', async () => {
    const ledgerhook = await start({ now: START });
    const { activated, subscription, customer } = subscribed();
    await poison(ledgerhook, subscription);
    await ledgerhook.accept(activated);

    const event = await attempted(ledgerhook, activated.id, 1);
    expect(event).toMatchObject({
      state: 'pending',
      outcome: 'failed',
      reason: expect.stringContaining('poison'),
    });
    expect(Date.parse(event.nextAttemptAt)).toBeGreaterThan(Date.parse(event.attempts.at(-1).at));
    expect(await ledgerhook.list('events?state=pending')).toMatchObject([{ id: activated.id }]);
    expect((await ledgerhook.request(`/v1/admin/objects/${subscription}`)).status).toBe(404);
    expect((await ledgerhook.check(customer, 'sso')).allowed).toBe(false);

    await cure(ledgerhook);
    ledgerhook.clock.advance(HOUR);
    await ledgerhook.settled();
    expect((await ledgerhook.check(customer, 'sso')).allowed).toBe(true);
  });

  test('having been seen is not having been processed: it backs off, ends dead, and can be replayed', async () => {
    const ledgerhook = await start({ now: START });
    const { activated, subscription, customer } = subscribed();
    await poison(ledgerhook, subscription);

    const waits = [];
    for (let count = 1; count <= 12; count++) {
      await ledgerhook.accept(activated);
      const { state, attempts, nextAttemptAt } = await attempted(ledgerhook, activated.id, count);
      if (state === 'pending')
        waits[attempts.length - 1] = Date.parse(nextAttemptAt) - Date.parse(attempts.at(-1).at);
      ledgerhook.clock.advance(HOUR);
    }
    const shares = waits.map((waitMs, index) => waitMs / (1000 * 2 ** index)).filter(Boolean);
    expect(shares.filter((share) => share < 0.5 || share > 1)).toEqual([]);
    expect(new Set(shares).size).toBeGreaterThan(5);
    expect(await ledgerhook.event(activated.id)).toMatchObject({
      state: 'dead',
      nextAttemptAt: null,
      duplicates: 11,
    });
    expect((await ledgerhook.status()).inbox).toEqual({ pending: 0, dead: 1 });
    expect(await ledgerhook.list('events?state=dead')).toMatchObject([{ id: activated.id }]);

    await cure(ledgerhook);
    await ledgerhook.call(`/v1/admin/events/${activated.id}/replay`, { method: 'POST' });
    await ledgerhook.settled();
    expect((await ledgerhook.event(activated.id)).attempts).toHaveLength(13);
    expect((await ledgerhook.check(customer, 'sso', START)).allowed).toBe(true);
  });

  test('a bad event holds up no other of its batch', async () => {
    const api = await start({ now: START, role: 'api' });
    const all = Array.from({ length: 40 }, () => subscribed());
    const bad = all[17]!;
    await poison(api, bad.subscription);
    for (const { activated } of all) await api.accept(activated);

    await beside(api, { role: 'worker' });
    await until('the others are through', async () => (await api.status()).inbox.pending === 1);
    const attempts = await Promise.all(
      all.map(async ({ activated }) => (await api.event(activated.id)).attempts),
    );
    expect(attempts.toSpliced(17, 1)).toMatchObject(
      all.slice(1).map(() => [{ outcome: 'applied' }]),
    );
  });

  test('an outage of the database uses up no attempts', async () => {
    const direct = await migratedDatabase();
    const database = await line(direct);
    const ledgerhook = await start({ now: START, env: { DATABASE_URL: database.url } });
    const blocker = own(new pg.Client(direct), (client) => client.end());
    await blocker.connect();
    await blocker.query('BEGIN; LOCK ledgerhook.stripe_objects');

    const { activated } = subscribed();
    await ledgerhook.accept(activated);
    const blocked = `SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()`;
    await until(
      'the worker is in mid-transaction',
      async () => (await sql(direct, blocked)).length > 0,
    );
    database.cut();
    await blocker.query('ROLLBACK');
    ledgerhook.clock.advance(HOUR);
    database.mend();

    await ledgerhook.settled();
    expect((await ledgerhook.event(activated.id)).attempts).toMatchObject([{ outcome: 'applied' }]);
  });

  test('an event that always outlasts the limit on idle transactions holds up no other, and ends dead', async () => {
    const api = await start({ now: START, role: 'api', env: { LOG_LEVEL: 'silent' } });
    const [slow, other] = [subscribed(), subscribed()];
    await api.accept(slow.activated);
    await api.accept(other.activated);
    const apply = Reflect.get(Billing.prototype, 'apply');
    const spy = jest.spyOn(Billing.prototype, 'apply').mockImplementation(async function (
      this: Billing,
      tx,
      observations,
    ) {
      if (observations.some(({ objectId }) => objectId === slow.subscription)) {
        const [session] = await tx.query<{ pid: number }>(
          `SELECT pg_backend_pid() AS pid, set_config('idle_in_transaction_session_timeout', '1', true)`,
        );
        await until(
          'PostgreSQL has ended the session',
          async () =>
            (await api.sql('SELECT FROM pg_stat_activity WHERE pid = $1', [session!.pid]))
              .length === 0,
        );
      }
      return apply.call(this, tx, observations);
    });
    own(spy, async () => spy.mockRestore());

    await beside(api, { role: 'worker' });
    await until(
      'the other has access',
      async () => (await api.check(other.customer, 'sso')).allowed,
    );
    for (let count = 1; count <= 12; count++) {
      await attempted(api, slow.activated.id, count);
      api.clock.advance(HOUR);
    }
    expect(await api.event(slow.activated.id)).toMatchObject({
      state: 'dead',
      reason: expect.stringContaining('PostgreSQL ended its transaction'),
    });
  });

  test('events whose lease ran out are retried, and one that kills its worker each time ends dead', async () => {
    const api = await start({ now: START, role: 'api' });
    const [bystander, killer] = [subscribed().activated, subscribed().activated];
    await api.accept(bystander);
    await api.accept(killer);
    await api.sql(
      `UPDATE ledgerhook.pending_batches SET lease = gen_random_uuid(),
         is_isolated = event_id = $1, crashes = CASE WHEN event_id = $1 THEN 2 ELSE 0 END
       FROM ledgerhook.stripe_events WHERE seq = id`,
      [killer.id],
    );

    await beside(api, { role: 'worker' });
    await api.settled();
    expect(await api.event(bystander.id)).toMatchObject({
      state: 'processed',
      attempts: [{ outcome: 'applied' }],
    });
    expect(await api.event(killer.id)).toMatchObject({
      state: 'dead',
      attempts: [{ error: expect.stringContaining('worker stopped') }],
    });
  });
});

test('replaying every event changes no answer and sends no message', async () => {
  const ledgerhook = await start({ now: START });
  const { account, events, customer, subscription } = subscribed();
  account.advance(HOUR);
  account.cancel(subscription);
  events.push(...account.takeEvents());
  await ledgerhook.deliver(...events);
  const state = () =>
    Promise.all([
      ledgerhook.entitlements(customer, START),
      ledgerhook.object(subscription),
      ledgerhook.sql('SELECT * FROM ledgerhook.outbox_events ORDER BY id'),
    ]);
  const before = await state();

  for (const { id } of events)
    await ledgerhook.call(`/v1/admin/events/${id}/replay`, { method: 'POST' });
  await ledgerhook.settled();
  expect(await state()).toEqual(before);
  expect(await ledgerhook.list('events?state=processed')).toEqual(await ledgerhook.list('events'));
  expect((await ledgerhook.event(events[1]!.id)).attempts).toMatchObject([
    { outcome: 'applied' },
    { outcome: 'repeated' },
  ]);
});

test('events that are simply applied leave no state row and no pending batch', async () => {
  const ledgerhook = await start({ now: START });
  const { created, activated } = subscribed();
  await ledgerhook.deliverTogether([created, activated]);
  expect(await ledgerhook.list('events?state=processed')).toHaveLength(2);
  expect(await ledgerhook.sql('SELECT FROM ledgerhook.event_states')).toEqual([]);
  expect(await ledgerhook.sql('SELECT FROM ledgerhook.pending_batches')).toEqual([]);
});

test('hundreds of different states in one second all get through', async () => {
  const ledgerhook = await start({ now: START });
  const { activated, subscription } = subscribed();
  await ledgerhook.deliverTogether(
    Array.from({ length: 700 }, (_, n) => edited(activated, { metadata: { n: `${n}` } })),
  );
  expect((await ledgerhook.object(subscription)).history).toHaveLength(700);
});

test("one customer's flood does not stand in front of the others", async () => {
  const api = await start({ now: START, role: 'api' });
  const noisy = subscribed();
  const flood = Array.from({ length: 1200 }, (_, n) =>
    edited(noisy.activated, { metadata: { n: `${n}` } }, { created: START + n }),
  );
  for (let at = 0; at < flood.length; at += 50)
    await Promise.all(flood.slice(at, at + 50).map((event) => api.accept(event)));
  const quiet = subscribed().activated;
  await api.accept(quiet);
  // The waiting job is from before the flood, and names only its first events.
  await api.sql('DELETE FROM ledgerhook.job');

  await beside(api, { role: 'worker' });
  await api.settled();
  const [{ count }] = await api.sql(
    `SELECT count(*)::int FROM ledgerhook.inbox
     WHERE finished_at < (SELECT finished_at FROM ledgerhook.inbox WHERE event_id = $1)`,
    [quiet.id],
  );
  expect(count).toBe(0);
  expect(await api.metadataOf(noisy.subscription)).toEqual({ n: '1199' });
});

describe('a lost job loses no event', () => {
  test('a sweep finishes an event whose job was lost', async () => {
    const api = await start({ now: START, role: 'api' });
    const { activated, customer } = subscribed();
    await api.accept(activated);
    await until(
      'the job is there to lose',
      async () => (await api.sql('DELETE FROM ledgerhook.job RETURNING 1')).length > 0,
    );

    await beside(api, { role: 'worker' });
    await api.settled();
    expect((await api.check(customer, 'sso')).allowed).toBe(true);
  });

  const withRedis = hasRedis ? test : test.skip;

  withRedis('jobs go through Redis, and a sweep finishes what it lost', async () => {
    const { url } = await redis();
    const client = own(new Redis(url), (client) => client.quit());
    const waiting = () => client.llen('ledgerhook:stripe-events:wait');
    const api = await start({ now: START, role: 'api', env: { REDIS_URL: url } });
    const [lost, kept] = [subscribed(), subscribed()];
    await api.accept(lost.activated);
    await until('the job is in Redis', waiting);
    await client.flushall();

    const worker = await beside(api, { role: 'worker' });
    await api.settled();
    expect((await api.check(lost.customer, 'sso')).allowed).toBe(true);

    await worker.stop();
    await api.accept(kept.activated);
    await until('the next job is in Redis', waiting);
    await worker.restart();
    await until('a worker has taken the job', async () => (await waiting()) === 0);
  });

  withRedis('events are taken and applied while Redis is away, at the start or later', async () => {
    const port = await freePort();
    const ledgerhook = await start({ now: START, env: { REDIS_URL: `redis://127.0.0.1:${port}` } });
    const works = async () => {
      const { events, customer } = subscribed();
      await ledgerhook.deliverTogether(events);
      return (await ledgerhook.check(customer, 'sso')).allowed;
    };
    expect(await works()).toBe(true);
    const server = await redis(port);
    expect(await works()).toBe(true);
    await server.kill();
    expect(await works()).toBe(true);
    expect((await ledgerhook.request('/health/ready')).status).toBe(200);
  });
});
