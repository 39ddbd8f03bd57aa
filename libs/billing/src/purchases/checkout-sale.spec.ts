import { expect, test } from '@jest/globals';
import { timelineOf } from '../order/timeline.js';
import { checkoutSale } from './checkout-sale.js';

const OPENED = 1000;
const FETCHED = 2000;
// Stripe stamped the event after a fetch had already seen what it reports.
const STAMPED = FETCHED + 2;

const facts = (paymentStatus) => ({
  mode: 'payment',
  status: 'complete',
  paymentStatus,
  amount: 900,
  currency: 'usd',
  metadata: {},
});
const event = (action, second, paymentStatus) => ({
  id: `evt_${action}`,
  kind: `checkout.session.${action}`,
  second,
  facts: facts(paymentStatus),
  previous: null,
  links: {},
});
const fetched = (paymentStatus) => ({
  ...event('', FETCHED, paymentStatus),
  id: 'req_1',
  kind: 'read',
  read: { through: FETCHED + 1, order: 1 },
});

test.each([
  [
    'only a fetch shows it, it counts from when it was opened',
    [fetched('paid')],
    { processing: OPENED, purchase: OPENED },
  ],
  [
    'a fetch saw it paid first, its event dates it',
    [fetched('paid'), event('completed', STAMPED, 'paid')],
    { processing: STAMPED, purchase: STAMPED },
  ],
  [
    'a fetch saw it unpaid first, its event dates it',
    [fetched('unpaid'), event('completed', STAMPED, 'unpaid')],
    { processing: STAMPED },
  ],
  [
    'a fetch saw its delayed payment first, the event dates the payment',
    [
      event('completed', 1500, 'unpaid'),
      fetched('paid'),
      event('async_payment_succeeded', STAMPED, 'paid'),
    ],
    { processing: 1500, purchase: STAMPED },
  ],
  [
    'its completion was lost, a later failure does not date it',
    [fetched('unpaid'), event('async_payment_failed', 9000, 'unpaid')],
    { processing: OPENED },
  ],
])('a checkout: if %s', (_, evidence: any, starts) => {
  const steps: any = timelineOf('checkout.session', evidence);
  const checkout: any = {
    id: 'cs_1',
    type: 'checkout.session',
    facts: steps.at(-1).facts,
    links: { created: OPENED, lineItems: [{ id: 'li_1', price: 'price_pass', quantity: 1 }] },
    asOf: steps.at(-1).second,
    failedAt: null,
  };
  const context: any = { related: [checkout], stepsOf: () => steps, lookupKeys: new Map() };
  const { phases } = checkoutSale(checkout, context).purchase!;
  const startOf = (standing) => phases.find((phase) => phase.standing === standing)?.startsAt;
  expect(startOf('purchase')).toBe(starts.purchase);
  expect(phases[0]!.startsAt).toBe(starts.processing);
});
