import { all, isDisputed, isRefunded } from './payments.js';
import { planOf, secondsOf } from './plans.js';

/** Each one-time price that was paid for, once, whether an invoice or a checkout shows it. */
export function purchasesOf(truth) {
  const checkouts = all(truth, 'checkout.session');
  const invoiced = all(truth, 'invoice')
    .filter(({ status }) => status === 'paid')
    .map((invoice) => ({
      invoice,
      subscription: invoice.subscription,
      checkout: checkouts.find((checkout) => checkout.invoice === invoice),
      intent: invoice.payment?.intent,
      paidAt: invoice.paidAt,
      lines: invoice.lines,
    }));
  const uninvoiced = checkouts
    .filter(({ invoice, paymentStatus }) => !invoice && paymentStatus === 'paid')
    .map((checkout) => ({
      checkout,
      intent: checkout.intent,
      paidAt: checkout.created,
      lines: checkout.lines,
    }));
  return [...invoiced, ...uninvoiced].flatMap(({ lines, ...sale }) =>
    lines
      .filter(({ price }) => price.interval === null)
      .map(({ price, quantity }) => ({ ...sale, plan: planOf(price), quantity })),
  );
}

export function purchaseReversal(truth, { intent, invoice, plan }, moment) {
  if (isDisputed(truth, intent, plan, moment)) return 'disputed';
  return isRefunded(truth, invoice, intent, moment) ? 'refunded' : null;
}

export function purchaseAt(truth, purchase, moment) {
  const { plan, quantity, paidAt } = purchase;
  if (moment < paidAt) return [];
  const hasExpired = plan.duration && moment >= paidAt + secondsOf(plan.duration);
  const refusals = [purchaseReversal(truth, purchase, moment), hasExpired && 'expired'].filter(
    Boolean,
  );
  return [
    {
      plan,
      quantity,
      isHeld: refusals.length === 0,
      reasons: refusals.length > 0 ? refusals : ['purchase'],
    },
  ];
}
