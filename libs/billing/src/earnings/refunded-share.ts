import { sumOf } from '@ledgerhook/platform';
import { is } from '../mirror/mirrored-object.js';
import { isReversal } from '../payments/payment-graph.js';
import { paymentsOf, refundedAt, type Sale } from '../payments/reversals.js';
import type { SaleContext } from '../purchases/sale-outcome.js';

type Surroundings = Pick<SaleContext, 'related' | 'stepsOf'>;

/** A payment's own amount is in the currency of its refunds, which the sale's may not be. */
function shareOfPayments(sale: Sale, { related, stepsOf }: Surroundings): number {
  const paid = sale.type === 'invoice' ? sale.facts.amountPaid : sale.facts.amount;
  const payments = paymentsOf(sale, related);
  return sumOf(payments, (payment) => {
    const amount = payment.amount ?? paid;
    const refunded = amount ? Math.min(1, refundedAt(payment, Infinity, stepsOf) / amount) : 0;
    const part = payment.share ?? (payments.length > 1 ? amount : paid);
    return paid && part !== null ? refunded * Math.min(1, part / paid) : refunded;
  });
}

/**
 * How much of a line's price has gone back, from 0 to 1. A credit note may name its lines. Any other
 * refund is spread over all the lines, so a refund of 90% is 90% of each.
 */
export function refundedShare(sale: Sale, lineId: string, surroundings: Surroundings): number {
  const { related } = surroundings;
  if (!related.some(isReversal)) return 0;
  const refunded = shareOfPayments(sale, surroundings);
  if (sale.type !== 'invoice' || !sale.facts.total) return Math.min(1, refunded);

  const { lines, total, paidAt } = sale.facts;
  const notes = related
    .filter(is('credit_note'))
    .filter(({ links, facts }) => links.invoice === sale.id && facts.status === 'issued')
    .map(({ facts }) => facts);
  const itemized = notes.filter((note) =>
    note.lines.some(({ invoiceLine }) => invoiceLine !== null),
  );
  // A credit note that lowered the bill before it was paid counts as a discount.
  const general = notes.filter(
    (note) => !itemized.includes(note) && (note.created ?? Infinity) >= (paidAt ?? 0),
  );
  const shareOf = (some: typeof notes): number => sumOf(some, ({ amount }) => amount ?? 0) / total;
  // A refund that a credit note made is the same money as the note, so it counts once.
  const spread = Math.max(refunded - shareOf(itemized), shareOf(general));

  const price = lines.find(({ id }) => id === lineId)?.amount ?? 0;
  const own = itemized
    .flatMap((note) => note.lines)
    .filter(({ invoiceLine }) => invoiceLine === lineId);
  return Math.min(1, spread + (price > 0 ? sumOf(own, ({ amount }) => amount) / price : 0));
}
