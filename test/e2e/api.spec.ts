import { describe, expect, test } from '@jest/globals';
import { APP_KEY, iso } from '../support/api.js';
import { perTest, shared } from '../support/ledgerhook.js';
import { replySchema } from '../support/openapi.js';
import { APRIL, DAY, items, newAccount, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const SECOND_APP_KEY = 'the-key-that-replaces-the-first';
const service = shared({ now: START + DAY, env: { APP_API_KEY: `${APP_KEY},${SECOND_APP_KEY}` } });
const { start } = perTest();

describe('keys', () => {
  test('each key of a rotation, and the admin key, may look up', async () => {
    for (const key of [APP_KEY, SECOND_APP_KEY, undefined]) {
      expect((await service().request('/v1/customers/x/entitlements', { key })).status).toBe(200);
    }
  });

  test('a worker serves nothing but its health', async () => {
    const worker = await start({ role: 'worker' });
    expect((await worker.request('/health/ready')).status).toBe(200);
    expect((await worker.request('/v1/admin/status')).status).toBe(404);
    expect((await worker.post(subscribed().activated)).status).toBe(404);
  });
});

describe('lookups', () => {
  test('one feature, and all of them', async () => {
    const account = newAccount();
    const { customer, subscription } = account.checkout({ items: items('pro', 12) });
    await service().deliverTogether(account.takeEvents());
    const source = { type: 'subscription', id: subscription };

    const seats = await service().check(customer, 'seats');
    expect(seats).toEqual({
      customer,
      feature: 'seats',
      allowed: true,
      reason: 'subscribed',
      limit: 12,
      endsAt: iso(APRIL + DAY),
      source,
      underReview: false,
      processing: false,
      validUntil: iso(APRIL),
    });
    expect(await service().check(customer, 'seats', undefined, 12)).toEqual(seats);
    expect(await service().check(customer, 'seats', undefined, 13)).toMatchObject({
      allowed: false,
      reason: 'over_limit',
      limit: 12,
    });
    expect(await service().entitlements(customer, START + DAY)).toEqual({
      customer,
      at: iso(START + DAY),
      version: expect.any(Number),
      processing: false,
      validUntil: iso(APRIL),
      features: {
        seats,
        sso: expect.any(Object),
        reports: expect.any(Object),
        projects: expect.any(Object),
      },
      windows: [
        {
          plan: 'pro',
          quantity: 12,
          startsAt: iso(START),
          endsAt: iso(APRIL),
          reason: 'subscribed',
          source,
          estimated: false,
        },
        {
          plan: 'pro',
          quantity: 12,
          startsAt: iso(APRIL),
          endsAt: iso(APRIL + DAY),
          reason: 'renewing',
          source,
          estimated: false,
        },
      ],
      overdue: null,
    });
  });

  test('an answer from the cache is the same as any other, and opens nothing more', async () => {
    const { events, customer } = subscribed();
    await service().deliverTogether(events);
    const path = `/v1/customers/${customer}/entitlements/seats`;
    const reply = async (to: string, options = {}) => {
      const { status, headers, body } = await service().request(to, { key: APP_KEY, ...options });
      return { status, body, headers: [...headers].filter(([name]) => name !== 'date') };
    };
    const loaded = await reply(path);
    expect(loaded).toMatchObject({ status: 200, body: { allowed: true, limit: 1 } });
    expect(await reply(path)).toEqual(loaded);
    expect(await reply(path.replace('_', '%5F'))).toEqual(loaded);

    for (const key of [null, 'x'.repeat(APP_KEY.length)])
      expect((await reply(path, { key })).status).toBe(401);
    expect((await reply(path, { method: 'DELETE' })).status).toBe(404);
    expect((await reply(`${path}x`)).status).toBe(404);
    expect((await reply(`${path}?quantity=2`)).body.reason).toBe('over_limit');
  });

  test('access lapses by the clock alone', async () => {
    const ledgerhook = await start({ now: START });
    const { activated, customer } = subscribed();
    await ledgerhook.deliver(activated);
    expect((await ledgerhook.check(customer, 'sso')).allowed).toBe(true);
    ledgerhook.clock.set(APRIL + DAY);
    expect(await ledgerhook.check(customer, 'sso')).toMatchObject({
      allowed: false,
      reason: 'expired',
    });
  });

  test("a clock that is behind Stripe's does not hide what has happened", async () => {
    const { activated, customer } = subscribed('pro', {
      startsAt: service().clock.nowSeconds() + 120,
    });
    await service().deliver(activated);
    expect((await service().check(customer, 'sso')).allowed).toBe(true);
  });

  test.each(['nobody', "o'brien/ü %&?", '__proto__', 'x'.repeat(500)])(
    'an unknown customer gets the default plan',
    async (customer) => {
      expect(await service().check(customer, 'projects')).toMatchObject({
        customer,
        allowed: true,
        reason: 'default',
        limit: 3,
        source: null,
      });
      expect(await service().check(customer, 'sso')).toMatchObject({
        allowed: false,
        reason: 'not_entitled',
        limit: null,
      });
    },
  );

  test.each([
    ['2027-03-02', '2027-03-02T00:00:00.000Z'],
    ['2027-03-02T10:00Z', '2027-03-02T10:00:00.000Z'],
    ['2027-03-02T10:00:00.250Z', '2027-03-02T10:00:00.250Z'],
    ['2027-03-02T10:00:00+02:00', '2027-03-02T08:00:00.000Z'],
    ['2027-03-02T10:00:00%2B0200', '2027-03-02T08:00:00.000Z'],
  ])('at=%s is %s', async (at, expected) => {
    expect((await service().call(`/v1/customers/x/entitlements?at=${at}`)).at).toBe(expected);
  });

  test.each([
    ['x/entitlements/nonesuch', 404, 'names no feature'],
    ['x/entitlements/constructor', 404, 'names no feature'],
    ['x/entitlements/sso?at=yesterday', 400, 'at must be'],
    ['x/entitlements/sso?at=2027-02-30T00:00:00Z', 400, 'at must be'],
    ['x/entitlements/sso?at=2027-03-02T10:00:00', 400, 'with its zone'],
    ['x/entitlements/seats?quantity=-1', 400, 'quantity must be'],
    ['x/entitlements/seats?quantity=1&quantity=2', 400, 'quantity must be'],
    ['x/entitlements/seats?quantiy=99', 400, 'quantiy is not a known field'],
    ['a%00b/entitlements', 400, 'id must be'],
    [`${'x'.repeat(501)}/entitlements`, 400, 'id must be'],
    ['%zz/entitlements', 400, 'URL cannot be read'],
  ])('case %#', async (path, status, detail) => {
    const reply = await service().request(`/v1/customers/${path}`);
    const message = expect.any(String);
    const field = /\?(\w+)=/.exec(path)?.[1];
    expect(reply.body).toEqual({
      type: 'about:blank',
      title: expect.any(String),
      status,
      detail: expect.stringContaining(detail),
      ...(field && { errors: [{ field, message }] }),
    });
    expect(reply.status).toBe(status);
  });
});

describe('the inbox routes', () => {
  test('events are found by any of their ids, and paged', async () => {
    const { account, events, customer, subscription, activated } = subscribed();
    account.cancel(subscription);
    const [deleted] = account.takeEvents();
    await service().deliver(...events, deleted!);
    const found = async (query: string) =>
      (await service().list(`events?${query}`)).map(({ id }: { id: string }) => id);

    expect(await found(`q=${activated.id}`)).toEqual([activated.id]);
    expect(await found(`q=${deleted!.request.id}`)).toEqual([deleted!.id]);
    expect(await found(`q=${subscription}`)).toHaveLength(3);
    expect(await found(`q=${subscription}&state=dead`)).toEqual([]);
    expect(await found(`q=${encodeURIComponent("' OR 1=1 --")}`)).toEqual([]);

    const paged = [];
    for (let cursor = ''; cursor !== '&cursor=null';) {
      const { data, nextCursor } = await service().call(
        `/v1/admin/events?q=${customer}&limit=4${cursor}`,
      );
      paged.push(...data.map(({ id }: { id: string }) => id));
      cursor = `&cursor=${nextCursor}`;
    }
    const ofCustomer = [...events, deleted!].filter(({ type }) => type !== 'invoice_payment.paid');
    expect(paged).toEqual(ofCustomer.map(({ id }) => id).reverse());
  });

  test.each([
    ['events?state=lost', 400],
    ['events?limit=201', 400],
    ['events?cursor=abc', 400],
    ['events?q=a%00', 400],
    ['events/evt_none', 404],
    ['objects/sub_none', 404],
  ])('%s is a %i', async (path, status) => {
    expect(await service().request(`/v1/admin/${path}`)).toMatchObject({
      status,
      body: { status },
    });
  });

  test('the status counts what waits', async () => {
    const api = await start({ now: START, role: 'api' });
    await api.accept(subscribed().activated);
    expect(await api.status()).toEqual({
      inbox: { pending: 1, dead: 0 },
      outbox: { pending: 0, dead: 0 },
      differences: { open: 0 },
      alerts: { open: 0 },
      lastReconciledAt: null,
    });
  });
});

test('a stop leaves no connection to the database', async () => {
  const ledgerhook = await start({ now: START });
  await ledgerhook.deliver(subscribed().activated);
  await ledgerhook.stop();
  const others = () =>
    ledgerhook.sql(
      "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()",
    );
  await until('all have closed', async () => (await others()).length === 0);
  expect(await others()).toEqual([]);
});

test('the OpenAPI document names just the fields that the replies have', async () => {
  const { activated, customer, subscription } = subscribed();
  await service().deliver(activated);
  const replies = {
    '/v1/customers/{id}/entitlements': await service().entitlements(customer),
    '/v1/customers/{id}/entitlements/{feature}': await service().check(customer, 'sso'),
    '/v1/admin/status': await service().status(),
    '/v1/admin/events/{eventId}': await service().event(activated.id),
    '/v1/admin/objects/{stripeId}': await service().object(subscription),
  };
  for (const [path, reply] of Object.entries(replies)) {
    const { properties } = await replySchema(service(), 'get', path);
    expect(Object.keys(properties).sort()).toEqual(Object.keys(reply).sort());
  }
  expect(await service().call('/docs', { key: null })).toContain('swagger-ui');
});

test('a mistake in a query gives a 500, and is not taken for an outage', async () => {
  const ledgerhook = await start({ env: { LOG_LEVEL: 'silent' } });
  await ledgerhook.sql('ALTER TABLE ledgerhook.stripe_objects RENAME COLUMN facts TO mistyped');
  expect((await ledgerhook.request('/v1/admin/objects/sub_1')).status).toBe(500);
  expect((await ledgerhook.request('/health/ready')).status).toBe(200);
});
