import type { TermItem } from '@ledgerhook/entitlements';
import type { InvoiceLine } from '@ledgerhook/stripe';
import type { ItemClaim } from '../payments/claimed-terms.js';
import type { Claim } from '../payments/claims.js';
import type { Invoice } from './invoices.js';

export interface ReversedInvoice {
  invoice: Invoice;
  claims: Claim[];
  newsAt: number;
  /** Of the prices that the subscription has had. */
  lookupKeys: ReadonlyMap<string, string | null>;
}

/** From this moment on, no state of the subscription can be touched by these claims. */
export function lastTroubleOf({ invoice, claims }: ReversedInvoice): number {
  const disputesEnd = claims
    .filter(({ kind }) => kind === 'dispute_open')
    .map(({ until }) => until + 1);
  return Math.max(...invoice.facts.lines.map(({ periodEnd }) => periodEnd ?? 0), ...disputesEnd);
}

function isInPeriod({ periodStart, periodEnd }: InvoiceLine, { through }: TermItem): boolean {
  return (periodStart ?? Infinity) < through && through <= (periodEnd ?? -Infinity);
}

/** A payment buys a period, or an increase within one. Without the increase, the item is as before. */
function leftOf(
  item: TermItem,
  lines: InvoiceLine[],
  { invoice, lookupKeys }: ReversedInvoice,
): TermItem | null | undefined {
  const unused = invoice.facts.lines.filter(
    (line) => line.proration && line.amount < 0 && line.price !== null,
  );
  const billed = lines.filter(
    (line) => line.recurring && line.amount >= 0 && isInPeriod(line, item),
  );
  const bought = billed.find(({ price }) => price === item.price);
  if (!bought) {
    // A period whose whole payment is lost is not saved by a change of plan within it.
    const isWholeInvoice = lines.length === invoice.facts.lines.length;
    return isWholeInvoice &&
      billed.some((line) => !line.proration && line.periodEnd === item.through)
      ? null
      : undefined;
  }

  const sameMoment = unused.filter(({ periodStart }) => periodStart === bought.periodStart);
  const was =
    sameMoment.find(({ price }) => price === item.price) ??
    sameMoment.find(
      ({ price }) => !invoice.facts.lines.some((line) => line.amount > 0 && line.price === price),
    );
  if (!was) return null;
  const through = was.periodEnd ?? item.through;
  if (was.price !== item.price) {
    const { price, product, quantity } = was;
    return { price: price!, product, lookupKey: lookupKeys.get(price!) ?? null, quantity, through };
  }
  const increase = Math.max(0, bought.quantity - was.quantity);
  return {
    ...item,
    through,
    quantity: Math.max(Math.min(item.quantity, was.quantity), item.quantity - increase),
  };
}

export function periodClaims(reversed: ReversedInvoice): ItemClaim[] {
  return reversed.claims.map(({ line, ...claim }) => {
    const lines = reversed.invoice.facts.lines.filter(({ id }) => line === null || id === line);
    return { ...claim, leaves: (item) => leftOf(item, lines, reversed) };
  });
}
