import type { SubscriptionFacts } from '@ledgerhook/stripe';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import type { Step } from '../order/timeline.js';
import { paidAt, periodLines, type Invoice } from './invoices.js';

export interface FailedDebit {
  invoice: Invoice;
  failedAt: number;
  periodEnd: number;
}

const COLLECTING = new Set(['active', 'trialing', 'incomplete']);

/** The kind of payment method with which a charge or a payment intent failed. */
export function failedMethodOf({ facts }: MirroredObject): string | null {
  if ('failedMethod' in facts) return facts.failedMethod;
  return 'method' in facts && facts.status === 'failed' ? (facts.method ?? 'unknown') : null;
}

/** States that did not outlast their second count too: a failure can be forgiven in that time. */
function wasDunned(steps: Step<SubscriptionFacts>[], from: number, through: number): boolean {
  const states = [
    steps.findLast(({ second }) => second < from),
    ...steps
      .filter(({ second }) => from <= second && second <= through)
      .flatMap(({ evidence }) => evidence),
  ];
  return states.some((state) => state && !COLLECTING.has(state.facts.status));
}

/**
 * When a bank debit fails, Stripe voids the invoice and leaves the subscription active. A merchant
 * who forgives an invoice voids it too, but then no payment failed, or a card did, which shows as
 * past_due.
 */
export function failedDebits(
  steps: Step<SubscriptionFacts>[],
  invoices: Invoice[],
  paymentsOf: (invoice: Invoice) => MirroredObject[],
): FailedDebit[] {
  return invoices.flatMap((invoice) => {
    const { status, invoiced, billingReason, voidedAt } = invoice.facts;
    const lines = periodLines(invoice);
    if (status !== 'void' || invoiced || lines.length === 0) return [];

    const failures = paymentsOf(invoice).filter(failedMethodOf);
    if (invoice.failedAt === null && failures.length === 0) return [];
    const closedAt = voidedAt ?? invoice.asOf;
    // A read may show the failure long after it, but the invoice was not voided before it.
    const failedAt = Math.min(
      closedAt,
      invoice.failedAt ?? Infinity,
      ...failures.map((payment) => payment.failedAt ?? payment.asOf),
    );
    const byCard = failures.some((payment) => failedMethodOf(payment) === 'card');
    const periodEnd = Math.max(...lines.map((line) => line.periodEnd));
    const wasReissued = invoices
      .filter((other) => paidAt(other) < Infinity)
      .flatMap(periodLines)
      .some((paid) =>
        lines.some(
          (line) =>
            line.periodEnd === periodEnd &&
            paid.periodEnd === periodEnd &&
            (paid.price === line.price || paid.periodStart === line.periodStart),
        ),
      );
    if (byCard || wasReissued || wasDunned(steps, failedAt, closedAt)) return [];

    // An update that waited for its payment and lapsed was never the subscription's.
    const tookEffect = steps.some(({ evidence }) =>
      evidence.some(({ facts }) =>
        facts.items.some((item) =>
          lines.some((line) => line.price === item.price && line.periodEnd === item.periodEnd),
        ),
      ),
    );
    if (billingReason === 'subscription_update' && !tookEffect) return [];
    return [{ invoice, failedAt, periodEnd }];
  });
}
