import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { describe, expect, test } from '@jest/globals';
import { LedgerhookClient, type ClientOptions } from '@ledgerhook/client';
import { APP_KEY } from '../support/api.js';
import { startBalancer } from '../support/balancer.js';
import { perTest, POLICY, shared, type Ledgerhook } from '../support/ledgerhook.js';
import { migratedDatabase } from '../support/migrated-database.js';
import { DAY, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const CLIENT = new URL('../../dist/libs/client/src/index.js', import.meta.url).href;
const policy = POLICY.replace('  pro:\n', '  pro:\n    trial: 14d\n');
// Months from this machine's clock, so a client that went by its own would fail.
const service = shared({ now: START, policy });
const { start, beside, line, own } = perTest();

const isFeed = (path: string) => path.startsWith('/v1/changes');
const act = (api: Ledgerhook, path: string, json: object) =>
  api.call(`/v1/admin/${path}`, { json: { ...json, note: 'A test' } });
const grant = (api: Ledgerhook, customer: string, more = {}) =>
  act(api, 'grants', { customer, plan: 'pro', ...more });

async function connect(options: Partial<ClientOptions> = {}, route = (_: string) => service().url) {
  const proxy = own(await startBalancer(route), (one) => one.close());
  const client = new LedgerhookClient({
    url: proxy.url,
    apiKey: APP_KEY,
    whenUnreachable: 'throw',
    timeoutMs: 30_000,
    cache: true,
    ...options,
  });
  own(client, async () => client.close());
  const allows = async (customer: string) => (await client.check(customer, 'sso')).allowed;
  return {
    client,
    proxy,
    allows,
    /** Gives an answer that came from the cache. */
    cached: (customer: string, feature = 'sso', quantity?: number) =>
      until('the answer is cached', async () => {
        const { hits } = client.cacheStatus()!;
        const answer = await client.check(customer, feature, quantity);
        return client.cacheStatus()!.hits > hits && answer;
      }),
    /** Until the client has taken in a reply that was asked for after now. */
    followed: async () => {
      const awaited = proxy.feedReplies + 4;
      await until('the feed has gone on', () => proxy.feedReplies >= awaited);
    },
  };
}

/** A second API that hears no broadcast, and so is up to half a second behind the first. */
async function lagging(first: Ledgerhook) {
  const direct = await line(first.databaseUrl);
  const api = await beside(first, { role: 'api', env: { DATABASE_DIRECT_URL: direct.url } });
  direct.freeze();
  own(direct, async () => direct.mend());
  return api;
}

describe('concurrent checks', () => {
  test('share one request, and each gets an answer of its own', async () => {
    const { client, proxy } = await connect({ cache: false });
    const quantities = [3, 4, 3, 3, 0];
    const answers = await Promise.all(quantities.map((n) => client.check('a', 'projects', n)));
    expect(answers.map(({ allowed }) => allowed)).toEqual([true, false, true, true, true]);
    expect(answers[0]).not.toBe(answers[2]);
    await Promise.all([client.check('a', 'sso'), client.check('a', 'sso')]);
    expect(proxy.asked).toEqual(['/v1/entitlements/check', '/v1/customers/a/entitlements/sso']);
  });

  test('do not fail because another names an unknown feature', async () => {
    const { client } = await connect({ cache: false });
    const checks = ['projects', 'teleport', 'sso'].map((feature) => client.check('a', feature));
    expect(await Promise.allSettled(checks)).toMatchObject([
      { value: { allowed: true } },
      { reason: { status: 404 } },
      { value: { allowed: false } },
    ]);
  });

  test('neither join nor wait for a request that has left', async () => {
    const { proxy, allows } = await connect({ cache: false });
    const customer = randomUUID();
    let release: ((value: null) => void) | undefined;
    proxy.beforeReply = async () => release || new Promise((resolve) => (release = resolve));
    const early = allows(customer);
    await until('its reply is held', () => release !== undefined);
    await grant(service(), customer);
    expect(await allows(customer)).toBe(true);
    release!(null);
    expect(await early).toBe(false);
  });
});

test.each([false, true])(
  'a check after a trial has started sees it, also at a process that lags (cache: %s)',
  async (cache) => {
    const behind = await lagging(service());
    const route = (path: string) => (path.endsWith('/trial') ? service() : behind).url;
    const { client, allows } = await connect({ cache }, route);
    for (let round = 0; round < 5; round++) {
      const customer = randomUUID();
      expect([await allows(customer), await allows(customer)]).toEqual([false, false]);
      await client.startTrial(customer, 'pro');
      expect([await allows(customer), await allows(customer)]).toEqual([true, true]);
    }
  },
);

describe('the cache', () => {
  test('answers a repeated check with no request, for each quantity apart', async () => {
    const { client, proxy, cached } = await connect();
    const first = await client.check('b', 'projects', 3);
    expect(await cached('b', 'projects', 3)).toEqual(first);
    expect((await cached('b', 'projects', 4)).reason).toBe('over_limit');

    proxy.asked.length = 0;
    const checks = [3, 9, 4].map((quantity) => ({ customer: 'b', feature: 'projects', quantity }));
    const answers = await client.checkMany(checks);
    expect(answers.map(({ allowed }) => allowed)).toEqual([true, false, false]);
    expect(proxy.asked).toEqual(['/v1/customers/b/entitlements/projects?quantity=9']);
  });

  test('follows events, links and merges, under each id, and keeps the others', async () => {
    const { proxy, allows, cached } = await connect();
    const { activated, customer } = subscribed();
    const [tenant, granted, heir] = [randomUUID(), randomUUID(), randomUUID()];
    await grant(service(), granted);
    for (const id of ['bystander', customer, tenant, granted, heir]) await cached(id);

    await service().deliver(activated);
    await until('the event shows', () => allows(customer));
    await act(service(), 'links', { links: [{ stripeId: customer, customer: tenant }] });
    await until('the link shows', () => allows(tenant));
    await act(service(), 'suspensions', { customer: tenant });
    await until('the suspension shows', async () => !(await allows(customer)));
    await act(service(), `customers/${granted}/merge`, { into: heir });
    await until('the merge shows', async () => (await allows(heir)) && !(await allows(granted)));

    proxy.asked.length = 0;
    await cached('bystander');
    expect(proxy.asked).toEqual([]);
  });

  test('keeps no answer that was on its way when its customer changed', async () => {
    const { proxy, allows, cached, followed } = await connect();
    const customer = randomUUID();
    await cached('another');
    proxy.beforeReply = async (path) => {
      if (isFeed(path)) return;
      proxy.beforeReply = async () => {};
      await grant(service(), customer);
      await followed();
    };
    expect([await allows(customer), await allows(customer)]).toEqual([false, true]);
  });

  test('is not filled by a process that is behind the feed', async () => {
    const behind = await lagging(service());
    const route = (path: string) => (isFeed(path) ? service() : behind).url;
    const { proxy, allows, cached } = await connect({}, route);
    for (let round = 0; round < 5; round++) {
      const customer = randomUUID();
      await cached(customer);
      proxy.asked.length = 0;
      await grant(service(), customer);
      const [isAllowed] = await until('the client asks again', async () => {
        const answers = [await allows(customer)];
        return proxy.asked.length > 0 && answers;
      });
      expect(isAllowed).toBe(true);
    }
  });

  test('loses nothing when its feed moves between processes', async () => {
    const apis = [service(), await lagging(service())];
    let turn = 0;
    const { proxy, allows, cached } = await connect({}, () => apis[turn++ % 2]!.url);
    await cached('bystander');
    for (let round = 0; round < 5; round++) {
      const customer = randomUUID();
      await cached(customer);
      await grant(service(), customer);
      await until('the grant shows', () => allows(customer));
    }
    proxy.asked.length = 0;
    await cached('bystander');
    expect(proxy.asked).toEqual([]);
  });

  test('keeps nothing from another history of the database, and drops all when the feed gets there', async () => {
    const restored = await start({ now: START, role: 'api' });
    const [lost, other] = [randomUUID(), randomUUID()];
    await grant(service(), lost);
    await grant(restored, other);
    let [feed, lookups] = [service(), service()];
    const { allows, cached } = await connect({}, (path) => (isFeed(path) ? feed : lookups).url);
    expect((await cached(lost)).allowed).toBe(true);

    lookups = restored;
    expect(await allows(other)).toBe(true);
    lookups = service();
    expect(await allows(other)).toBe(false);

    feed = lookups = restored;
    await until('the lost grant is gone', async () => !(await allows(lost)));
    expect((await cached(other)).allowed).toBe(true);
  });

  test('goes by the service’s clock and policy', async () => {
    // With no worker, nothing is written when the grant ends.
    const api = await start({ now: START, role: 'api' });
    const { client, allows, cached } = await connect({}, () => api.url);
    await grant(api, 'acme', { endsAt: new Date((START + DAY) * 1000).toISOString() });
    expect((await cached('acme')).allowed).toBe(true);
    api.clock.set(START + DAY);
    await until('it has ended', async () => !(await allows('acme')));
    await cached('acme');
    api.clock.set(START + 60);
    await until('the clock is put right', () => allows('acme'));

    await cached('anyone', 'projects');
    await beside(api, { policy: POLICY.replace('projects: 3', 'projects: 4') });
    await until(
      'the limit shows',
      async () => (await client.check('anyone', 'projects')).limit === 4,
    );
  });

  test('is not used once the feed’s replies are held up', async () => {
    const { client, proxy, allows, cached } = await connect();
    const customer = randomUUID();
    await cached(customer);
    proxy.beforeReply = async (path) => isFeed(path) && new Promise(() => {});
    await grant(service(), customer);
    const grantedAt = performance.now();
    await until('the grant shows', async () => {
      const behindMs = performance.now() - grantedAt;
      const isShown = await allows(customer);
      return isShown || (behindMs > 2000 && 'too late');
    }).then((outcome) => expect(outcome).toBe(true));
    expect(client.cacheStatus()!.connected).toBe(false);
  });

  test('follows whenUnreachable while the service is down, and catches up after', async () => {
    const api = await start({ now: START, role: 'api' });
    const { client, cached } = await connect({ whenUnreachable: 'deny' }, () => api.url);
    await grant(api, 'acme');
    await cached('acme');
    await api.stop();
    await until('it denies', async () => (await client.check('acme', 'sso')).fallback === 'deny');
    await act(await beside(api), 'suspensions', { customer: 'acme' });
    await api.restart();
    expect((await cached('acme')).reason).toBe('suspended');
  });

  test('is not used while the service has lost its database', async () => {
    const database = await line(await migratedDatabase());
    const api = await start({ role: 'api', env: { DATABASE_URL: database.url } });
    const { client, cached } = await connect({ whenUnreachable: 'deny' }, () => api.url);
    await cached('acme');
    database.cut();
    await until('it denies', async () => (await client.check('acme', 'sso')).fallback === 'deny');
    expect((await api.request('/v1/changes')).status).toBe(503);
    database.mend();
  });

  test('holds no more than answersMax', async () => {
    const { client, cached } = await connect({ cache: { answersMax: 3 } });
    const customers = ['p', 'q', 'r', 's', 't'];
    for (const customer of customers) await cached(customer);
    const { hits } = client.cacheStatus()!;
    await client.checkMany(customers.map((customer) => ({ customer, feature: 'sso' })));
    expect(client.cacheStatus()!.hits - hits).toBe(3);
  });

  test('does not keep a program running', async () => {
    const options = { url: service().url, apiKey: APP_KEY, whenUnreachable: 'throw', cache: true };
    const script = `
      import { LedgerhookClient } from ${JSON.stringify(CLIENT)};
      const client = new LedgerhookClient(${JSON.stringify({ ...options, timeoutMs: 30_000 })});
      while (client.cacheStatus().hits === 0) await client.check('acme', 'sso');
      await new Promise((resolve) => setTimeout(resolve, 100));
      console.log('done');`;
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ['--input-type=module', '-e', script],
      { timeout: 30_000 },
    );
    expect(stdout).toBe('done\n');
  });
});

test('the feed names who has changed since a cursor, and refuses what is no cursor', async () => {
  const api = service();
  const first = await api.call('/v1/changes', { headers: { 'ledgerhook-max-age-ms': '0' } });
  expect(first).toMatchObject({ reset: true, customers: [] });
  const customer = randomUUID();
  await grant(api, customer);
  const next = await api.call(`/v1/changes?cursor=${first.cursor}`, {
    headers: { 'ledgerhook-max-age-ms': '0' },
  });
  expect(next).toMatchObject({ reset: false, customers: [customer] });
  expect(await api.call(`/v1/changes?cursor=${next.cursor}`)).toMatchObject({
    cursor: next.cursor,
    customers: [],
  });
  expect((await api.request('/v1/changes?cursor=7')).body.detail).toMatch(/^cursor must be/);
});
