import { describe, expect, test } from '@jest/globals';
import { shopWithActions } from '../support/actions.js';
import { APP_KEY, iso } from '../support/api.js';
import { perTest } from '../support/ledgerhook.js';
import { APRIL } from '../support/stripe.js';
import { until } from '../support/wait.js';

const harness = perTest();
const ON = { available: true, reason: null };

describe('a refund', () => {
  test.each([
    ['charge', undefined],
    ['paymentIntent', undefined],
    ['charge', '2020-08-27'],
  ] as const)(
    'of a %s (webhooks of %s) takes the purchase away with no webhook',
    async (by, apiVersion) => {
      const shop = await shopWithActions(harness, {}, { apiVersion });
      await shop.answered('export', 'purchase');
      const { status, body } = await shop.refund({}, 'key', shop[by]);
      expect(status).toBe(200);
      expect(body).toEqual({
        id: '1',
        kind: 'refund',
        objectId: shop[by],
        customer: shop.customer,
        amount: 10_000,
        currency: 'usd',
        state: 'succeeded',
        resultId: shop.account.state.newestFirst('refund')[0]!.id,
        error: null,
        operator: 'admin',
        note: 'Asked by mail',
        requestedAt: expect.any(String),
        finishedAt: expect.any(String),
      });
      await shop.answered('export', 'refunded');

      await shop.ledgerhook.deliverTogether(shop.account.takeEvents());
      expect(await shop.ledgerhook.messages('refund.changed', body.resultId)).toHaveLength(1);
      expect(await shop.ledgerhook.check(shop.customer, 'sso')).toMatchObject({ allowed: true });
    },
  );

  test('in parts is one refund for each key, and only the last takes the purchase away', async () => {
    const shop = await shopWithActions(harness);
    const { body } = await shop.refund({ amount: 4000 }, 'first');
    await until(
      'the refund is mirrored',
      async () =>
        (await shop.ledgerhook.request(`/v1/admin/objects/${body.resultId}`)).status === 200,
    );
    expect(await shop.ledgerhook.check(shop.customer, 'export')).toMatchObject({ allowed: true });
    await shop.refund({ amount: 4000 }, 'second');
    expect((await shop.refund({}, 'rest')).body.amount).toBe(2000);
    expect(shop.refundsAtStripe()).toEqual([2000, 4000, 4000]);
    await shop.answered('export', 'refunded');
  });

  test('sent many times at once is one operation, one refund and one audit entry', async () => {
    const shop = await shopWithActions(harness);
    const replies = await Promise.all(
      Array.from({ length: 8 }, () => shop.refund({ amount: 100 })),
    );
    const { id } = replies[0]!.body;
    expect(replies.map(({ status, body }) => [status, body.id])).toEqual(Array(8).fill([200, id]));
    expect((await shop.refund({ amount: 100 })).body).toMatchObject({ id, state: 'succeeded' });
    expect(shop.refundsAtStripe()).toEqual([100]);
    expect(
      await shop.ledgerhook.sql(
        'SELECT action, operator, subject, customer, note, detail FROM ledgerhook.audit_log',
      ),
    ).toEqual([
      {
        action: 'refund_payment',
        operator: 'admin',
        subject: shop.charge,
        customer: shop.customer,
        note: 'Asked by mail',
        detail: { operationId: id, amount: 100 },
      },
    ]);
  });

  test("of more than is left fails with Stripe's reason, and does not stand in the way", async () => {
    const shop = await shopWithActions(harness);
    expect((await shop.refund({ amount: 10_001 })).body).toMatchObject({
      state: 'failed',
      resultId: null,
      error: expect.stringContaining('Only 10000 is left'),
    });
    expect((await shop.refund({}, 'another')).body.state).toBe('succeeded');
  });

  test('on a connected account is made there', async () => {
    const env = { STRIPE_CONNECTED_ACCOUNTS: 'acct_listed' };
    const shop = await shopWithActions(harness, { env }, { account: 'acct_listed' });
    expect((await shop.refund()).body.state).toBe('succeeded');
    await shop.answered('export', 'refunded');
  });
});

describe('a cancellation', () => {
  test('now ends access with no webhook', async () => {
    const shop = await shopWithActions(harness);
    expect((await shop.cancel('now')).body).toMatchObject({
      kind: 'cancel',
      state: 'succeeded',
      resultId: shop.subscription,
      amount: null,
      currency: null,
    });
    await shop.answered('sso', 'canceled');
    expect(await shop.ledgerhook.sql('SELECT action, detail FROM ledgerhook.audit_log')).toEqual([
      { action: 'cancel_subscription', detail: { operationId: '1', when: 'now' } },
    ]);
  });

  test.each([0, 60])(
    "at the period's end, %i s after the checkout, ends access then",
    async (wait) => {
      const shop = await shopWithActions(harness);
      shop.advance(wait);
      expect((await shop.cancel('period_end')).body.state).toBe('succeeded');
      expect(shop.account.retrieve(shop.subscription)).toMatchObject({
        status: 'active',
        cancel_at_period_end: true,
      });
      await until(
        'the leeway is gone',
        async () => (await shop.ledgerhook.check(shop.customer, 'sso')).endsAt === iso(APRIL),
      );
    },
  );

  test('of what has ended unseen writes nothing, and mends the mirror', async () => {
    const shop = await shopWithActions(harness);
    shop.account.cancel(shop.subscription);
    expect((await shop.cancel('period_end')).body.state).toBe('succeeded');
    expect(shop.writes()).toEqual([]);
    await shop.answered('sso', 'canceled');
  });
});

