import type { Bill, TermItem } from '@ledgerhook/entitlements';
import type { InvoiceLine } from '@ledgerhook/stripe';
import type { MirroredObject } from '../mirror/mirrored-object.js';

export type Invoice = MirroredObject<'invoice'>;
type PeriodLine = InvoiceLine & { periodStart: number; periodEnd: number };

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

function isDated(line: InvoiceLine): line is PeriodLine {
  return line.recurring && line.periodStart !== null && line.periodEnd !== null;
}

/** The lines that bill a whole period of a subscription. */
export function periodLines({ facts }: Invoice): PeriodLine[] {
  return facts.lines.filter(isDated).filter(({ proration }) => !proration);
}

/** The lines that charge for a change within a period. */
export function changeLines({ facts }: Invoice): PeriodLine[] {
  return facts.lines.filter(isDated).filter(({ proration, amount }) => proration && amount > 0);
}

/**
 * The invoice for the period that an item is in. An item that was put in during a period goes with
 * that period's invoice, but a year and another item's months have nothing to do with each other.
 */
export function periodInvoiceOf(
  { price, through }: TermItem,
  periodStart: number,
  invoices: Invoice[],
): Invoice | undefined {
  const billing = (fits: (line: PeriodLine) => boolean): Invoice | undefined => {
    const found = invoices.filter((invoice) => periodLines(invoice).some(fits));
    return found.findLast((invoice) => paidAt(invoice) < Infinity) ?? found.at(-1);
  };
  return (
    billing((line) => line.price === price && line.periodEnd === through) ??
    billing((line) => line.periodStart <= periodStart && line.periodEnd === through) ??
    // A period can be cut short after it was billed.
    billing(
      (line) => line.price === price && line.periodStart < through && through < line.periodEnd,
    )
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
