import type { TermItem } from '@ledgerhook/entitlements';
import type { SubscriptionFacts, SubscriptionItem } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import { itemsBilledBy, paidAt, periodLines, wasOverdueAt, type Invoice } from './invoices.js';

export interface ActiveState {
  since: number;
  facts: SubscriptionFacts;
}

export function termItem({
  price,
  product,
  lookupKey,
  quantity,
  periodEnd,
}: SubscriptionItem): TermItem {
  return { price, product, lookupKey, quantity, through: periodEnd };
}

/** The newest period that money was paid for, as its invoice billed it. A trial is none. */
function lastPaidPeriod(
  { items }: SubscriptionFacts,
  invoices: Invoice[],
  moment: number,
): TermItem[] {
  const invoice = invoices.findLast(
    (one) => paidAt(one) <= moment && periodLines(one).some(({ amount }) => amount > 0),
  );
  return (invoice ? itemsBilledBy(invoice) : []).map((item) => ({
    ...item,
    lookupKey: item.lookupKey ?? items.find(({ price }) => price === item.price)?.lookupKey ?? null,
  }));
}

/** Where all that is owed is for changes within a period: when the first of them was made. */
function firstUnpaidChange(
  { latestInvoice }: SubscriptionFacts,
  invoices: Invoice[],
  moment: number,
): number | null {
  const owed = invoices.filter(
    (invoice) =>
      wasOverdueAt(invoice, moment) || (invoice.id === latestInvoice && paidAt(invoice) > moment),
  );
  const prorations = owed.flatMap(({ facts }) => facts.lines.filter((line) => line.proration));
  if (prorations.length === 0 || owed.some((invoice) => periodLines(invoice).length > 0))
    return null;
  return Math.min(...prorations.map(({ periodStart }) => periodStart ?? moment));
}

/** The newest active state that did not rest on the invoice which is now unpaid. */
function lastPaidState(
  overdue: SubscriptionFacts,
  active: ActiveState[],
  invoices: Invoice[],
  moment: number,
): SubscriptionFacts | undefined {
  return active.findLast(({ facts: { latestInvoice, items } }, index) => {
    const invoice = invoices.find(({ id }) => id === latestInvoice);
    if (invoice && paidAt(invoice) > moment) return false;
    if (latestInvoice !== overdue.latestInvoice) return true;
    // The invoice does not tell them apart, so only a change that came with the failure does.
    const mayBeEarlier = latestInvoice === null || invoice !== undefined;
    return (mayBeEarlier || index === active.length - 1) && !equal(items, overdue.items);
  })?.facts;
}

/**
 * The best guess, where events are missing, at what had been paid for when a subscription fell
 * overdue, as far as that still runs. It is empty where the period itself is what is owed.
 */
export function paidForAt(
  overdue: SubscriptionFacts,
  active: ActiveState[],
  invoices: Invoice[],
  moment: number,
): TermItem[] {
  const changedAt = firstUnpaidChange(overdue, invoices, moment);
  const state =
    changedAt === null
      ? lastPaidState(overdue, active, invoices, moment)
      : active.findLast(
          ({ since, facts }) => since <= changedAt && !equal(facts.items, overdue.items),
        )?.facts;
  const paid = state?.items.map(termItem) ?? lastPaidPeriod(overdue, invoices, moment);
  const isAsPaid = ({ price, quantity, periodEnd }: SubscriptionItem): boolean =>
    paid.some(
      (was) => was.price === price && was.quantity === quantity && was.through === periodEnd,
    );
  return changedAt === null && overdue.items.every(isAsPaid)
    ? []
    : paid.filter(({ through }) => through > moment);
}

/** A period that was owed may be paid while a later change within it still is not. */
export function paidSince(
  overdue: SubscriptionFacts,
  invoices: Invoice[],
  moment: number,
): TermItem[] {
  return firstUnpaidChange(overdue, invoices, moment) === null
    ? []
    : lastPaidPeriod(overdue, invoices, moment);
}

/** Over an unpaid change in mid-period only the increase lapses: what was paid for stays to its end. */
export function itemsWhileOverdue(
  items: TermItem[],
  paid: TermItem[],
  moment: number,
): { items: TermItem[]; replaced: TermItem[] } {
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
