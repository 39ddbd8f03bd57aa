import { describe, expect, test } from '@jest/globals';
import type { AccountOptions } from '@ledgerhook/sandbox';
import { Book } from '../credits/book.js';
import { policyOf, replayed } from '../support/replay.js';
import { newShop } from '../support/shop.js';
import { advanceTo, items, START } from '../support/stripe.js';
import { day } from './begin.js';

// What docs/concepts/stripe-features.md promises.

const policy = policyOf(`
plans:
  basic: { stripe: [price_basic], features: { seats: { perUnit: 1 } } }
  pro: { stripe: [price_pro], features: { seats: { perUnit: 2 } }, credits: { ai: 100 } }
  usage:
    stripe: [price_usage]
    credits: { ai: 100 }
    allowances: { ai: { amount: 20, every: month } }
`);

function shop(options: Partial<AccountOptions> = {}) {
  const account = newShop({ afterRetries: 'past_due', ...options });
  const customer = account.createCustomer();
  return {
    account,
    customer,
    at: (n: number) => (advanceTo(account, day(n)), account),
    /** The answers at these moments, and the balance at the last, once every event has come. */
    outcome: (...moments: number[]) => {
      const events = account.takeEvents();
      const { check, limit } = replayed(events, policy);
      const book = new Book(policy, { now: moments.at(-1)! });
      book.deliver(events);
      const seats = moments.map(
        (moment) =>
          `${check(customer, 'seats', moment).reason} ${limit(customer, 'seats', moment)}`,
      );
      return { seats, credits: book.balance.credits, allowance: book.balance.allowance };
    },
  };
}

describe('a coupon', () => {
  test.each([{ percentOff: 50 }, { percentOff: 100 }, { amountOff: 1_000_000 }])(
    'of %j changes neither access nor credits',
    (terms) => {
      const { account, customer, at, outcome } = shop();
      account.checkout({ customer, items: items('pro'), coupon: account.createCoupon(terms) });
      at(40);
      expect(outcome(day(1), day(40))).toMatchObject({
        seats: ['subscribed 2', 'subscribed 2'],
        credits: 200,
      });
    },
  );

  test('that runs out leaves a first charge, which can fail like any renewal', () => {
    const { account, customer, at, outcome } = shop();
    const coupon = account.createCoupon({ percentOff: 100, duration: 'once' });
    account.setPaymentOutcome(customer, 'declines');
    account.createSubscription({ customer, items: items('pro'), coupon });
    at(40);
    expect(outcome(day(30), day(32), day(40))).toMatchObject({
      seats: ['subscribed 2', 'grace 2', 'payment_failed 0'],
      credits: 100,
    });
  });
});

test('a metered price gives its allowance, and its paid usage earns no credits', () => {
  const { account, customer, at, outcome } = shop();
  account.createPrice({ id: 'price_usage', amount: 10, metered: true });
  const { subscription } = account.createSubscription({
    customer,
    items: [{ price: 'price_usage' }],
  });
  at(5).reportUsage(subscription, 'price_usage', 500);
  at(40);
  expect(outcome(day(40))).toMatchObject({ credits: 0, allowance: 20 });
});

describe('a schedule', () => {
  test('changes access when its next phase begins', () => {
    const { account, customer, at, outcome } = shop();
    const { subscription } = account.createSubscription({ customer, items: items('pro', 3) });
    at(10).createSchedule({ subscription, phases: [{ items: items('basic') }] });
    at(32);
    expect(outcome(day(31) - 1, day(31)).seats).toEqual(['subscribed 6', 'subscribed 1']);
  });

  test('gives nothing until it starts its subscription', () => {
    const { account, customer, at, outcome } = shop();
    account.createSchedule({ customer, startsAt: day(10), phases: [{ items: items('basic') }] });
    at(11);
    expect(outcome(day(9), day(11)).seats).toEqual(['not_entitled 0', 'subscribed 1']);
  });
});

describe('when a test clock is advanced', () => {
  const SOON = START + 600;
  function subscribed(trialDays?: number) {
    const setUp = shop({ testClock: { realTime: START } });
    const { account, customer } = setUp;
    const bought = account.createSubscription({ customer, items: items('pro'), trialDays });
    account.advanceRealTime(60);
    return { ...setUp, ...bought };
  }

  test('a trial ends at once, and a renewal gives its credits', () => {
    const { at, outcome } = subscribed(14);
    at(50);
    expect(outcome(SOON)).toMatchObject({ seats: ['subscribed 2'], credits: 200 });
  });

  test('a change of plan holds at once', () => {
    const { account, subscription, at, outcome } = subscribed();
    at(40).advanceRealTime(60);
    account.changeItems(subscription, items('basic', 5), { proration: 'always_invoice' });
    expect(outcome(SOON).seats).toEqual(['subscribed 5']);
  });

  test('a failed renewal starts the grace at once, and it lasts 7 real days', () => {
    const { account, customer, at, outcome } = subscribed();
    account.setPaymentOutcome(customer, 'declines');
    at(45);
    expect(outcome(SOON, day(7), day(7) + 120).seats).toEqual([
      'grace 2',
      'grace 2',
      'payment_failed 0',
    ]);
  });
});
