import type { Term } from '@ledgerhook/entitlements';
import { DAY_SECONDS, MINUTE_SECONDS } from '@ledgerhook/platform';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import { itemsBilledBy, paidAt, periodLines, type Invoice } from './invoices.js';

// The next snapshot to arrive may still say `incomplete`. Access that was given on the invoice's
// word would then be taken away for a moment, so the snapshots get a head start.
const HEAD_START_SECONDS = 5 * MINUTE_SECONDS;
const BANK_DEBIT_SECONDS = 14 * DAY_SECONDS;

/** After this, a completed checkout that has given nothing is no longer taken to be under way. */
export function processingUntil({ facts, asOf }: MirroredObject<'checkout.session'>): number {
  return asOf + (facts.paymentStatus === 'unpaid' ? BANK_DEBIT_SECONDS : DAY_SECONDS);
}

function processing(startsAt: number, stopsAt: number): Term {
  return { startsAt, estimated: false, standing: 'processing', items: [], stopsAt };
}

/**
 * The terms of a subscription that only its checkout and invoices have shown so far. Whoever has
 * paid for a period gets it; the first snapshot of the subscription replaces all of this.
 */
export function unseenSubscriptionTerms(
  invoices: Invoice[],
  checkouts: MirroredObject<'checkout.session'>[],
): Term[] {
  const terms = checkouts
    .filter(({ facts }) => facts.status === 'complete')
    .map((checkout) => processing(checkout.asOf, checkout.failedAt ?? processingUntil(checkout)));
  for (const invoice of invoices) {
    const items = itemsBilledBy(invoice);
    if (paidAt(invoice) === Infinity || items.length === 0) continue;
    const lines = periodLines(invoice);
    const isFirst = invoice.facts.billingReason === 'subscription_create';
    const isTrial = isFirst && lines.every((line) => line.amount === 0);
    let startsAt = Math.max(...lines.map((line) => line.periodStart));
    if (isFirst && !isTrial) {
      terms.push(processing(startsAt, paidAt(invoice) + HEAD_START_SECONDS));
      startsAt = paidAt(invoice) + HEAD_START_SECONDS;
    }
    terms.push({
      startsAt,
      estimated: false,
      standing: isTrial ? 'trial' : 'subscribed',
      items,
      stopsAt: null,
      provisional: true,
    });
  }
  return terms;
}
