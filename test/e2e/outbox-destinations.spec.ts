import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import { APP_KEY } from '../support/api.js';
import {
  afterAttempts,
  DESTINATION_SECRET,
  outboxHolds,
  sendingTo,
  startDestination,
  write,
  type Behaviour,
} from '../support/destination.js';
import { perTest, shared, type Ledgerhook } from '../support/ledgerhook.js';
import { replySchema } from '../support/openapi.js';
import { newFolder } from '../support/postgres.js';
import { onMigratedDatabase, serve, stopProcesses } from '../support/process.js';
import { DAY, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, beside, own } = perTest();
const listen = async (behaviour?: Behaviour) =>
  own(await startDestination(behaviour), (destination) => destination.close());
afterEach(stopProcesses);

const post = (ledgerhook: Ledgerhook, path: string) =>
  ledgerhook.request(`/v1/admin/deliveries/${path}`, { method: 'POST' });

describe('the start', () => {
  const url = 'http://127.0.0.1:4000/path-token';
  const refusal = (options: object) => start(options).then(String, (error: Error) => error.message);

  test.each([
    ['missing', undefined],
    ['empty', ' '],
    ['short', 'whsec_dG9vIHNob3J0'],
    ['non-base64', 'whsec_this-is-long-enough-but-it-is-not-base64'],
    ['half-rotated', `${DESTINATION_SECRET},`],
  ])('is stopped by a %s secret, which is named and not shown', async (_, secret) => {
    const message = await refusal({ ...sendingTo({ url }), env: { APP_SECRET: secret } });
    expect(message).toMatch(/^APP_SECRET must/);
    expect(message).not.toMatch(/whsec_[\w+/]/);
  });

  test.each([
    [`${url}#again`, 'destinations.1 has the same URL as destinations.0.'],
    ['http://user:100%token@127.0.0.1:4000', 'destinations.1.url must be a URL'],
  ])('is stopped by a second destination at %s', async (second, problem) => {
    const message = await refusal(sendingTo({ url }, { url: second }));
    expect(message).toContain(problem);
    expect(message).not.toContain('token');
  });
});

test('a new destination gets what is written from then on, though no worker is up', async () => {
  const app = await listen();
  const api = await start({ role: 'api' });
  await write(api, ['in_before']);
  await api.restart({ policy: sendingTo(app).policy });
  await write(api, ['in_after']);
  expect((await api.status()).outbox.pending).toBe(1);

  api.clock.advance(30 * DAY);
  await beside(api, { role: 'worker', ...sendingTo(app) });
  await outboxHolds(api, 0);
  expect(app.subjects()).toEqual(['in_after']);
});

test('a start with an older file takes nothing from a worker that lists a destination', async () => {
  const app = await listen();
  const newer = await start(sendingTo(app));
  const older = await beside(newer, sendingTo());
  for (let step = 0; step < 4; step++) {
    newer.clock.advance(4 * 60);
    const renewed = new Date(newer.clock.nowMs() + 8 * 60_000);
    await until('the routes are renewed', async () => {
      const due = await newer.sql('SELECT FROM ledgerhook.routes WHERE closes_at < $1', [renewed]);
      return due.length === 0;
    });
  }
  await write(older, ['in_1']);
  await outboxHolds(older, 0);
  expect(app.subjects()).toEqual(['in_1']);
});

describe('what was pending for a removed destination', () => {
  async function removed() {
    const app = await listen(() => 500);
    const ledgerhook = await start(sendingTo(app));
    await write(ledgerhook, ['in_owed']);
    await afterAttempts(ledgerhook, 1);
    await ledgerhook.restart(sendingTo());
    const dead = await until('it is dead', async () => {
      ledgerhook.clock.advance(5);
      await ledgerhook.runJob('check-destinations');
      return (await ledgerhook.list('deliveries?state=dead'))[0];
    });
    return { app, ledgerhook, dead };
  }

  test('is dead, and can be replayed once the destination is back', async () => {
    const { app, ledgerhook, dead } = await removed();
    expect(dead).toMatchObject({
      reason: 'The destination was removed from the policy file.',
      destination: { removed: true },
    });
    await write(ledgerhook, ['in_meanwhile']);
    expect((await post(ledgerhook, `${dead.id}/replay`)).status).toBe(409);
    expect((await post(ledgerhook, 'replay')).body).toEqual({ count: 0 });

    app.calls.length = 0;
    app.behaviour = () => 204;
    await ledgerhook.restart(sendingTo(app));
    const replay = await post(ledgerhook, `replay?destination=${dead.destination.id}`);
    expect(replay.body).toEqual({ count: 1 });
    await outboxHolds(ledgerhook, 0);
    expect(app.subjects()).toEqual(['in_owed']);
  });

  test('can be discarded', async () => {
    const { ledgerhook, dead } = await removed();
    const discard = async (id: number) =>
      (await post(ledgerhook, `discard?destination=${id}`)).body;
    expect(await discard(dead.destination.id + 1)).toEqual({ count: 0 });
    expect(await discard(dead.destination.id)).toEqual({ count: 1 });
    expect((await ledgerhook.status()).outbox).toEqual({ pending: 0, dead: 0 });
  });
});

test('the secrets in a URL reach the destination, but no log and no reply', async () => {
  const app = await listen(({ path }, response) => void response.writeHead(404).end(path));
  const { origin, host } = new URL(app.url);
  const { policy, env } = sendingTo({ url: `http://me:hidden1@${host}/hidden2?key=hidden3` });
  const cwd = newFolder();
  writeFileSync(join(cwd, 'ledgerhook.yaml'), policy);
  const service = await serve({ cwd, env: { ...(await onMigratedDatabase()), ...env } });
  await service.api.deliver(...subscribed().events);
  await until('the failure is logged', () => service.output.includes('A delivery failed'));

  expect(app.calls[0]).toMatchObject({
    path: '/hidden2?key=hidden3',
    headers: { authorization: `Basic ${btoa('me:hidden1')}` },
  });
  const deliveries = await service.api.list('deliveries');
  expect(deliveries[0].destination.url).toBe(`${origin}/***`);
  expect(service.output + JSON.stringify(deliveries)).not.toContain('hidden');
});

describe('the admin routes', () => {
  const service = shared({ role: 'api', ...sendingTo({ url: 'http://127.0.0.1:4000' }) });

  test('page through the deliveries, with the fields that OpenAPI names', async () => {
    await write(service(), ['in_1', 'in_2', 'in_3']);
    const path = '/v1/admin/deliveries';
    const first = await service().call(`${path}?state=pending&limit=2`);
    const second = await service().call(`${path}?state=pending&cursor=${first.nextCursor}`);
    const ids = [...first.data, ...second.data].map(({ data }) => data.id);
    expect(ids).toEqual(['in_3', 'in_2', 'in_1']);
    expect(await service().list('deliveries?state=dead')).toEqual([]);

    const { items } = (await replySchema(service(), 'get', path)).properties.data;
    expect(Object.keys(items.properties).sort()).toEqual(Object.keys(first.data[0]).sort());
    expect((await service().request(path, { key: APP_KEY })).status).toBe(403);
  });

  test.each([
    ['999/replay', 404],
    ['abc/replay', 404],
    ['replay?destination=99999999999', 400],
    ['discard', 400],
  ])('answer %s with %i', async (path, status) => {
    expect((await post(service(), path)).status).toBe(status);
  });
});
