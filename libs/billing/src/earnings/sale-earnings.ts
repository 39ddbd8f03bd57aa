import type { Earning } from '@ledgerhook/credits';
import type { PhaseItem } from '@ledgerhook/entitlements';
import { groupBy, sumOf } from '@ledgerhook/platform';
import { paidAt, type Invoice } from '../coverage/invoices.js';
import type { FetchReason } from '../fetches/fetch-requests.js';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import type { Reversal, Sale } from '../payments/reversals.js';
import type { SaleContext } from '../purchases/sale-outcome.js';
import { lacksLookupKey, soldItem, type PricedLine } from '../purchases/sold-items.js';
import {
  billedPeriod,
  directionOf,
  isTrial,
  isUsage,
  isDirectionSettled,
  wholePeriodStart,
} from './billed-periods.js';
import { refundedShare } from './refunded-share.js';

export interface SaleEarnings {
  earnings: Earning[];
  /** Its credits have all been offered by now. */
  credited: boolean;
}

/** What has become of the payment for one line. `paid` is when it was paid, or Infinity. */
function paymentOf(
  sale: Sale,
  line: string,
  paid: number,
  reversals: Reversal[],
  context: SaleContext,
): Pick<Earning, 'paidAt' | 'isNew' | 'reversals' | 'refundedShare'> {
  if (paid === Infinity)
    return { paidAt: 0, isNew: false, reversals: ['unpaid'], refundedShare: 0 };
  const inForce = reversals.filter(
    (reversal) => reversal.until === Infinity && (reversal.line ?? line) === line,
  );
  return {
    paidAt: paid,
    isNew: !sale.credited && paid >= context.historyBefore,
    reversals: inForce.map(({ kind }) => kind),
    refundedShare: refundedShare(sale, line, context),
  };
}

function pricedOf({ through: _through, line: _line, ...item }: PhaseItem): Earning['item'] {
  return item;
}

/** `paid` is when it was paid, or Infinity. */
export function checkoutEarnings(
  checkout: MirroredObject<'checkout.session'>,
  items: PhaseItem[],
  paid: number,
  reversals: Reversal[],
  context: SaleContext,
): SaleEarnings {
  const { id, links } = checkout;
  const credited = checkout.credited || paid < Infinity;
  const earnings = (credited ? items : []).map((item) => ({
    key: `${id}:${item.line}`,
    sourceId: id,
    payer: links.customer ?? id,
    item: pricedOf(item),
    period: null,
    endedAt: null,
    ...paymentOf(checkout, item.line!, paid, reversals, context),
  }));
  return { earnings, credited };
}

/** The lines that can earn credits or give time back. Trials and usage cannot. */
function earningLines(invoice: Invoice, { subscription }: SaleContext): PricedLine[] {
  const priced = invoice.facts.lines.filter(
    (line): line is PricedLine => line.price !== null && line.quantity > 0,
  );
  return priced.filter((line) =>
    line.recurring
      ? (line.otherSubscription ?? invoice.links.subscription) !== undefined &&
        (line.amount >= 0 || line.proration) &&
        !isTrial(line, invoice, subscription) &&
        !isUsage(line, invoice, subscription)
      : line.amount >= 0,
  );
}

/** Only the subscription shows a price's interval and lookup key, and whether a line of 0 is a trial. */
function awaitsSubscription(line: PricedLine, invoice: Invoice, context: SaleContext): boolean {
  const { subscription } = context;
  if (!line.recurring || directionOf(line) === 'credit') return false;
  if (wholePeriodStart(line, invoice, subscription) === null) return true;
  if (line.amount !== 0 && !lacksLookupKey(line, invoice, context)) return false;
  // A proration starts within its period.
  return !subscription?.facts.items.some(
    ({ periodStart, periodEnd }) =>
      periodStart >= (line.periodStart ?? 0) ||
      (line.proration && periodEnd >= (line.periodEnd ?? 0)),
  );
}

/** The subscription has left this price without our seeing it, so only the price can show its interval. */
function needsInterval(line: PricedLine, invoice: Invoice, context: SaleContext): boolean {
  const { subscription, historyBefore } = context;
  return (
    !invoice.links.recurrences &&
    paidAt(invoice) >= historyBefore &&
    (subscription?.asOf ?? -Infinity) >= (line.periodStart ?? 0) &&
    wholePeriodStart(line, invoice, subscription) === null
  );
}

/** One change may be billed in several lines, as the tiers of a price are. They share a key. */
function keyOf(line: PricedLine, { id, facts }: Invoice): string {
  if (!line.recurring) return `${id}:${line.id}`;
  if (!line.proration) return `${id}:${line.price}:${line.periodStart}`;
  // Several changes in one second charge for a price and credit it again, and each line stands alone.
  const alike = facts.lines.filter(
    ({ price, periodStart, proration }) =>
      proration && price === line.price && periodStart === line.periodStart,
  );
  return `${id}:${alike.every(({ amount }) => amount > 0) ? alike[0]!.id : line.id}`;
}

/** `fetchReasons` say why the invoice's prices must be fetched before a line can earn. */
export function invoiceEarnings(
  invoice: Invoice,
  reversals: Reversal[],
  context: SaleContext,
): SaleEarnings & { fetchReasons: FetchReason[] } {
  const { id, facts, links } = invoice;
  const { subscription, policy, canFetch } = context;
  const isPaid = facts.status === 'paid';
  if (!isPaid && !invoice.credited) return { earnings: [], credited: false, fetchReasons: [] };

  const lines = earningLines(invoice, context);
  const waiting = lines.filter(
    (line) => !invoice.credited && awaitsSubscription(line, invoice, context),
  );
  const unkeyed = lines.filter(
    (line) =>
      canFetch &&
      !invoice.credited &&
      policy.credits.size > 0 &&
      directionOf(line) !== 'credit' &&
      !waiting.includes(line) &&
      lacksLookupKey(line, invoice, context),
  );
  const ready = lines.filter((line) => !waiting.includes(line) && !unkeyed.includes(line));
  const earnings = [...groupBy(ready, (line) => keyOf(line, invoice))].map(
    ([key, parts]): Earning => {
      const line = { ...parts[0]!, quantity: sumOf(parts, (part) => part.quantity) };
      return {
        key,
        sourceId: line.recurring ? (line.otherSubscription ?? links.subscription!) : id,
        payer: links.customer ?? id,
        item: pricedOf(soldItem(line, invoice, context, 0)),
        period: line.recurring ? billedPeriod(line, invoice, context) : null,
        endedAt: (line.recurring && !line.otherSubscription && subscription?.facts.endedAt) || null,
        ...paymentOf(invoice, line.id, isPaid ? paidAt(invoice) : Infinity, reversals, context),
      };
    },
  );

  // Under a policy without credits, only a price that no plan names can still come to earn any.
  const mayEarn = (line: PricedLine): boolean =>
    policy.credits.size > 0 ||
    !policy.document ||
    !policy.planFor(soldItem(line, invoice, context, 0));
  const isComplete =
    !facts.truncated &&
    unkeyed.length === 0 &&
    !waiting.some(mayEarn) &&
    ready.every((line) => isDirectionSettled(line, context.subscriptionSteps) || !mayEarn(line));
  const fetchReasons: FetchReason[] = unkeyed.length > 0 ? ['lookup_keys'] : [];
  if (policy.credits.size > 0 && waiting.some((line) => needsInterval(line, invoice, context)))
    fetchReasons.push('price_interval');
  return { earnings, credited: invoice.credited || isComplete, fetchReasons };
}
