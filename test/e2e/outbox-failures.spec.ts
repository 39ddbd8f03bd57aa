import { Readable } from 'node:stream';
import { expect, test } from '@jest/globals';
import {
  afterAttempts,
  hang,
  invoiceIds,
  outboxHolds,
  sendingTo,
  startDestination,
  write,
  type Behaviour,
} from '../support/destination.js';
import { perTest, type Ledgerhook } from '../support/ledgerhook.js';
import { migratedDatabase } from '../support/migrated-database.js';
import { DAY, HOUR, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, beside, own, line } = perTest();
const listen = async (behaviour?: Behaviour) =>
  own(await startDestination(behaviour), (destination) => destination.close());

async function oneMessageTo(behaviour: Behaviour) {
  const app = await listen(behaviour);
  const ledgerhook = await start({ now: START, ...sendingTo(app) });
  await write(ledgerhook, ['in_1']);
  return { app, ledgerhook };
}

const post = (ledgerhook: Ledgerhook, path: string) =>
  ledgerhook.call(`/v1/admin/deliveries/${path}`, { method: 'POST' });
const secondsOf = (moment: string) => Date.parse(moment) / 1000;

test('a refused message is tried for about three days, is then dead, and can be replayed', async () => {
  const { app, ledgerhook } = await oneMessageTo(() => 500);
  let delivery = await afterAttempts(ledgerhook, 1);
  while (delivery.state === 'pending') {
    ledgerhook.clock.set(secondsOf(delivery.nextAttemptAt) + 0.01);
    delivery = await afterAttempts(ledgerhook, delivery.attempts.length + 1);
  }
  expect(delivery).toMatchObject({ state: 'dead', reason: 'Answered 500.', nextAttemptAt: null });
  expect(delivery.attempts).toHaveLength(20);
  expect((secondsOf(delivery.finishedAt) - START) / DAY).toBeCloseTo(3, 0);
  expect((await ledgerhook.status()).outbox).toEqual({ pending: 0, dead: 1 });

  await post(ledgerhook, `${delivery.id}/replay`);
  expect(await afterAttempts(ledgerhook, 21)).toMatchObject({ state: 'pending' });
  app.behaviour = () => 200;
  await post(ledgerhook, `${delivery.id}/replay`);
  expect(await afterAttempts(ledgerhook, 22)).toMatchObject({ state: 'delivered', reason: null });
  expect(new Set(app.calls.map(({ id, body }) => id + body))).toEqual(
    new Set([delivery.webhookId + app.calls[0]!.body]),
  );
  expect(Number(app.calls.at(-1)!.headers['webhook-timestamp'])).toBeGreaterThan(START + 2 * DAY);
});

test('Retry-After puts the next attempt off', async () => {
  const { ledgerhook } = await oneMessageTo((_, response) => {
    response.setHeader('retry-after', new Date((START + HOUR) * 1000).toUTCString());
    return 429;
  });
  // The wait counts from when the failure is saved, a moment after the reply.
  const { nextAttemptAt } = await afterAttempts(ledgerhook, 1);
  expect(secondsOf(nextAttemptAt)).toBeCloseTo(START + HOUR, 0);
});

test('a redirect is a failure and is not followed', async () => {
  const elsewhere = await listen();
  const { ledgerhook } = await oneMessageTo((_, response) => {
    response.setHeader('location', elsewhere.url);
    return 307;
  });
  expect(await afterAttempts(ledgerhook, 1)).toMatchObject({
    state: 'pending',
    reason: 'Answered 307; redirects are not followed.',
  });
  expect(elsewhere.calls).toEqual([]);
});

function* endless() {
  for (;;) yield Buffer.alloc(65_536);
}

test.each<[string, Behaviour]>([
  ['huge', (_, response) => void response.end(Buffer.alloc(50_000_000))],
  ['endless', (_, response) => void Readable.from(endless()).pipe(response)],
  ['stalled', (_, response) => void response.write('and then nothing')],
])('a reply that is %s is cut off, and its status counts', async (_, behaviour) => {
  let isClosed = false;
  const { ledgerhook } = await oneMessageTo((call, response) => {
    response.socket!.on('close', () => (isClosed = true));
    behaviour(call, response);
  });
  expect(await afterAttempts(ledgerhook, 1)).toMatchObject({ state: 'delivered' });
  await until('the connection is closed', () => isClosed);
});

