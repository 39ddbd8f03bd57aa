import { DAY, HOUR, POLICY } from '../shop.js';
import { all, periodReversal } from './payments.js';
import { featureOf, FEATURES, planOf } from './plans.js';
import { purchaseAt, purchaseReversal, purchasesOf } from './purchases.js';
import { subscriptionAt } from './subscriptions.js';

const named = (object) => object?.metadata[POLICY.customerKey];
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function creditsOf(plan, quantity, isOneTime) {
  const given = plan?.credits?.calls ?? 0;
  return given.perUnit ? given.perUnit * quantity : given * (isOneTime ? quantity : 1);
}

/** Each subscription and purchase: whose it is, what it gives at a moment, and its credits. */
export function sourcesOf(truth, now) {
  const [customer] = all(truth, 'customer');
  const ownerOf = ({ subscription, checkout }) => {
    checkout ??=
      subscription &&
      all(truth, 'checkout.session').find((one) => one.subscription === subscription);
    return (
      named(subscription) ??
      named(checkout) ??
      named(customer) ??
      checkout?.clientReferenceId ??
      customer.id
    );
  };
  const subscriptions = all(truth, 'subscription').map((subscription) => ({
    owner: ownerOf({ subscription }),
    at: (moment) => subscriptionAt(truth, subscription, moment),
    credits: sum(
      subscription.invoices
        .filter(({ status }) => status === 'paid')
        .flatMap((invoice) =>
          invoice.lines
            .filter((line) => line.subscriptionItem && !line.proration && line.amount > 0)
            .filter(({ price }) => !periodReversal(truth, invoice, planOf(price), now))
            .map(({ price, quantity }) => creditsOf(planOf(price), quantity, false)),
        ),
    ),
  }));
  const purchases = purchasesOf(truth).map((purchase) => ({
    owner: ownerOf(purchase),
    at: (moment) => purchaseAt(truth, purchase, moment),
    credits: purchaseReversal(truth, purchase, now)
      ? 0
      : creditsOf(purchase.plan, purchase.quantity, true),
  }));
  return [...subscriptions, ...purchases];
}

/** For each feature `{ allowed, limit }`, and the `reasons` of the sources that have a say in it. */
export function accessAt(sources, moment) {
  const holdings = sources.flatMap((source) => source.at(moment));
  const held = holdings.filter(({ isHeld }) => isHeld);
  return Object.fromEntries(
    FEATURES.map((feature) => {
      const answer = featureOf(feature, held);
      const reasons = holdings
        .filter(({ plan, isHeld }) => isHeld === answer.allowed && plan.features?.[feature])
        .flatMap((holding) => holding.reasons);
      return [feature, { ...answer, reasons }];
    }),
  );
}

export function balanceAt(sources, now) {
  const held = sources.flatMap((source) => source.at(now)).filter(({ isHeld }) => isHeld);
  return {
    credits: sum(sources.map(({ credits }) => credits)),
    allowance: sum(held.map(({ plan }) => plan.allowances?.calls.amount ?? 0)),
  };
}

/** The moments at which a rule could change the answer, whether or not one does. */
export function turningPoints(truth) {
  const points = new Set();
  const add = (moment, ...spans) => [0, ...spans].forEach((span) => points.add(moment + span));
  for (const state of [...truth.states.values()].flat()) {
    add(state.at, ...(state.items ? [23 * HOUR, 3 * DAY, 7 * DAY, 10 * DAY, 30 * DAY] : []));
    for (const { period } of state.items ?? []) add(period.end, 2 * HOUR, DAY);
  }
  for (const { at } of truth.failures) add(at, 3 * DAY, 7 * DAY);
  for (const { paidAt } of purchasesOf(truth)) add(paidAt, 30 * DAY);
  for (const { kind, created, paidAt } of truth.objects) {
    if (kind === 'refund' || kind === 'credit_note') add(created);
    if (paidAt) add(paidAt);
  }
  return [...points].sort((a, b) => a - b);
}
