import { describe, expect, test } from '@jest/globals';
import { begin, day, TANGLED_POLICY } from '../access/begin.js';
import { iso } from '../support/api.js';
import { perTest, shared } from '../support/ledgerhook.js';
import { kinds, reconcile, shopsOn } from '../support/reconcile.js';
import { newShop, SHOP_POLICY } from '../support/shop.js';
import { advanceTo, edited, items, ofType, START, without } from '../support/stripe.js';
import { until } from '../support/wait.js';

// Histories in which several rules meet, and which need the database. The rest are in test/access.

const service = shared({ now: START, policy: TANGLED_POLICY });
const tools = perTest();
const { start } = tools;
const shop = shopsOn(tools);

describe('a change whose payment failed', () => {
  function failedIncrease() {
    const story = begin(items('pro', 2));
    const before = story.account.takeEvents();
    story.payments('debit_fails');
    story.bill(1, items('pro', 5));
    story.at(6);
    return { ...story, before, events: story.account.takeEvents() };
  }

  test('is in grace, with an alert', async () => {
    const { customer, before, events } = failedIncrease();
    await service().deliver(...before, ...events);
    expect(await service().check(customer, 'seats', day(4))).toMatchObject({
      reason: 'subscribed',
    });
    expect(await service().check(customer, 'seats', day(6))).toMatchObject({
      reason: 'grace',
      validUntil: iso(day(12)),
    });
    expect((await service().call('/v1/admin/alerts?limit=200')).data).toContainEqual(
      expect.objectContaining({ kind: 'debit_failed', customer }),
    );
  });

  test("counts where the subscription's own event comes last", async () => {
    const { account, customer, payments, bill, change, at } = begin(items('pro', 1));
    change(1, items('pro', 2));
    change(2, items('pro', 4));
    bill(3, items('pro', 3));
    await service().deliver(...account.takeEvents());
    payments('debit_fails');
    bill(4, items('pro', 5));
    at(9);
    const events = account.takeEvents();
    const own = ofType(events, 'customer.subscription.updated');
    await service().deliver(...events.filter((event) => !own.includes(event)), ...own);
    expect((await service().check(customer, 'seats', day(20))).limit).toBe(3);
  });

  test.each(['waited for its payment', 'is shown by no event'])(
    'takes nothing from a later one, where it %s',
    async (fate) => {
      const { account, customer, before, events, change } = failedIncrease();
      const { items: unchanged } = ofType(before, 'customer.subscription.created')[0]!.data.object;
      const [update] = ofType(events, 'customer.subscription.updated');
      const others = events.filter((event) => event !== update);
      const waited = fate === 'waited for its payment';
      if (waited) others.push(edited(update!, { items: unchanged }));
      change(7, items('pro', waited ? 4 : 6));
      change(8, items('pro', waited ? 5 : 7));
      await service().deliver(...before, ...others, ...account.takeEvents());
      expect((await service().check(customer, 'seats', day(20))).limit).toBe(waited ? 5 : 7);
    },
  );

  test('is listed while in grace, and then explained', async () => {
    const { customer, before, events } = failedIncrease();
    const ledgerhook = await start({ now: day(6), policy: SHOP_POLICY });
    await ledgerhook.deliverTogether([...before, ...events]);
    expect((await ledgerhook.call('/v1/admin/lapses')).data).toMatchObject([
      { customer, plan: 'pro', inGrace: true, endsAt: iso(day(12)), reason: 'payment_failed' },
    ]);

    ledgerhook.clock.set(day(13));
    expect((await ledgerhook.call('/v1/admin/lapses')).data).toEqual([]);
    expect((await ledgerhook.call(`/v1/admin/customers/${customer}`)).findings).toContainEqual(
      expect.objectContaining({
        severity: 'problem',
        message: expect.stringContaining('only an increase: 2 of 5 are left'),
      }),
    );
  });
});

test('the past shows a return to the seats of an old change of plan', async () => {
  const { account, customer, change } = begin(items('basic'));
  const seats = [2, 5, 2, 4, 7];
  seats.forEach((quantity, index) => change(index + 1, items('pro', quantity)));
  await service().deliver(...account.takeEvents());
  const answers = seats.map((_, index) => service().check(customer, 'seats', day(index + 1)));
  expect((await Promise.all(answers)).map(({ limit }) => limit)).toEqual(seats);
});

test("a switch to yearly billing and back gives one period's credits", async () => {
  const { account, customer, bill } = begin(items('metered'));
  bill(0, items('pro_yearly'));
  bill(0, items('metered'));
  await service().deliverTogether(account.takeEvents());
  expect(await service().call(`/v1/customers/${customer}/credits/calls`)).toMatchObject({
    credits: 1000,
  });
});

test('a trial that is ended in its first second gives no credits of its own', async () => {
  const account = newShop();
  const ids = account.createSubscription({ items: items('metered'), trialDays: 14 });
  account.endTrial(ids.subscription);
  await service().deliver(...account.takeEvents().toReversed());
  expect(await service().call(`/v1/customers/${ids.customer}/credits/calls`)).toMatchObject({
    credits: 1000,
  });
});

test.each([
  ['2026-12-16.endive', []],
  ['2022-11-15', ['charge.', 'payment_intent.']],
] as const)(
  'a debit that fails while its subscription is past due is not forgiven, in %s without %j',
  async (apiVersion, unsent) => {
    const { account, customer, payments, bill, at } = begin(items('pro', 2), { apiVersion });
    payments('debit_fails');
    bill(1, items('pro', 5));
    payments('declines');
    bill(2, items('pro', 6));
    at(6);
    const { ledgerhook } = await shop(account, { policy: TANGLED_POLICY });
    await ledgerhook.deliver(...without(account.takeEvents(), ...unsent));

    await until('the failed debit is known', async () =>
      (await kinds(ledgerhook, 'alerts')).includes('debit_failed'),
    );
    expect((await ledgerhook.check(customer, 'seats', day(20))).limit).toBe(2);
    await until(
      'the fetch has not asked for another',
      async () => (await ledgerhook.sql('SELECT FROM ledgerhook.stripe_reads')).length === 0,
    );
  },
);

test('a failed debit that only a reconciliation shows leaves only a grace', async () => {
  const { account, ledgerhook } = await shop();
  const customer = account.createCustomer();
  account.setPaymentOutcome(customer, 'debit_fails');
  account.createSubscription({ customer, items: items('pro_yearly') });
  await ledgerhook.deliverTogether(account.takeEvents());
  advanceTo(account, day(60));
  ledgerhook.clock.set(account.now);
  await reconcile(ledgerhook, { scope: 'full' });

  expect(await ledgerhook.check(customer, 'sso', day(10))).toMatchObject({ reason: 'grace' });
  expect(await ledgerhook.check(customer, 'sso')).toMatchObject({ reason: 'payment_failed' });
});

test('a refund whose first event is its failure stood until then', async () => {
  const { account, ledgerhook } = await shop(newShop({ apiVersion: '2022-11-15' }));
  const { customer, charge } = account.checkout({ items: items('export'), invoiceCreation: true });
  advanceTo(account, day(1));
  const refund = account.refund(charge!);
  advanceTo(account, day(3));
  account.failRefund(refund);
  advanceTo(account, day(4));
  ledgerhook.clock.set(account.now);
  await ledgerhook.deliverTogether(account.takeEvents());
  await reconcile(ledgerhook, { scope: 'full' });

  expect(await ledgerhook.check(customer, 'export', day(2))).toMatchObject({ reason: 'refunded' });
  expect(await ledgerhook.check(customer, 'export')).toMatchObject({ reason: 'purchase' });
});