test('a hanging destination holds up neither another, nor events, nor a stop', async () => {
  const [stuck, healthy] = [await listen(hang), await listen()];
  const ledgerhook = await start({ now: START, ...sendingTo(stuck, healthy) });
  await write(ledgerhook, invoiceIds(100));
  await ledgerhook.deliver(...subscribed().events);
  await until('access is announced', () => healthy.ofType('entitlements.changed').length);
  await healthy.called(100);
  await stuck.called(32);
  await ledgerhook.stop();

  expect(stuck.calls).toHaveLength(32);
  expect(
    await ledgerhook.sql(
      `SELECT DISTINCT lease, failures, attempts FROM ledgerhook.deliveries WHERE state = 'pending'`,
    ),
  ).toEqual([{ lease: null, failures: 0, attempts: [] }]);
});

test('a restart takes up the deliveries that were pending, under the same ids', async () => {
  const app = await listen(hang);
  const ledgerhook = await start(sendingTo(app));
  await write(ledgerhook, invoiceIds(50));
  await app.called(32);
  await ledgerhook.stop();
  const brokenOff = app.calls.splice(0).map(({ id }) => id);

  app.behaviour = () => 204;
  await ledgerhook.restart();
  await outboxHolds(ledgerhook, 0);
  expect(app.subjects()).toEqual(invoiceIds(50));
  expect(app.calls.map(({ id }) => id)).toEqual(expect.arrayContaining(brokenOff));
});

test('another worker takes over when a lease runs out', async () => {
  const { app, ledgerhook } = await oneMessageTo(hang);
  await app.called(1);
  app.behaviour = () => 204;
  await beside(ledgerhook, { role: 'worker' });
  ledgerhook.clock.advance(60);
  await outboxHolds(ledgerhook, 0);
  await ledgerhook.restart();
  expect(await ledgerhook.list('deliveries')).toMatchObject([
    { state: 'delivered', attempts: [{ status: 204 }] },
  ]);
});

test('an outage of the database uses up no attempt and repeats no call', async () => {
  const database = await line(await migratedDatabase());
  const app = await listen(() => {
    database.cut();
    return 204;
  });
  const options = sendingTo(app);
  const ledgerhook = await start({
    ...options,
    env: { ...options.env, DATABASE_URL: database.url },
  });
  await write(ledgerhook, ['in_1']);
  await app.called(1);
  expect((await ledgerhook.request('/v1/admin/status')).status).toBe(503);
  ledgerhook.clock.advance(4 * DAY);
  database.mend();
  await until(
    'it is back',
    async () => (await ledgerhook.request('/v1/admin/status')).status === 200,
  );
  expect(await afterAttempts(ledgerhook, 1)).toMatchObject({ attempts: [{ status: 204 }] });
  expect(app.calls).toHaveLength(1);
});

test('messages that a healthy destination refuses hold up no other', async () => {
  const app = await listen(({ data }) => (data.id.startsWith('bad') ? 422 : 204));
  const ledgerhook = await start(sendingTo(app));
  await write(ledgerhook, [...invoiceIds(400, 'bad'), ...invoiceIds(100)]);
  await outboxHolds(ledgerhook, 400);
  expect(app.subjects().filter((id) => id.startsWith('in'))).toEqual(invoiceIds(100));
});

test('the backlog of a destination that is down costs few calls, and is dead in the end', async () => {
  const app = await listen(() => 503);
  const ledgerhook = await start(sendingTo(app));
  await write(ledgerhook, invoiceIds(1000));
  // The newest is reached only by a probe.
  await afterAttempts(ledgerhook, 1);
  expect(app.calls.length).toBeLessThan(50);

  ledgerhook.clock.advance(4 * DAY);
  await until('it is dead', async () => (await ledgerhook.status()).outbox.dead > 990);
  expect(app.calls.length).toBeLessThan(60);

  app.behaviour = () => 204;
  expect((await post(ledgerhook, 'replay')).count).toBeGreaterThan(990);
  ledgerhook.clock.advance(60);
  await outboxHolds(ledgerhook, 0);
  expect([...new Set(app.subjects())]).toEqual(invoiceIds(1000));
});
