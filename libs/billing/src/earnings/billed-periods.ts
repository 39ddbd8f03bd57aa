import { addIntervals, type BilledPeriod } from '@ledgerhook/credits';
import type { Interval } from '@ledgerhook/entitlements';
import { HOUR_SECONDS, sumOf } from '@ledgerhook/platform';
import type { InvoiceLine, Recurrence } from '@ledgerhook/stripe';
import type { Invoice } from '../coverage/invoices.js';
import { seenBy, type SubscriptionStep } from '../coverage/states.js';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import { EVENT_LAG_SECONDS } from '../order/evidence.js';
import type { SaleContext } from '../purchases/sale-outcome.js';
import type { PricedLine } from '../purchases/sold-items.js';

type Subscription = MirroredObject<'subscription'> | undefined;

const INTERVALS = new Set(['day', 'week', 'month', 'year']);

function recurrenceOf(
  price: string,
  invoice: Invoice,
  subscription: Subscription,
): Recurrence | undefined {
  return subscription?.links.recurrences?.[price] ?? invoice.links.recurrences?.[price];
}

/** A trial is billed at nothing, and is no paid period. A free price's periods are. */
export function isTrial(
  { amount, periodStart }: PricedLine,
  { facts }: Invoice,
  subscription: Subscription,
): boolean {
  const trialEnd = subscription?.facts.trialEnd ?? null;
  if (amount !== 0 || trialEnd === null) return false;
  // A trial that was ended in its first second has no length left to show.
  const isFirst = facts.billingReason === 'subscription_create';
  return (periodStart ?? 0) < trialEnd || (isFirst && periodStart === trialEnd);
}

/** Usage is billed after its time, which shows even before the subscription has told us of the price. */
export function isUsage(line: PricedLine, invoice: Invoice, subscription: Subscription): boolean {
  const { facts } = invoice;
  const { price, proration, periodStart, periodEnd } = line;
  const recurrence = recurrenceOf(price, invoice, subscription);
  if (recurrence?.metered) return true;
  if (proration || periodStart === null || periodEnd === null) return false;
  // A threshold invoice bills a period only where it starts a new one.
  if (facts.billingReason === 'subscription_threshold')
    return !recurrence || periodStart < facts.created - HOUR_SECONDS;
  return !recurrence && periodStart < periodEnd && periodEnd <= facts.created;
}

export function directionOf({
  amount,
  proration,
  isCredit,
}: InvoiceLine): BilledPeriod['direction'] {
  if (amount < 0 || isCredit) return 'credit';
  return amount === 0 && proration ? 'unknown' : 'charge';
}

/** Whether only the subscription's past states can tell if one of the lines charges or credits. */
export function hasUnknownDirection(object: MirroredObject): boolean {
  return (
    object.type === 'invoice' && object.facts.lines.some((line) => directionOf(line) === 'unknown')
  );
}

/** The subscription's states just after the change that a line bills. Empty until we see one. */
function stepsAfter({ periodStart }: PricedLine, steps: SubscriptionStep[]): SubscriptionStep[] {
  const start = periodStart ?? 0;
  return steps
    .filter((step) => seenBy(step) >= start)
    .filter(({ second }, index) => index === 0 || second <= start + EVENT_LAG_SECONDS);
}

/**
 * A proration of 0 may charge or credit, and the subscription's state just after it tells which. Until
 * that state arrives, a later one stands in, so the invoice must be looked at again.
 */
export function isDirectionSettled(line: PricedLine, steps: SubscriptionStep[]): boolean {
  const latest = (line.periodStart ?? 0) + EVENT_LAG_SECONDS;
  return (
    directionOf(line) !== 'unknown' ||
    stepsAfter(line, steps).some(({ second }) => second <= latest)
  );
}

/** Null while the price's interval is unknown. A credit needs none: it is a share of what was given. */
export function wholePeriodStart(
  line: PricedLine,
  invoice: Invoice,
  subscription: Subscription,
): number | null {
  const { price, proration, periodStart, periodEnd } = line;
  if (!proration || directionOf(line) === 'credit' || periodEnd === null) return periodStart ?? 0;
  const recurrence = recurrenceOf(price, invoice, subscription);
  if (!recurrence || !INTERVALS.has(recurrence.interval)) {
    // Where a subscription shows the price without an interval that we know, its period's length stands in.
    const item = subscription?.facts.items.find((one) => one.price === price);
    return item ? periodEnd - (item.periodEnd - item.periodStart) : null;
  }
  return addIntervals(periodEnd, recurrence.interval as Interval, -recurrence.intervalCount);
}

export function billedPeriod(
  line: PricedLine,
  invoice: Invoice,
  { subscription, subscriptionSteps }: SaleContext,
): BilledPeriod {
  const { id, facts } = invoice;
  const start = line.periodStart ?? 0;
  // A coupon leaves the lines their amounts, and takes the total to 0.
  const isWaived = facts.total === 0 && sumOf(facts.lines, ({ amount }) => amount) > 0;
  return {
    invoice: id,
    direction: directionOf(line),
    start,
    end: line.periodEnd ?? start,
    wholeStart: wholePeriodStart(line, invoice, subscription) ?? start,
    isProration: line.proration,
    isFree: line.amount === 0 || isWaived,
    isHeld:
      directionOf(line) === 'unknown' &&
      stepsAfter(line, subscriptionSteps).some(({ facts: { items } }) =>
        items.some(({ price, quantity }) => price === line.price && quantity === line.quantity),
      ),
  };
}
