import { describe, expect, test } from '@jest/globals';
import { observedIn, replay } from '@ledgerhook/billing';
import { AccessTimeline } from '@ledgerhook/entitlements';
import { policyOf, replayed } from '../support/replay.js';
import { newShop } from '../support/shop.js';
import { advanceTo, edited, items, ofType, without } from '../support/stripe.js';
import { begin, day, TANGLED_POLICY } from './begin.js';

const policy = policyOf(TANGLED_POLICY);

/** As if each event were thin. A fetch is dated a second before it was answered. */
const asFetches = (events: object[]) =>
  events.flatMap(observedIn).map((observation, order) => {
    const { evidence } = observation;
    const read = { through: evidence.second + 1, order };
    const second = evidence.second - 1;
    return {
      ...observation,
      evidence: { ...evidence, kind: 'read', second, previous: null, read },
    };
  });

function seatsAt(observations, customer: string, at: number) {
  const { sources } = replay(observations, policy);
  const { allowed, limit } = new AccessTimeline(customer, sources, policy).answer('seats', at);
  return allowed ? limit : 0;
}

describe('a grace whose start only fetches show', () => {
  test('counts from the failure after a pause, and not from the one before it', () => {
    const { account, at, customer, payments, subscription } = begin(items('pro', 2));
    payments('declines');
    at(33).pause(subscription);
    at(36).resume(subscription);
    const fetched = asFetches(account.takeEvents());
    expect(seatsAt(fetched, customer, day(42))).toBe(2);
    expect(seatsAt(fetched, customer, day(44))).toBe(0);
  });

  test('does not start again when a retry by bank debit voids the invoice', () => {
    const { account, at, customer, payments, subscription } = begin(items('pro', 2));
    payments('declines');
    at(32);
    payments('debit_fails');
    at(61);
    const events = account.takeEvents();
    const last = edited(ofType(events, 'customer.subscription.updated').at(-1)!);
    expect(account.retrieve(subscription).status).toBe('past_due');
    const fetched = asFetches([...without(events, 'customer.subscription'), last]);
    expect(seatsAt(fetched, customer, day(61))).toBe(0);
  });
});

test('an invoice that is voided days after its debit failed is forgiven, also after a later fetch', () => {
  const { account, at, customer, payments } = begin(items('pro', 2), { apiVersion: '2022-11-15' });
  payments('declines');
  at(32);
  const before = account.takeEvents();
  at(33).voidInvoice(ofType(before, 'invoice.payment_failed')[0]!.data.object.id);
  const debit = edited(ofType(before, 'charge.failed')[0]!, {
    payment_method_details: { type: 'us_bank_account' },
  });
  const seen = [...without(before, 'charge.failed'), debit, ...account.takeEvents()].flatMap(
    observedIn,
  );
  const fetched = asFetches([edited(debit, {}, { type: 'charge.updated', created: day(40) })]);
  expect(seatsAt(seen, customer, day(45))).toBe(2);
  expect(seatsAt([...seen, ...fetched], customer, day(45))).toBe(2);
});

test('an invoice is forgiven from the moment that it names, though its event is stamped late', () => {
  const { account, at, customer, payments } = begin(items('pro', 2), {
    apiVersion: '2022-11-15',
    eventLag: 2,
  });
  payments('declines');
  const before = at(32).takeEvents();
  at(33).markUncollectible(ofType(before, 'invoice.payment_failed')[0]!.data.object.id);
  const { check } = replayed([...before, ...account.takeEvents()], policy);
  expect([-1, 0].map((n) => check(customer, 'sso', day(33) + n).reason)).toEqual([
    'grace',
    'subscribed',
  ]);
});

test('a lost dispute never raises the seats of one plan', () => {
  const { account, bill, customer, lose } = begin(items('pro', 4));
  const { charge } = bill(1, items('pro_yearly', 2));
  bill(2, items('pro_yearly', 4));
  lose(3, charge);
  const { limit } = replayed(account.takeEvents(), policy);
  expect(limit(customer, 'seats', day(4))).toBe(4);
  expect(limit(customer, 'seats', day(40))).toBe(2);
});

test('a trial that was paused is not fallen back on when the first payment is lost', () => {
  const account = newShop();
  const trial = account.createSubscription({ items: items('pro', 2), trialDays: 14 });
  account.pause(trial.subscription);
  account.closeDispute(account.dispute(account.resume(trial.subscription).charge!), 'lost');
  const { limit } = replayed(account.takeEvents(), policy);
  expect(limit(trial.customer, 'seats', day(1))).toBe(0);
});

test('a metered item that a failed change replaced stays, also where fetches show the change', () => {
  const account = newShop({ afterRetries: 'past_due' });
  account.createPrice({ id: 'price_usage', amount: 10, metered: true });
  const { customer, subscription } = account.createSubscription({
    items: [{ price: 'price_usage' }],
  });
  account.setPaymentOutcome(customer, 'declines');
  advanceTo(account, day(10));
  account.changeItems(subscription, items('pro_yearly'));
  const withUsage = policyOf(
    `${TANGLED_POLICY}  usage: { stripe: [price_usage], features: { api: true } }\n`,
  );
  const { sources } = replay(asFetches(account.takeEvents()), withUsage);
  expect(new AccessTimeline(customer, sources, withUsage).answer('api', day(20)).allowed).toBe(
    true,
  );
});

test.each([
  ['lost', 'balance', true],
  ['lost', undefined, false],
  ['won', 'balance', false],
] as const)('a dispute is %s and a credit note goes to %s: alert %s', (verdict, to, isRaised) => {
  const { account, at, charge, invoice } = begin(items('pro'));
  at(2).closeDispute(account.dispute(charge!), verdict);
  at(3).creditNote(invoice, { to });
  const { alerts } = replayed(account.takeEvents(), policy);
  expect(alerts.some(({ kind }) => kind === 'unpaid_time_credited')).toBe(isRaised);
});
