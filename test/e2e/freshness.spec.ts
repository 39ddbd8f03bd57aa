import { describe, expect, test } from '@jest/globals';
import { perTest, type Ledgerhook } from '../support/ledgerhook.js';
import { migratedDatabase } from '../support/migrated-database.js';
import { hasRedis } from '../support/redis.js';
import { APRIL, DAY, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, beside, redis, line } = perTest();

const allows = async (api: Ledgerhook, customer: string) =>
  (await api.check(customer, 'sso')).allowed;

describe('the cache', () => {
  test.each(['PostgreSQL', ...(hasRedis ? ['Redis', 'a dead Redis'] : [])])(
    'on %s, a revocation reaches two APIs',
    async (backend) => {
      const server = backend === 'PostgreSQL' ? null : await redis();
      const worker = await start({
        now: START,
        role: 'worker',
        env: server ? { REDIS_URL: server.url } : {},
      });
      const apis = [await beside(worker, { role: 'api' }), await beside(worker, { role: 'api' })];
      const { account, activated, customer, subscription } = subscribed();
      await apis[0]!.deliver(activated);
      for (const api of apis) await until('access shows', () => allows(api, customer));
      if (backend === 'a dead Redis') await server!.kill();

      account.cancel(subscription);
      await apis[0]!.accept(account.takeEvents()[0]!);
      for (const api of apis)
        await until('the revocation shows', async () => !(await allows(api, customer)));
      expect((await apis[1]!.check(customer, 'sso')).reason).toBe('canceled');
    },
  );

  test('answers from memory, and a change that no broadcast told of still shows', async () => {
    const api = await start({ now: START });
    const { activated, customer } = subscribed();
    await api.deliver(activated);
    expect(await allows(api, customer)).toBe(true);
    await api.sql('DELETE FROM ledgerhook.access_sources');
    expect(await allows(api, customer)).toBe(true);

    await api.sql('UPDATE ledgerhook.customer_access SET stamp = DEFAULT');
    await until('the poll has seen it', async () => !(await allows(api, customer)));
  });

  test('is not trusted once its polls fail: the answer is a 503, not an old yes', async () => {
    const database = await line(await migratedDatabase());
    const api = await start({ now: START, env: { DATABASE_URL: database.url } });
    const { activated, customer } = subscribed();
    await api.deliver(activated);
    expect(await allows(api, customer)).toBe(true);

    database.cut();
    await until(
      'it refuses',
      async () => (await api.request(`/v1/customers/${customer}/entitlements/sso`)).status === 503,
    );
    database.mend();
    expect(await allows(api, customer)).toBe(true);
  });

  test('keeps no load that overlapped a change', async () => {
    const api = await start({ now: START });
    const stories = Array.from({ length: 100 }, () => subscribed());
    let asking = true;
    const ask = async () => {
      while (asking)
        await api.call('/v1/entitlements/check', {
          json: { checks: stories.map(({ customer }) => ({ customer, feature: 'sso' })) },
        });
    };
    const askers = [ask(), ask()];
    await api.deliverTogether(
      stories.flatMap(({ created, activated }) => [created, activated]),
      4,
    );
    asking = false;
    await Promise.all(askers);
    expect(await Promise.all(stories.map(({ customer }) => allows(api, customer)))).toEqual(
      stories.map(() => true),
    );
  });
});

test('an expiry by time alone is announced once, even if the service was down at that moment', async () => {
  const ledgerhook = await start({ now: START });
  const { activated, customer } = subscribed();
  await ledgerhook.deliver(activated);
  const nextChange = async () =>
    (await ledgerhook.sql('SELECT next_change_at::int AS at FROM ledgerhook.customer_access'))[0]
      .at;

  const [gained] = await ledgerhook.messages('entitlements.changed', customer);
  // By then that first message is old enough to have been pruned.
  const later = async () =>
    (await ledgerhook.messages('entitlements.changed', customer)).filter(
      ({ version }) => version !== gained.version,
    );

  ledgerhook.clock.set(APRIL);
  await until('the leeway has begun', async () => (await nextChange()) === APRIL + DAY);
  expect(await later()).toEqual([]);

  await ledgerhook.stop();
  ledgerhook.clock.set(APRIL + 2 * DAY);
  await ledgerhook.restart();
  await until('the expiry is seen', async () => (await nextChange()) === null);
  const [lost, ...more] = await later();
  expect([lost, more]).toMatchObject([
    { features: { sso: { allowed: false, reason: 'expired' } } },
    [],
  ]);
  expect(lost.version).toBeGreaterThan(gained.version);
  expect((await ledgerhook.entitlements(customer)).version).toBe(lost.version);
});

test('a window that opens by time alone is announced', async () => {
  const ledgerhook = await start({ now: START });
  await ledgerhook.call('/v1/admin/grants', {
    json: { customer: 'soon', plan: 'pro', startsAt: '2027-04-01T00:00:00Z', note: 'From April' },
  });
  expect(await ledgerhook.messages('entitlements.changed', 'soon')).toEqual([]);
  ledgerhook.clock.set(APRIL);
  const message = await until(
    'it is announced',
    async () => (await ledgerhook.messages('entitlements.changed', 'soon'))[0],
  );
  expect(message.features.sso).toMatchObject({ allowed: true, reason: 'grant' });
});
