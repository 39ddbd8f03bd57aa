import { afterEach, expect, test } from '@jest/globals';
import { ADMIN_KEY, SECRET, sign } from '../support/api.js';
import { sql } from '../support/postgres.js';
import { onMigratedDatabase, serve, stopProcesses, type Command } from '../support/process.js';
import { subscriptionEvent } from '../support/subscription-event.js';
import { until } from '../support/wait.js';

afterEach(stopProcesses);

const as = (id: string) => ({ headers: { 'x-request-id': id } });

function logged(service: Command, message: string) {
  return until(`"${message}" is logged`, () =>
    service.stdout
      .split('\n')
      .slice(0, -1)
      .filter((line) => line.startsWith('{'))
      .map((line) => JSON.parse(line))
      .find(({ msg }) => msg.startsWith(message)),
  );
}

test('a request id is taken if it is sane, made if not, and given back with every error', async () => {
  const { api } = await serve({ env: await onMigratedDatabase() });
  const idOf = async (path: string, options = {}) =>
    (await api.request(path, options)).headers.get('x-request-id');

  expect(await idOf('/v1/admin/status', as('trace-1'))).toBe('trace-1');
  expect(await idOf('/v1/customers/acme/entitlements', { key: null, ...as('trace-2') })).toBe(
    'trace-2',
  );
  expect(await idOf('/ofrep/v1/evaluate/flags', { json: {}, ...as('trace-3') })).toBe('trace-3');
  expect(await idOf('/%zz', as('trace-4'))).toBe('trace-4');

  const made = [
    await idOf('/nowhere'),
    await idOf('/nowhere', as('a "b"')),
    await idOf('/nowhere', as('a'.repeat(129))),
  ];
  for (const id of made) expect(id).toMatch(/^[0-9a-f]{12}-\d+$/);
  expect(new Set(made).size).toBe(3);
});

test('the log names events and requests, and shows alerts where there is no destination', async () => {
  const env = { ...(await onMigratedDatabase()), LOG_LEVEL: 'debug' };
  const first = await serve({ env });
  let service = first;
  const event = subscriptionEvent('logged');
  const body = JSON.stringify(event);
  const post = (id: string, signature: string) =>
    service.api.request('/webhooks/stripe', {
      method: 'POST',
      body,
      headers: { 'x-request-id': id, 'stripe-signature': signature },
    });

  await post('good', sign(body, Math.floor(Date.now() / 1000)));
  expect(await logged(service, 'A webhook was verified')).toMatchObject({
    requestId: 'good',
    eventId: event.id,
  });
  expect(await logged(service, 'An event was handled')).toMatchObject({
    eventId: event.id,
    outcome: 'applied',
  });

  for (let n = 0; n < 5; n++) await post('bad', 'wrong');
  expect(await logged(service, 'A webhook was refused')).toMatchObject({
    level: 'warn',
    requestId: 'bad',
    cause: 'bad_signature',
  });
  // A service looks for alerts when it starts, and then only every 30 s.
  await first.stop();
  service = await serve({ env });
  const { alert } = await logged(service, '5 webhooks had a bad');

  await service.api.call(`/v1/admin/alerts/${alert.id}/resolve`, {
    json: { note: 'A test.' },
    ...as('mine'),
  });
  expect(await logged(service, 'An alert is resolved')).toMatchObject({
    alert: { kind: 'bad_signatures' },
  });
  expect(await logged(service, 'An operation')).toMatchObject({
    requestId: 'mine',
    route: 'POST /v1/admin/alerts/:id/resolve',
  });

  await sql(env.DATABASE_URL, 'ALTER TABLE ledgerhook.differences RENAME TO gone');
  const { status, headers } = await service.api.request('/v1/admin/differences');
  expect(status).toBe(500);
  expect(await logged(service, 'A request failed')).toMatchObject({
    requestId: headers.get('x-request-id'),
  });
  for (const secret of [SECRET, ADMIN_KEY])
    expect(first.output + service.output).not.toContain(secret);
});
