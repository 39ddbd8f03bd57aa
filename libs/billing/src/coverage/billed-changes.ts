import { groupBy, sumOf } from '@ledgerhook/platform';
import type { SubscriptionItem } from '@ledgerhook/stripe';
import { EVENT_LAG_SECONDS } from '../order/evidence.js';
import { itemLines, paidAt, type Invoice, type ItemLine } from './invoices.js';
import type { State } from './states.js';

/** The lines with which an invoice bills what changed at one moment. */
export interface BilledChange {
  at: number;
  invoice: Invoice;
  lines: ItemLine[];
}

export function bills(line: ItemLine, { price, periodEnd }: SubscriptionItem): boolean {
  return line.price === price && line.periodEnd === periodEnd && line.amount >= 0;
}

function isCreditFor(charge: ItemLine, credit: ItemLine): boolean {
  return (
    credit.amount < 0 &&
    credit.price === charge.price &&
    credit.quantity === charge.quantity &&
    credit.periodEnd === charge.periodEnd
  );
}

/**
 * A pending update makes its invoice at once, but changes the items only when that is paid. An
 * unpaid update therefore counts only if the subscription shows it, or the next invoice credits it.
 * Infinity stands for never.
 */
function tookEffectAt(
  { at, invoice }: BilledChange,
  nextInvoice: Invoice | undefined,
  states: State[],
): number {
  if (invoice.facts.billingReason !== 'subscription_update') return at;
  const lines = itemLines(invoice);
  const charges = lines.filter(({ amount }) => amount > 0);
  const named = states.filter(
    ({ facts, isInferred }) => facts.latestInvoice === invoice.id && !isInferred,
  );
  const first = named[0]?.step ?? states.find(({ step }) => step.second >= at)?.step;
  const isShown = (named.length > 0 ? named : states)
    .filter(({ step }) => step === first)
    .flatMap(({ facts }) => facts.items)
    .some((item) =>
      charges.some(
        (line) => bills(line, item) && (!line.proration || line.quantity === item.quantity),
      ),
    );
  if (isShown || charges.length === 0) return at;
  const paid = paidAt(invoice);
  if (paid < Infinity) {
    const seenWaitingAt = named[0]?.step.second ?? Infinity;
    return Math.max(
      at,
      seenWaitingAt <= paid + EVENT_LAG_SECONDS ? Math.max(paid, seenWaitingAt + 1) : at,
    );
  }
  const credits = nextInvoice ? itemLines(nextInvoice) : [];
  return charges.some((charge) => credits.some((line) => isCreditFor(charge, line)))
    ? at
    : Infinity;
}

/** What the invoices say changed, in order. `invoices` are in order of creation. */
export function billedChanges(invoices: Invoice[], states: State[]): BilledChange[] {
  const metered = new Set(
    states.flatMap(({ facts }) => facts.items.flatMap((item) => (item.metered ? item.price : []))),
  );
  return invoices
    .flatMap((invoice, index) => {
      const lines = itemLines(invoice).filter(({ price }) => !metered.has(price));
      const groups = [...groupBy(lines, ({ periodStart }) => periodStart)]
        .sort(([a], [b]) => a - b)
        .map(([at, own]) => ({ at, invoice, lines: own }));
      const update = groups.at(-1);
      if (update) update.at = tookEffectAt(update, invoices[index + 1], states);
      return groups;
    })
    .filter(({ at }) => at < Infinity)
    .sort((a, b) => a.at - b.at);
}

function withLines(
  items: SubscriptionItem[],
  lines: ItemLine[],
  { links }: Invoice,
): SubscriptionItem[] {
  // A tiered price bills one item in several lines.
  const billed = [...groupBy(lines, ({ price }) => price)].map(([price, own]) => {
    const { product, proration, periodStart, periodEnd } = own[0]!;
    const peer = items.find((item) => item.periodEnd === periodEnd);
    const known = items.find((item) => item.price === price);
    return {
      id: links.itemIds?.[price] ?? known?.id ?? price,
      lookupKey: known?.lookupKey ?? null,
      price,
      product,
      quantity: sumOf(own, (line) => line.quantity),
      periodStart: proration && peer ? peer.periodStart : periodStart,
      periodEnd,
    };
  });
  return [...items.filter(({ price }) => !lines.some((line) => line.price === price)), ...billed];
}

/** The items just before and just after a change that no event showed, going by its lines. */
export function itemsAround(
  { at, lines, invoice }: BilledChange,
  known: SubscriptionItem[],
): { before: SubscriptionItem[]; after: SubscriptionItem[] } {
  // The credit for a free price is 0, so only the item that it matches tells it from a charge.
  const isCredit = ({ amount, proration, price, quantity }: ItemLine): boolean =>
    amount < 0 ||
    (amount === 0 &&
      proration &&
      known.some((item) => item.price === price && item.quantity === quantity));
  const charges = lines.filter((line) => !isCredit(line));
  // Several changes in one second charge for each step and credit it again. Only the ends count.
  const credits = lines.filter(isCredit).filter((credit) => {
    const step = charges.findIndex((charge) => charge.proration && isCreditFor(charge, credit));
    if (step >= 0) charges.splice(step, 1);
    return step < 0;
  });
  const before = withLines(known, credits, invoice);
  const after = withLines(before, charges, invoice).filter(
    ({ price, periodEnd }) =>
      charges.some((line) => line.price === price) ||
      (periodEnd > at && !credits.some((line) => line.price === price)),
  );
  return { before, after };
}
