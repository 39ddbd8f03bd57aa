import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { ADMIN_KEY } from '../support/api.js';
import { Ledgerhook } from '../support/ledgerhook.js';
import { routesOf, type Route } from '../support/routes.js';
import { SHOP_POLICY } from '../support/shop.js';
import { csv } from '../support/statements.js';
import { edited, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const MIB = 1024 * 1024;
const STATEMENTS = '/v1/admin/bank-statements';

let ledgerhook: Ledgerhook;
let routes: Route[];

beforeAll(async () => {
  const found = await routesOf(() => Ledgerhook.start({ now: START, policy: SHOP_POLICY }));
  ledgerhook = found.started;
  routes = found.routes.filter(
    ({ method, url }) => method !== 'HEAD' && /^\/(v1|ofrep|webhooks)\/|session/.test(url),
  );
});
afterAll(() => ledgerhook.stop());

const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
const posts = () => routes.filter(({ method }) => method === 'POST');
const jsonPosts = () =>
  posts().filter(({ url }) => url !== STATEMENTS && !/^\/(ofrep|webhooks)/.test(url));

function send(path: string, body: string) {
  return ledgerhook.request(path, {
    method: 'POST',
    body,
    headers: { 'content-type': 'application/json' },
  });
}

/** Sends the headers, and leaves the body to the test. */
function begin(path: string, headers: Record<string, string | number>) {
  const call = request(ledgerhook.url + path, {
    method: 'POST',
    agent: false,
    headers: {
      authorization: `Bearer ${ADMIN_KEY}`,
      'content-type': 'application/json',
      ...headers,
    },
  });
  call.on('error', () => {}).flushHeaders();
  const status = new Promise((resolve) =>
    call.on('response', (response: IncomingMessage) => resolve(response.resume().statusCode)),
  );
  return { call, status };
}

describe('on every route', () => {
  test('a body that is announced as too large is refused before any of it is sent', async () => {
    for (const { url, path } of posts()) {
      const [query, limit] = url === STATEMENTS ? ['?format=csv', 50 * MIB] : ['', 2 * MIB];
      const { call, status } = begin(path + query, { 'content-length': limit + 1 });
      expect([url, await status]).toEqual([url, 413]);
      call.destroy();
    }
  });

  test('a body of no announced size is refused once it passes the limit, without waiting for its end', async () => {
    for (const { url, path } of posts()) {
      const [query, limit] = url === STATEMENTS ? ['?format=csv', 50 * MIB] : ['', 2 * MIB];
      const { call, status } = begin(path + query, { 'transfer-encoding': 'chunked' });
      call.write(Buffer.alloc(limit + 1, ' '));
      expect([url, await status]).toEqual([url, 413]);
      call.destroy();
    }
  });

  test.each([
    ['nested over 32 deep', nested(33)],
    ['over 50000 entries', `{"checks":[${'0,'.repeat(1_000_000)}0]}`],
  ])('JSON that is refused as %s is not parsed', async (detail, json) => {
    for (const { url, path } of jsonPosts()) {
      const { status, body } = await send(path, json);
      expect([url, status, body.detail]).toEqual([url, 400, expect.stringContaining(detail)]);
    }
  });

  test('an id of over 500 characters is never found, and breaks nothing', async () => {
    for (const { method, url } of routes.filter(({ url }) => url.includes(':'))) {
      for (const length of [501, 5000]) {
        const path = url.replaceAll(/:\w+/g, '9'.repeat(length));
        const { status } = await ledgerhook.request(path, { method });
        expect([url, Math.floor(status / 100)]).toEqual([url, 4]);
      }
    }
  });

  test('a page has at most 200 entries', async () => {
    const lists = [];
    for (const { url, path } of routes.filter(({ method }) => method === 'GET')) {
      const { body } = await ledgerhook.request(path.replace('credits/1', 'credits/calls'));
      if (body.nextCursor === undefined) continue;
      lists.push(url);
      const statusAt = async (limit: number) =>
        (await ledgerhook.request(`${path.replace('credits/1', 'credits/calls')}?limit=${limit}`))
          .status;
      expect([url, await statusAt(200), await statusAt(201)]).toEqual([url, 200, 400]);
    }
    expect(lists).toContain('/v1/admin/events');
  });
});

test('headers of over 16 KiB are refused', async () => {
  const headers = { 'x-long': 'x'.repeat(17 * 1024) };
  expect((await ledgerhook.request('/health/live', { headers })).status).toBe(431);
});

test.each([
  ['/v1/entitlements/check', 'checks', 1000, () => ({ customer: '"[{,\\', feature: 'sso' })],
  [
    '/v1/admin/links',
    'links',
    10_000,
    (n: number) => ({ stripeId: `cus_${n}`, customer: `${n},,,,,[[[[` }),
  ],
])(
  '%s takes a full batch, whatever its texts hold, and no more',
  async (path, name, most, entry) => {
    const statusOf = async (length: number) =>
      (
        await ledgerhook.request(path, {
          json: { [name]: Array.from({ length }, (_, n) => entry(n)) },
        })
      ).status;
    expect([await statusOf(most), await statusOf(most + 1)]).toEqual([200, 400]);
  },
);

describe('what others write, and we do not read, may be of any depth', () => {
  const deepened = (value: object) => JSON.stringify(value).replaceAll('"DEEP"', nested(200_000));

  test('in an event', async () => {
    const { activated, customer } = subscribed();
    const event = edited(activated, { unknown: 'DEEP' }, { previous: { unknown: 'DEEP' } });
    await ledgerhook.deliver(deepened(event));
    expect((await ledgerhook.check(customer, 'sso')).allowed).toBe(true);
    expect((await ledgerhook.request(`/v1/admin/events/${event.id}/payload`)).status).toBe(200);
  });

  test("in OpenFeature's context", async () => {
    const context = { targetingKey: 'acme', unknown: 'DEEP' };
    expect((await send('/ofrep/v1/evaluate/flags', deepened({ context }))).status).toBe(200);
  });
});

test('two statements are imported at once, and a third is told to wait', async () => {
  const path = `${STATEMENTS}?format=csv&currency=usd`;
  const statement = csv(['2027-02-15', '10.00', 'Stripe']);
  const uploads = [1, 2].map(() =>
    begin(path, { 'content-length': statement.length, expect: '100-continue' }),
  );
  await Promise.all(uploads.map(({ call }) => once(call, 'continue')));
  expect((await send(path, statement)).status).toBe(503);

  uploads[0]!.call.destroy();
  await until(
    'one that broke off has made room',
    async () => (await send(path, statement)).status === 200,
  );
  uploads[1]!.call.end(statement);
  expect(await uploads[1]!.status).toBe(200);
});

test('a body that is sent a byte at a time is refused long before it fills the memory', async () => {
  const socket = connect(Number(new URL(ledgerhook.url).port), '127.0.0.1');
  socket.write('POST /webhooks/stripe HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n');
  socket.write('1\r\nx\r\n'.repeat(300_000));
  const [answer] = await once(socket, 'data');
  socket.destroy();
  expect(String(answer)).toMatch(/^HTTP\/1.1 503/);
});
