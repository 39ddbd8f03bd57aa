import type { Bill, TermItem } from '@ledgerhook/entitlements';
import type { InvoiceLine } from '@ledgerhook/stripe';
import type { MirroredObject } from '../mirror/mirrored-object.js';

export type Invoice = MirroredObject<'invoice'>;

export function fellDue({ facts }: Invoice): number {
  return facts.dueAt ?? facts.finalizedAt ?? facts.created;
}

/** Infinity for one that is not paid. */
export function paidAt({ facts }: Invoice): number {
  return facts.status === 'paid' ? (facts.paidAt ?? facts.created) : Infinity;
}

export function wasOverdueAt(invoice: Invoice, moment: number): boolean {
  const { status, voidedAt } = invoice.facts;
  if (fellDue(invoice) > moment) return false;
  if (status === 'paid') return paidAt(invoice) > moment;
  return status === 'open' || (status === 'void' && (voidedAt ?? -Infinity) > moment);
}

/** The lines that bill a whole period of a subscription. */
export function periodLines({
  facts,
}: Invoice): (InvoiceLine & { periodStart: number; periodEnd: number })[] {
  return facts.lines.filter(
    (line): line is InvoiceLine & { periodStart: number; periodEnd: number } =>
      line.recurring && !line.proration && line.periodStart !== null && line.periodEnd !== null,
  );
}

export function itemsBilledBy(invoice: Invoice): TermItem[] {
  return periodLines(invoice).flatMap(({ price, product, quantity, periodEnd }) =>
    price === null
      ? []
      : [
          {
            price,
            product,
            lookupKey: invoice.links.lookupKeys?.[price] || null,
            quantity,
            through: periodEnd,
          },
        ],
  );
}

export function billOf(invoice: Invoice | undefined): Bill {
  return {
    amount: invoice?.facts.amountRemaining ?? null,
    currency: invoice?.facts.currency ?? null,
    nextAttemptAt: invoice?.facts.nextAttemptAt ?? null,
    payUrl: invoice?.links.payUrl ?? null,
  };
}
