import { expect, test } from '@jest/globals';
import pg from 'pg';
import { APP_KEY, iso, sign } from '../support/api.js';
import { perTest, type Ledgerhook } from '../support/ledgerhook.js';
import { migratedDatabase } from '../support/migrated-database.js';
import { DAY, edited, HOUR, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, beside, line, own } = perTest();

const total = (data: any[], name: string) => data.reduce((sum, bucket) => sum + bucket[name], 0);

function counted(ledgerhook: Ledgerhook, totals: Record<string, number>, range = '24h') {
  return until(`the totals are ${JSON.stringify(totals)}`, async () => {
    const data = await ledgerhook.list(`activity?range=${range}`);
    return Object.entries(totals).every(([name, count]) => total(data, name) === count) && data;
  });
}

test.each([
  ['1h', 60, 60],
  ['24h', 900, 96],
  ['7d', 7200, 84],
  ['30d', 28_800, 90],
])('%s has empty buckets too, oldest first, up to now', async (range, bucketSeconds, buckets) => {
  const ledgerhook = await start({ now: START + 1 });
  expect(await ledgerhook.call(`/v1/admin/activity?range=${range}`)).toEqual({
    bucketSeconds,
    data: Array.from({ length: buckets }, (_, index) => ({
      at: iso(START - (buckets - 1 - index) * bucketSeconds),
      received: 0,
      duplicates: 0,
      processed: 0,
      failed: 0,
      refused: 0,
      deliveryLag: null,
      applyLag: null,
    })),
  });
});

test('processes add up, in every range, with both lags', async () => {
  const first = await start({ now: START + HOUR, role: 'api' });
  const second = await beside(first);
  const { activated } = subscribed();
  await first.accept(activated);
  await second.accept(activated);
  await second.accept(edited(activated, {}, { created: START + HOUR / 2 }));
  first.clock.advance(2 * HOUR);
  await beside(first, { role: 'worker' });

  for (const range of ['7d', '30d', '24h']) {
    await counted(first, { received: 2, duplicates: 1, processed: 2, failed: 0 }, range);
  }
  const data = await first.list('activity');
  const about = (seconds: number) => expect.closeTo(seconds, -2);
  expect(data.find((bucket: any) => bucket.received)).toMatchObject({
    at: iso(START + HOUR),
    deliveryLag: { meanSeconds: about(0.75 * HOUR), maxSeconds: about(HOUR) },
    applyLag: null,
  });
  expect(data.at(-1)).toMatchObject({
    processed: 2,
    applyLag: { meanSeconds: about(2 * HOUR), maxSeconds: about(2 * HOUR) },
  });
  await counted(first, { received: 0, processed: 2 }, '1h');
});

test('a failed attempt counts, and the replay of an applied event is no lag', async () => {
  const ledgerhook = await start({ now: START });
  const { activated } = subscribed();
  await ledgerhook.deliver(activated, edited(activated, { status: null }));
  ledgerhook.clock.advance(HOUR);
  await ledgerhook.call(`/v1/admin/events/${activated.id}/replay`, { method: 'POST' });
  const data = await counted(ledgerhook, { received: 2, processed: 2, failed: 1 });
  expect(data.at(-1)).toMatchObject({ processed: 1, applyLag: null });
});

test('refusals are counted by cause, and nothing that was sent is kept', async () => {
  const ledgerhook = await start({ now: START });
  await ledgerhook.post('{}', null);
  await ledgerhook.post('{}', sign('{}', START - HOUR));
  await ledgerhook.post('{}');
  await ledgerhook.post(' '.repeat(2 * 1024 * 1024 + 1)).catch(() => {});
  await ledgerhook.post('stranger 0', 'wrong');
  ledgerhook.clock.set(START + HOUR);
  for (let n = 1; n < 50; n++) await ledgerhook.post(`stranger ${n}`, `t=${n},v1=${n}`);
  await counted(ledgerhook, { refused: 54, received: 0 });

  const refusals = await ledgerhook.list('refusals?range=30d');
  expect(Object.fromEntries(refusals.map(({ cause, count }: any) => [cause, count]))).toEqual({
    bad_signature: 50,
    missing_signature: 1,
    stale_signature: 1,
    not_an_event: 1,
    too_large: 1,
  });
  expect(refusals[0]).toEqual({
    cause: 'bad_signature',
    advice: expect.stringContaining('STRIPE_WEBHOOK_SECRET'),
    count: 50,
    firstAt: expect.stringContaining('2027-03-01T00:00:'),
    lastAt: expect.stringContaining('2027-03-01T01:00:'),
  });
  expect(await ledgerhook.sql('SELECT DISTINCT name FROM ledgerhook.activity')).toHaveLength(5);
});

test('what was refused in an outage is counted once the database is back', async () => {
  const database = await line(await migratedDatabase());
  const ledgerhook = await start({ now: START, env: { DATABASE_URL: database.url } });
  database.cut();
  expect((await ledgerhook.post(subscribed().activated)).status).toBe(503);
  await ledgerhook.request('/v1/admin/refusals');
  database.mend();
  await until(
    'the database is back',
    async () => (await ledgerhook.request('/health/ready')).status === 200,
  );
  await counted(ledgerhook, { refused: 1, received: 0 });
  expect(await ledgerhook.list('refusals')).toMatchObject([{ cause: 'not_stored', count: 1 }]);
});

test('what is turned away because too much is waiting has a cause of its own', async () => {
  const ledgerhook = await start({ now: START });
  const { activated } = subscribed();
  const blocker = own(new pg.Client(ledgerhook.databaseUrl), (client) => client.end());
  await blocker.connect();
  await blocker.query('BEGIN; LOCK ledgerhook.stripe_events');
  const large = JSON.stringify(activated).padEnd(2 * 1024 * 1024);
  let sent = 0;
  const turnedAway = await until('some are turned away', async () => {
    const replies = await Promise.all(Array.from({ length: 40 }, () => ledgerhook.post(large)));
    sent += replies.length;
    return replies.filter(({ body }) => body.detail.startsWith('Too many')).length;
  });
  await blocker.query('ROLLBACK');

  await counted(ledgerhook, { refused: sent });
  expect(await ledgerhook.list('refusals')).toContainEqual(
    expect.objectContaining({ cause: 'overloaded', count: turnedAway }),
  );
});

test('a stop saves the last counts, and old ones are pruned', async () => {
  const ledgerhook = await start({ now: START });
  const buckets = () =>
    ledgerhook.sql('SELECT DISTINCT starts_at::int AS start FROM ledgerhook.activity');
  await ledgerhook.post('{}', null);
  await ledgerhook.restart();
  expect(await buckets()).toEqual([{ start: START }]);

  ledgerhook.clock.advance(40 * DAY);
  await ledgerhook.post('{}', null);
  await until('the old ones are gone', async () =>
    (await buckets()).every(({ start }) => start > START),
  );
  await counted(ledgerhook, { refused: 1 }, '30d');
});

test('both routes need the admin key and a known range', async () => {
  const ledgerhook = await start();
  for (const path of ['/v1/admin/activity', '/v1/admin/refusals']) {
    expect((await ledgerhook.request(path, { key: APP_KEY })).status).toBe(403);
    expect(await ledgerhook.request(`${path}?range=constructor`)).toMatchObject({
      status: 400,
      body: { detail: expect.stringContaining('1h, 24h, 7d, 30d') },
    });
  }
});
