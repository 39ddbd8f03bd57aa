import type { TermItem } from '@ledgerhook/entitlements';
import type { SubscriptionFacts } from '@ledgerhook/stripe';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import type { Step } from '../order/timeline.js';
import { paidAt, periodLines, type Invoice } from './invoices.js';
import { termItem } from './paid-items.js';

export interface FailedDebit {
  invoice: Invoice;
  failedAt: number;
  /** Whether the item's period is one that the invoice billed. */
  billed: (item: TermItem) => boolean;
  periodEnd: number;
}

/** The kind of payment method with which a charge or a payment intent failed. */
export function failedMethodOf({ facts }: MirroredObject): string | null {
  if ('failedMethod' in facts) return facts.failedMethod;
  return 'method' in facts && facts.status === 'failed' ? (facts.method ?? 'unknown') : null;
}

/**
 * When a bank debit fails, Stripe voids the invoice and leaves the subscription active. A merchant
 * who forgives an invoice voids it too, but then no payment failed, or a card did, which shows as
 * past_due.
 */
export function failedDebits(
  steps: Step<SubscriptionFacts>[],
  invoices: Invoice[],
  payments: MirroredObject[],
): FailedDebit[] {
  return invoices.flatMap((invoice) => {
    const { status, invoiced, billingReason, created, voidedAt } = invoice.facts;
    const lines = periodLines(invoice);
    if (status !== 'void' || invoiced || lines.length === 0) return [];

    const failures = payments.filter(
      (payment) => payment.links.invoice === invoice.id && failedMethodOf(payment),
    );
    const failedAt = Math.min(
      invoice.failedAt ?? Infinity,
      ...failures.map((payment) => payment.failedAt ?? payment.asOf),
    );
    const byCard = failures.some((payment) => failedMethodOf(payment) === 'card');
    const wasDunned = steps.some(
      ({ second, facts }) =>
        facts.status !== 'active' &&
        facts.status !== 'trialing' &&
        facts.status !== 'incomplete' &&
        second >= created &&
        second <= (voidedAt ?? invoice.asOf),
    );
    const periodEnd = Math.max(...lines.map((line) => line.periodEnd));
    const wasReissued = invoices.some(
      (other) =>
        paidAt(other) < Infinity && periodLines(other).some((line) => line.periodEnd === periodEnd),
    );
    if (failedAt === Infinity || byCard || wasDunned || wasReissued) return [];

    // An update that waited for its payment and lapsed was never the subscription's.
    const isUpdate = billingReason === 'subscription_update';
    const billed = ({ price, through }: TermItem): boolean =>
      lines.some((line) =>
        isUpdate
          ? line.price === price && line.periodEnd === through
          : line.periodStart < through && through <= line.periodEnd,
      );
    if (isUpdate && !steps.some(({ facts }) => facts.items.map(termItem).some(billed))) return [];
    return [{ invoice, failedAt, billed, periodEnd }];
  });
}
