import type { Policy, TermItem } from '@ledgerhook/entitlements';
import type { InvoiceLine } from '@ledgerhook/stripe';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import type { Invoice } from '../subscriptions/invoices.js';

export type PricedLine = InvoiceLine & { price: string };

/** The lines that sell something: no credit, and no proration. */
export function soldLines({ facts }: Invoice): PricedLine[] {
  return facts.lines.filter(
    (line): line is PricedLine => line.price !== null && line.amount >= 0 && !line.proration,
  );
}

/** Undefined where neither the invoice nor its subscription tells. */
function lookupKeyOf(
  price: string,
  invoice: Invoice,
  subscription: MirroredObject<'subscription'> | undefined,
): string | null | undefined {
  const item = subscription?.facts.items.find((candidate) => candidate.price === price);
  return item ? item.lookupKey : invoice.links.lookupKeys?.[price];
}

export function soldItem(
  line: PricedLine,
  invoice: Invoice,
  subscription: MirroredObject<'subscription'> | undefined,
  paidAt: number,
): TermItem {
  const { id, price, product, quantity } = line;
  const key = lookupKeyOf(price, invoice, subscription);
  return {
    price,
    product,
    lookupKey: key || null,
    ...(key === undefined && { unkeyed: { lastPlan: null } }),
    quantity,
    through: paidAt,
    line: id,
  };
}

export function lacksLookupKey(
  line: PricedLine,
  invoice: Invoice,
  subscription: MirroredObject<'subscription'> | undefined,
  policy: Policy,
): boolean {
  return (
    policy.needsLookupKey(line.price) &&
    lookupKeyOf(line.price, invoice, subscription) === undefined
  );
}
