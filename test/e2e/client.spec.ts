import { once } from 'node:events';
import { createServer, globalAgent, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { inspect } from 'node:util';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import {
  LedgerhookClient,
  RequestRefused,
  requireEntitlement,
  ServiceUnreachable,
  withEntitlement,
  type ClientOptions,
} from '@ledgerhook/client';
import { APP_KEY } from '../support/api.js';
import { perTest, shared } from '../support/ledgerhook.js';
import { APRIL, DAY, items, newAccount, START } from '../support/stripe.js';

const service = shared({ now: START + DAY });
const { line, own } = perTest();
afterEach(() => void jest.restoreAllMocks());

function clientOf(options: Partial<ClientOptions> = {}) {
  const { url } = service();
  const defaults = { url, apiKey: APP_KEY, whenUnreachable: 'throw', timeoutMs: 30_000 } as const;
  return new LedgerhookClient({ ...defaults, ...options });
}

async function behindLine(whenUnreachable: ClientOptions['whenUnreachable'], options = {}) {
  const wire = await line(service().url);
  return { wire, client: clientOf({ url: wire.url, whenUnreachable, ...options }) };
}

async function subscriber(tenant?: string) {
  const account = newAccount();
  const { customer, subscription } = account.checkout({
    items: items('pro', 5),
    subscriptionMetadata: tenant ? { tenant_id: tenant } : {},
  });
  await service().deliverTogether(account.takeEvents());
  return { account, customer, subscription: subscription! };
}

/** Something other than Ledgerhook at the URL, such as a proxy. */
async function stranger(answer: RequestListener) {
  const server = own(createServer(answer).listen(0, '127.0.0.1'), (listening) => {
    listening.closeAllConnections();
    return once(listening.close(), 'close');
  });
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const setClock = (seconds: number) => jest.spyOn(Date, 'now').mockReturnValue(seconds * 1000);

describe('lookups', () => {
  test("do not wait for the application's own agent", async () => {
    jest.replaceProperty(globalAgent, 'maxSockets', 0);
    expect(await clientOf({ timeoutMs: 10_000 }).check('acme', 'sso')).toMatchObject({
      fallback: false,
    });
  });

  test('give the service’s answers', async () => {
    const { customer } = await subscriber();
    const client = clientOf();
    const seats = { ...(await service().check(customer, 'seats')), fallback: false };
    expect(await client.check(customer, 'seats')).toEqual(seats);
    expect(await client.check(customer, 'seats', 6)).toMatchObject({ reason: 'over_limit' });
    expect(await client.entitlements(customer)).toMatchObject({
      features: { seats },
      windows: [{ plan: 'pro', reason: 'subscribed' }, { reason: 'renewing' }],
      fallback: false,
    });
  });

  test('of another moment are neither remembered nor given a fallback', async () => {
    const { customer } = await subscriber();
    const { wire, client } = await behindLine({ lastKnownOr: 'deny' });
    const ssoAt = async (seconds: number) =>
      (await client.entitlementsAt(customer, new Date(seconds * 1000))).features.sso!.allowed;
    expect([await ssoAt(START - 1), await ssoAt(START)]).toEqual([false, true]);
    await expect(ssoAt(NaN)).rejects.toThrow('at must be a valid Date');

    wire.cut();
    await expect(ssoAt(START)).rejects.toThrow(ServiceUnreachable);
    expect((await client.check(customer, 'sso')).fallback).toBe('deny');
  });

  test.each(['a/b', '../admin', 'a?b=c#d', '%2e%2e', '...', 'a\\b', ' ü 😀\n'])(
    'the id %j stays one path segment',
    async (tenant) => {
      await subscriber(tenant);
      const answer = await clientOf().check(tenant, 'sso');
      expect(answer).toMatchObject({ customer: tenant, allowed: true });
    },
  );

  test.each(['', undefined, null, 7, '.', '..', '\ud800'])('the id %j is an error', async (id) => {
    const client = clientOf({ whenUnreachable: 'allow' });
    await expect(client.check(id as string, 'sso')).rejects.toThrow(TypeError);
    await expect(client.check('acme', id as string)).rejects.toThrow(TypeError);
    await expect(client.entitlements(id as string)).rejects.toThrow(TypeError);
  });

  test.each([-1, 1.5, NaN, null])('the quantity %s is an error in an outage too', async (bad) => {
    const { wire, client } = await behindLine('allow');
    wire.cut();
    await expect(client.check('acme', 'seats', bad as number)).rejects.toThrow(/^quantity/);
  });
});

test.each([
  [{ whenUnreachable: undefined }, /^whenUnreachable/],
  [{ whenUnreachable: { lastKnownOr: 'maybe' } }, /^whenUnreachable/],
  [{ whenUnreachable: { lastKnownOr: 'deny', customersMax: Infinity } }, /^customersMax/],
  [{ url: undefined }, /^url/],
  [{ url: 'localhost:3000' }, /^url/],
  [{ apiKey: undefined }, /^apiKey is missing or empty.$/],
  [{ apiKey: `${APP_KEY}\nmore` }, /^apiKey must be ASCII text with no spaces or line breaks.$/],
  [{ cache: 'yes' }, /^cache/],
  [{ cache: { answersMax: 0 } }, /^answersMax/],
  [{ timeoutMs: 0 }, /^timeoutMs/],
])('the options %j are refused at once', (options, message) => {
  expect(() => clientOf(options as never)).toThrow(message);
});

describe('a 4xx', () => {
  test('throws, whatever the fallback', async () => {
    const wrongKey = clientOf({ whenUnreachable: 'allow', apiKey: 'not-the-key' });
    await expect(wrongKey.check('acme', 'sso')).rejects.toThrow(RequestRefused);
    await expect(wrongKey.entitlements('acme')).rejects.toMatchObject({ status: 401 });
    await expect(
      clientOf({ whenUnreachable: 'allow' }).check('acme', 'teleport'),
    ).rejects.toMatchObject({ status: 404, detail: expect.stringContaining('teleport') });
  });

  test('never shows the key, nor does the client', async () => {
    const url = await stranger((request, response) =>
      response.writeHead(400).end(JSON.stringify({ detail: request.headers.authorization })),
    );
    const client = clientOf({ url });
    const error = await client.check('acme', 'sso').catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(RequestRefused);
    expect(inspect([error, client], { depth: null, showHidden: true })).not.toContain(APP_KEY);
  });
});

describe('while the service is unreachable', () => {
  test.each(['deny', 'allow'] as const)('%s is flagged, and heard of', async (choice) => {
    const onUnreachable = jest.fn();
    const { wire, client } = await behindLine(choice, { onUnreachable });
    wire.cut();
    const answer = { allowed: choice === 'allow', reason: 'unreachable', fallback: choice };
    expect(await client.check('acme', 'sso')).toMatchObject(answer);
    expect(onUnreachable.mock.calls).toEqual([[expect.any(ServiceUnreachable)]]);
    expect(await client.checkMany([{ customer: 'acme', feature: 'sso' }])).toMatchObject([answer]);
    expect(await client.entitlements('acme')).toMatchObject({ features: {}, fallback: choice });

    wire.mend();
    expect(await client.check('acme', 'sso')).toMatchObject({ allowed: false, fallback: false });
  });

  test('a line that stays silent runs into the default time-out', async () => {
    const { wire, client } = await behindLine('throw', { timeoutMs: undefined });
    wire.freeze();
    await expect(client.check('acme', 'sso')).rejects.toThrow('no reply within 1000 ms');
  });

  test.each<[string, RequestListener]>([
    ['a 502', (_, response) => response.writeHead(502).end('Bad Gateway')],
    ['a web page', (_, response) => response.end('<h1>Sign in</h1>')],
    ['other JSON', (_, response) => response.end('{"allowed":true}')],
    [
      'a redirect',
      ({ url }, reply) => reply.writeHead(307, { location: service().url + url }).end(),
    ],
    ['half a reply', (_, response) => response.write('{"allowed"', () => response.destroy())],
  ])('%s counts as an outage', async (_, answer) => {
    const client = clientOf({ url: await stranger(answer) });
    await expect(client.check('acme', 'sso')).rejects.toThrow(ServiceUnreachable);
    await expect(client.entitlements('acme')).rejects.toThrow(ServiceUnreachable);
  });

  test('checkouts and credits never fall back', async () => {
    const { wire, client } = await behindLine('allow');
    wire.cut();
    for (const call of [
      () => client.checkoutState('cs_1'),
      () => client.syncCheckout('cs_1'),
      () => client.balance('acme', 'api_calls'),
      () => client.spend('acme', 'api_calls', { amount: 1, idempotencyKey: 'job-1' }),
    ]) {
      await expect(call()).rejects.toThrow(ServiceUnreachable);
    }
  });
});

describe('the last known answer', () => {
  test('stands in until its end, and then what is behind it', async () => {
    const { customer } = await subscriber();
    const { wire, client } = await behindLine({ lastKnownOr: 'deny' });
    const { features } = await client.entitlements(customer);
    wire.cut();

    setClock(APRIL + DAY - 1);
    const known = { ...features.sso, allowed: true, fallback: 'last_known' };
    expect(await client.check(customer, 'sso')).toEqual(known);
    expect((await client.entitlements(customer)).features.sso).toEqual(known);
    expect(await client.check('other', 'sso')).toMatchObject({ fallback: 'deny' });

    setClock(APRIL + DAY);
    const denied = { allowed: false, fallback: 'deny' };
    expect(await client.check(customer, 'sso')).toMatchObject(denied);
    expect(await client.entitlements(customer)).toMatchObject({
      features: { sso: denied },
      windows: [],
      fallback: 'last_known',
    });
  });

  test.each([1, 60])('for %i projects answers other quantities by its limit', async (asked) => {
    const { customer } = await subscriber();
    const { wire, client } = await behindLine({ lastKnownOr: 'throw' });
    await client.check(customer, 'projects', asked);
    wire.cut();

    setClock(START + DAY);
    expect(await client.check(customer, 'projects', 50)).toMatchObject({ allowed: true });
    expect(await client.check(customer, 'projects', 51)).toMatchObject({ reason: 'over_limit' });
    // The default plan gives one project for good, but not fifty.
    setClock(APRIL + DAY);
    await expect(client.check(customer, 'projects', 50)).rejects.toThrow(ServiceUnreachable);
  });

  test('is the newest one, whatever quantity that was for', async () => {
    const { account, customer, subscription } = await subscriber();
    const { wire, client } = await behindLine({ lastKnownOr: 'allow' });
    await client.entitlements(customer);
    await client.check(customer, 'seats', 3);
    account.advance(60);
    account.cancel(subscription);
    await service().deliverTogether(account.takeEvents());
    await client.check(customer, 'seats', 1);
    wire.cut();

    const no = { allowed: false, reason: 'canceled', fallback: 'last_known' };
    expect(await client.check(customer, 'seats', 3)).toMatchObject(no);
    expect((await client.entitlements(customer)).features.seats).toMatchObject(no);
  });

  test('is kept only for the most recent customers', async () => {
    const { wire, client } = await behindLine({ lastKnownOr: 'deny', customersMax: 2 });
    for (const customer of ['a', 'b', 'a', 'c']) await client.check(customer, 'projects');
    wire.cut();
    const answers = await client.checkMany(
      ['a', 'b', 'c'].map((customer) => ({ customer, feature: 'projects' })),
    );
    expect(answers.map(({ fallback }) => fallback)).toEqual(['last_known', 'deny', 'last_known']);
  });
});

describe('the guards for handlers', () => {
  const customer = () => 'acme';

  test('a fetch-style handler runs only on a yes, and gets its further arguments', async () => {
    const { wire, client } = await behindLine('throw');
    const replyTo = async (quantity: number) => {
      const options = { feature: 'projects', quantity, customer };
      const handler = withEntitlement(client, options, (_, page: number) =>
        Response.json({ page }),
      );
      const reply = await handler(new Request(wire.url), 2);
      return [reply.status, await reply.json()];
    };
    expect(await replyTo(3)).toEqual([200, { page: 2 }]);
    expect(await replyTo(4)).toMatchObject([403, { reason: 'over_limit', limit: 3 }]);
    wire.cut();
    expect(await replyTo(3)).toMatchObject([503, { reason: 'unreachable' }]);
  });

  test.each([undefined, 'route'])(
    'Express gets an error where `customer` throws %s',
    async (thrown) => {
      const options = { feature: 'projects', customer: () => Promise.reject(thrown) };
      const middleware = requireEntitlement(clientOf(), options);
      const passed = await new Promise((next) => middleware({}, {} as never, next));
      expect(passed).toMatchObject({ message: String(thrown) });
    },
  );
});
