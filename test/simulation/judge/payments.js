import { rulesOf } from './plans.js';

export const all = (truth, kind) => truth.objects.filter((object) => object.kind === kind);

function statusAt(truth, object, moment, first) {
  if (object.created > moment) return null;
  return truth.states.get(object.id)?.findLast(({ at }) => at <= moment)?.status ?? first;
}

export function isRefunded(truth, invoice, intent, moment) {
  if (invoice?.creditNote?.created <= moment) return true;
  const refunds = all(truth, 'refund').filter(
    (refund) =>
      refund.charge.intent === intent &&
      statusAt(truth, refund, moment, 'succeeded') === 'succeeded',
  );
  return (
    refunds.length > 0 && refunds.reduce((sum, { amount }) => sum + amount, 0) >= intent.amount
  );
}

export function isDisputed(truth, intent, plan, moment) {
  const against = rulesOf(plan).openDispute === 'suspend' ? ['lost', 'needs_response'] : ['lost'];
  return all(truth, 'dispute').some(
    (dispute) =>
      dispute.charge.intent === intent && against.includes(statusAt(truth, dispute, moment)),
  );
}

/** Why what an invoice bought of a subscription's plan is taken back at this moment, if it is. */
export function periodReversal(truth, invoice, plan, moment) {
  const intent = invoice.payment?.intent;
  if (isDisputed(truth, intent, plan, moment)) return 'disputed';
  if (rulesOf(plan).subscriptionRefund !== 'revoke') return null;
  return isRefunded(truth, invoice, intent, moment) ? 'refunded' : null;
}
