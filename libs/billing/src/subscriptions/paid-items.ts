import type { TermItem } from '@ledgerhook/entitlements';
import type { SubscriptionFacts, SubscriptionItem } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import { itemsBilledBy, paidAt, type Invoice } from './invoices.js';

export function termItem({
  price,
  product,
  lookupKey,
  quantity,
  periodEnd,
}: SubscriptionItem): TermItem {
  return { price, product, lookupKey, quantity, through: periodEnd };
}

/**
 * The items as they were last paid for: those of the newest active state that did not rest on the
 * unpaid invoice, or else, where we saw no such state, those of the newest paid period.
 */
function lastPaidFor(
  overdue: SubscriptionFacts,
  activeBefore: SubscriptionFacts[],
  invoices: Invoice[],
): TermItem[] {
  const paid = activeBefore.findLast(({ latestInvoice, items }) => {
    const invoice = invoices.find(({ id }) => id === latestInvoice);
    if (invoice && paidAt(invoice) === Infinity) return false;
    const sameInvoice = latestInvoice === overdue.latestInvoice;
    if (sameInvoice && latestInvoice !== null && !invoice) return false;
    return !sameInvoice || !equal(items, overdue.items);
  });
  if (paid) return paid.items.map(termItem);

  const settled = invoices.filter(
    (invoice) => paidAt(invoice) < Infinity && invoice.id !== overdue.latestInvoice,
  );
  const billed = settled.map(itemsBilledBy).findLast((items) => items.length > 0) ?? [];
  return billed.map((item) => ({
    ...item,
    lookupKey:
      item.lookupKey ?? overdue.items.find(({ price }) => price === item.price)?.lookupKey ?? null,
  }));
}

/** Over an unpaid change in mid-period only the increase lapses: what was paid for stays to its end. */
export function itemsWhileOverdue(
  overdue: SubscriptionFacts,
  activeBefore: SubscriptionFacts[],
  invoices: Invoice[],
  moment: number,
): { items: TermItem[]; replaced: TermItem[] } {
  const items = overdue.items.map(termItem);
  const paid = lastPaidFor(overdue, activeBefore, invoices);
  const isSame = (a: TermItem, b: TermItem): boolean =>
    a.price === b.price && a.quantity === b.quantity && a.through === b.through;
  // With nothing changed, what is owed is for the period itself.
  if (items.every((item) => paid.some((was) => isSame(was, item)))) return { items, replaced: [] };

  const running = paid.filter((item) => item.through > moment);
  const covers = (was: TermItem, item: TermItem): boolean =>
    was.price === item.price && was.quantity >= item.quantity;
  return {
    items: items.map((item) => {
      const cover = running.find((was) => covers(was, item));
      return cover ? { ...item, paidThrough: cover.through } : item;
    }),
    replaced: running.filter((was) => !items.some((item) => covers(was, item))),
  };
}
