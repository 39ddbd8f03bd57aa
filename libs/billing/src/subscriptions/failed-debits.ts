import type { SubscriptionFacts, SubscriptionItem } from '@ledgerhook/stripe';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import type { Step } from '../order/timeline.js';
import type { Claim } from '../payments/claims.js';
import { changeLines, paidAt, periodLines, type Invoice } from './invoices.js';

export interface FailedDebit {
  invoice: Invoice;
  failedAt: number;
  periodEnd: number;
  /** False where it was paid otherwise, or no event has yet shown what it was for. */
  isOwed: boolean;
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

function isPeriodOwed(
  invoice: Invoice,
  steps: Step<SubscriptionFacts>[],
  invoices: Invoice[],
): boolean {
  const lines = periodLines(invoice);
  const periodEnd = Math.max(...lines.map((line) => line.periodEnd));
  const wasReissued = invoices
    .filter((other) => paidAt(other) < Infinity)
    .flatMap(periodLines)
    .some((other) =>
      lines.some(
        (line) =>
          line.periodEnd === periodEnd &&
          other.periodEnd === periodEnd &&
          (other.price === line.price || other.periodStart === line.periodStart),
      ),
    );
  // An update that waited for its payment and lapsed was never the subscription's.
  const tookEffect = steps.some(({ evidence }) =>
    evidence.some(({ facts }) =>
      facts.items.some((item) =>
        lines.some((line) => line.price === item.price && line.periodEnd === item.periodEnd),
      ),
    ),
  );
  return !wasReissued && (tookEffect || invoice.facts.billingReason !== 'subscription_update');
}

/** While an update waits for its payment, its invoice is the latest and the items are as before. */
function isChangeOwed(invoice: Invoice, steps: Step<SubscriptionFacts>[]): boolean {
  const isBilled = ({ facts }: { facts: SubscriptionFacts }): boolean =>
    facts.latestInvoice === invoice.id;
  const isCharged = ({ price, quantity }: SubscriptionItem): boolean =>
    changeLines(invoice).some((line) => line.price === price && line.quantity === quantity);
  const first = steps.find(({ evidence }) => evidence.some(isBilled));
  return !!first?.evidence.some((state) => isBilled(state) && state.facts.items.some(isCharged));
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
    const { status, invoiced, voidedAt } = invoice.facts;
    if (status !== 'void' || invoiced) return [];
    const isForPeriod = periodLines(invoice).length > 0;
    const lines = isForPeriod ? periodLines(invoice) : changeLines(invoice);
    if (lines.length === 0) return [];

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
    if (byCard || wasDunned(steps, failedAt, closedAt)) return [];

    const isOwed = isForPeriod
      ? isPeriodOwed(invoice, steps, invoices)
      : isChangeOwed(invoice, steps);
    const periodEnd = Math.max(...lines.map((line) => line.periodEnd));
    return { invoice, failedAt, periodEnd, isOwed };
  });
}

/** What the debit was to buy within a period ends after a grace, as though its payment had come back. */
export function claimsOnChanges({ invoice, failedAt }: FailedDebit): Claim[] {
  return changeLines(invoice)
    .filter(({ periodEnd }) => periodEnd > failedAt)
    .map(({ id }) => ({
      kind: 'unpaid',
      from: failedAt,
      until: Infinity,
      line: id,
      hasGrace: true,
    }));
}
