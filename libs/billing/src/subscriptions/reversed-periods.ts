import type { TermItem } from '@ledgerhook/entitlements';
import type { InvoiceLine, SubscriptionFacts, SubscriptionItem } from '@ledgerhook/stripe';
import type { Step } from '../order/timeline.js';
import type { ItemClaim } from '../payments/claimed-terms.js';
import type { Claim } from '../payments/claims.js';
import type { Invoice } from './invoices.js';

export interface ReversedInvoice {
  invoice: Invoice;
  claims: Claim[];
  newsAt: number;
  /** All that the subscription has had. */
  items: SubscriptionItem[];
  net: ReturnType<typeof netLines>;
  /** Its states since the invoice was made. */
  since: Step<SubscriptionFacts>[];
}

export function reversedInvoice(
  invoice: Invoice,
  claims: Claim[],
  newsAt: number,
  steps: Step<SubscriptionFacts>[],
): ReversedInvoice | null {
  if (claims.length === 0) return null;
  const items = steps.flatMap(({ evidence }) => evidence.flatMap(({ facts }) => facts.items));
  const since = steps.filter(({ second }) => second >= invoice.facts.created);
  return { invoice, claims, newsAt, items, net: netLines(invoice), since };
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

/** Changes that are billed together charge for each step and credit it again. Only the ends count. */
function netLines({ facts }: Invoice): { charged: InvoiceLine[]; credited: InvoiceLine[] } {
  const lines = facts.lines.filter(({ recurring, price }) => recurring && price !== null);
  const charged = lines.filter(({ amount }) => amount >= 0);
  const credited = lines.filter((credit) => {
    if (!credit.proration || credit.amount >= 0) return false;
    const step = charged.findIndex(
      ({ proration, price, quantity, periodStart, periodEnd }) =>
        proration &&
        price === credit.price &&
        quantity === credit.quantity &&
        periodEnd === credit.periodEnd &&
        (periodStart ?? 0) <= (credit.periodStart ?? 0),
    );
    if (step >= 0) charged.splice(step, 1);
    return step < 0;
  });
  return { charged, credited };
}

/** The credit for what a charged line took the place of. No credit stands for two lines. */
function replacedBy(
  bought: InvoiceLine,
  { invoice, items, net: { charged, credited } }: ReversedInvoice,
): InvoiceLine | undefined {
  // A renewal also bills the changes of the period before it, and replaces nothing.
  const isChange =
    bought.proration ||
    invoice.facts.lines.some((line) => line.amount < 0 && line.periodStart === bought.periodStart);
  if (!isChange) return undefined;
  const same = credited.find(({ price }) => price === bought.price);
  if (same) return same;
  const lacking = (lines: InvoiceLine[], others: InvoiceLine[]): InvoiceLine[] =>
    lines.filter(({ price }) => !others.some((other) => other.price === price));
  const [dropped, added] = [lacking(credited, charged), lacking(charged, credited)];
  const idsOf = ({ price }: InvoiceLine): string[] =>
    items.filter((item) => item.price === price).map(({ id }) => id);
  const sharesItem = (a: InvoiceLine, b: InvoiceLine): boolean =>
    idsOf(a).some((id) => idsOf(b).includes(id));
  const unpaired = (lines: InvoiceLine[], others: InvoiceLine[]): InvoiceLine[] =>
    lines.filter((line) => !others.some((other) => sharesItem(line, other)));
  return (
    dropped.find((line) => sharesItem(line, bought)) ??
    unpaired(dropped, added)[unpaired(added, dropped).indexOf(bought)]
  );
}

/**
 * How much of what a change put in has stayed until the subscription last had this item. What was
 * taken off is gone for good: put in again, it is bought anew.
 */
function keptOf(
  bought: InvoiceLine,
  item: TermItem,
  { since }: ReversedInvoice,
  moment: number,
): number {
  const quantityIn = ({ facts }: { facts: SubscriptionFacts }): number =>
    facts.items.find(({ price }) => price === item.price)?.quantity ?? 0;
  let least: number | undefined;
  let kept = bought.quantity;
  for (const step of since) {
    if (step.second > moment) break;
    const quantities = step.evidence.map(quantityIn);
    if (least !== undefined) least = Math.min(least, ...quantities);
    // An update that waits for its payment takes effect later than its invoice was made.
    else if (Math.max(...quantities) >= bought.quantity)
      least = Math.min(bought.quantity, quantityIn(step));
    if (least !== undefined && quantityIn(step) >= item.quantity) kept = least;
  }
  return kept;
}

/** A payment buys a period, or an increase within one. Without the increase, the item is as before. */
function leftOf(
  item: TermItem,
  lines: InvoiceLine[],
  reversed: ReversedInvoice,
  moment: number,
): TermItem | null | undefined {
  const { invoice, items, net } = reversed;
  const billed = net.charged.filter((line) => lines.includes(line) && isInPeriod(line, item));
  if (billed.length === 0) return undefined;
  const bought = billed.find(({ price }) => price === item.price);
  if (!bought) {
    // A period whose whole payment is lost is not saved by a change of plan within it.
    const isWholeInvoice = lines.length === invoice.facts.lines.length;
    const start = items.find(
      ({ price, periodEnd }) => price === item.price && periodEnd === item.through,
    )?.periodStart;
    const isItsPeriod = ({ proration, periodStart, periodEnd }: InvoiceLine): boolean =>
      !proration && periodEnd === item.through && periodStart! <= (start ?? Infinity);
    return isWholeInvoice && billed.some(isItsPeriod) ? null : undefined;
  }

  const was = replacedBy(bought, reversed);
  const kept = bought.proration ? keptOf(bought, item, reversed, moment) : bought.quantity;
  const increase = Math.max(0, kept - (was?.price === item.price ? was.quantity : 0));
  if (bought.proration && increase === 0) return undefined;
  if (!was) {
    const quantity = bought.proration ? item.quantity - increase : 0;
    return quantity > 0 ? { ...item, quantity } : null;
  }
  const through = was.periodEnd ?? item.through;
  if (was.price !== item.price) {
    const { price, product, quantity } = was;
    const lookupKey = items.findLast((had) => had.price === price)?.lookupKey ?? null;
    return { ...item, price: price!, product, lookupKey, quantity, through };
  }
  return {
    ...item,
    through,
    quantity: Math.max(Math.min(item.quantity, was.quantity), item.quantity - increase),
  };
}

export function periodClaims(reversed: ReversedInvoice): ItemClaim[] {
  return reversed.claims.map(({ line, ...claim }) => {
    const lines = reversed.invoice.facts.lines.filter(({ id }) => line === null || id === line);
    return { ...claim, leaves: (item, moment) => leftOf(item, lines, reversed, moment) };
  });
}