describe('the Stripe key', () => {
  const actionsOf = ({ ledgerhook }) => ledgerhook.call('/v1/admin/stripe-actions');

  test('with none, the actions are off', async () => {
    const shop = await shopWithActions(harness, { stripe: undefined });
    const off = { available: false, reason: 'Actions at Stripe need STRIPE_SECRET_KEY.' };
    expect(await actionsOf(shop)).toEqual({ cancel: off, refund: off });
    expect(await shop.refund()).toMatchObject({ status: 409, body: { detail: off.reason } });
  });

  test('a read-only one turns them off; asking changes nothing, and is cached', async () => {
    const shop = await shopWithActions(harness);
    shop.stripe.permit({});
    const [actions] = await Promise.all([actionsOf(shop), actionsOf(shop)]);
    expect(actions).toEqual({
      cancel: {
        available: false,
        reason: expect.stringContaining('write access to Subscriptions'),
      },
      refund: { available: false, reason: expect.stringContaining('write access to Charges') },
    });
    expect(await shop.cancel('now')).toMatchObject({
      status: 409,
      body: { detail: actions.cancel.reason },
    });
    expect(shop.stripe.requests.filter(({ method }) => method !== 'GET')).toHaveLength(2);
    expect(await shop.ledgerhook.list('stripe-operations')).toEqual([]);

    shop.stripe.permit({ write: ['refunds'] });
    shop.advance(601);
    expect(await actionsOf(shop)).toEqual({ cancel: actions.cancel, refund: ON });
    expect(await shop.ledgerhook.call('/metrics')).toContain(
      'stripe_calls_total{result="refused"} 0\n',
    );
    expect(shop.account.takeEvents()).toEqual([]);
  });

  test('one that lost its permission fails the operation, and is not quoted', async () => {
    const shop = await shopWithActions(harness);
    expect(await actionsOf(shop)).toEqual({ cancel: ON, refund: ON });
    shop.stripe.permit({});
    expect((await shop.refund()).body).toMatchObject({
      state: 'failed',
      error: 'Stripe answered 403 to POST /v1/refunds. Let STRIPE_SECRET_KEY write it.',
    });
    expect((await actionsOf(shop)).refund.available).toBe(false);
    expect((await shop.refund()).body.state).toBe('failed');
  });

  test('an outage leaves them off until Stripe has answered once, and on after that', async () => {
    const shop = await shopWithActions(harness);
    shop.stripe.intercept(() => ({ status: 503 }));
    expect((await actionsOf(shop)).refund).toEqual({
      available: false,
      reason: expect.stringContaining('not known yet'),
    });
    expect((await shop.refund()).status).toBe(503);
    shop.stripe.intercept(null);
    shop.advance(6);
    expect((await actionsOf(shop)).refund).toEqual(ON);
    shop.stripe.intercept(() => ({ status: 503 }));
    shop.advance(601);
    expect((await actionsOf(shop)).refund).toEqual(ON);
  });
});

test('a bad request is refused, and nothing is stored or sent', async () => {
  const shop = await shopWithActions(harness);
  await shop.refund({ amount: 100 }, 'used');
  const path = `/v1/admin/payments/${shop.charge}/refund`;
  const refusals = [
    [400, await shop.ledgerhook.request(path, { json: { note: 'No key' } })],
    [400, await shop.refund({}, 'k'.repeat(256))],
    [400, await shop.refund({ amount: 0 })],
    [400, await shop.refund({ amount: 1.5 })],
    [400, await shop.refund({ amount: null })],
    [400, await shop.refund({ amont: 100 })],
    [400, await shop.refund({ note: ' ' })],
    [400, await shop.cancel('tomorrow')],
    [403, await shop.ledgerhook.request(path, { key: APP_KEY, json: { note: 'Mine' } })],
    [404, await shop.refund({}, 'new', 'ch_unknown')],
    [404, await shop.refund({}, 'new', shop.subscription)],
    [404, await shop.cancel('now', 'new', shop.charge)],
    [404, await shop.ledgerhook.request('/v1/admin/stripe-operations/x')],
    [422, await shop.refund({ amount: 200 }, 'used')],
    [422, await shop.refund({ amount: 100, note: 'Another' }, 'used')],
    [422, await shop.cancel('now', 'used')],
  ] as const;
  expect(refusals.map(([, { status }]) => status)).toEqual(refusals.map(([status]) => status));
  expect(shop.writes()).toHaveLength(1);
  expect(await shop.ledgerhook.list('stripe-operations')).toHaveLength(1);
});

test("a customer's operations are listed in pages, newest first", async () => {
  const shop = await shopWithActions(harness);
  const refund = (await shop.refund({ amount: 100 })).body;
  const cancel = (await shop.cancel('now')).body;
  const path = `/v1/admin/stripe-operations?customer=${shop.customer}&limit=1`;
  const first = await shop.ledgerhook.call(path);
  expect(first.data).toEqual([cancel]);
  expect(await shop.ledgerhook.call(`${path}&cursor=${first.nextCursor}`)).toEqual({
    data: [refund],
    nextCursor: null,
  });
  expect(await shop.ledgerhook.list('stripe-operations?customer=cus_other')).toEqual([]);
});
