import { distinct } from '@ledgerhook/platform';
import { is, type MirroredObject } from '../mirror/mirrored-object.js';
import { EVENT_LAG_SECONDS } from '../order/evidence.js';
import type { Reversal } from '../payments/reversals.js';
import { closedAt, fellDue, paidAt, periodLines, wasOverdueAt, type Invoice } from './invoices.js';
import type { State, SubscriptionStep } from './states.js';

/** What became of one invoice over time. Each moment is Infinity until it comes. */
export interface PaymentState {
  id: string;
  /** Missing where only the subscription's `latest_invoice` names it. */
  invoice: Invoice | undefined;
  paidAt: number;
  /** When it was paid or forgiven. */
  settledAt: number;
  isFailedDebit: boolean;
  /** The times in which it was failing (`unpaid`), refunded or disputed. */
  troubles: Reversal[];
  /** A credit note that put the invoice's amount, or part of it, on the customer's balance. */
  creditNote?: MirroredObject<'credit_note'>;
}

export interface InvoiceRecord {
  invoice: Invoice;
  /** Its payments, and their refunds and disputes. */
  related: MirroredObject[];
  reversals: Reversal[];
}

export function isOverdue({ facts }: { facts: { status: string } }): boolean {
  return facts.status === 'past_due' || facts.status === 'unpaid';
}

/** The kind of payment method with which a charge or a payment intent failed. */
export function failedMethodOf({ facts }: MirroredObject): string | null {
  if ('failedMethod' in facts) return facts.failedMethod;
  return 'method' in facts && facts.status === 'failed' ? (facts.method ?? 'unknown') : null;
}

/** When the invoice itself first shows that it was not paid in time, whatever its subscription says. */
function shownFailureOf(invoice: Invoice): number {
  const { facts, failedAt, asOf } = invoice;
  if (failedAt !== null) return Math.max(failedAt, facts.dueAt ?? 0);
  // A fetch shows no failure, only what follows one: a retry, a write-off or a passed due date.
  // One attempt with no retry planned may be a debit that is under way.
  const attemptsMin = facts.status === 'open' && facts.nextAttemptAt === null ? 2 : 1;
  const hasFailed =
    (facts.status === 'open' || facts.status === 'uncollectible') &&
    (facts.attemptCount >= attemptsMin || (facts.dueAt ?? Infinity) <= asOf);
  return hasFailed ? fellDue(invoice) : Infinity;
}

export function hasFailedOrIsVoid(invoice: Invoice): boolean {
  return invoice.facts.status === 'void' || shownFailureOf(invoice) < Infinity;
}

/** The first moment at which the subscription was overdue while this invoice was. */
function dunnedAt(invoice: Invoice, steps: SubscriptionStep[]): number {
  const due = fellDue(invoice);
  const step = steps.find(
    (one, index) => isOverdue(one) && due < (steps[index + 1]?.second ?? Infinity),
  );
  const moment = Math.max(due, step?.second ?? Infinity);
  return wasOverdueAt(invoice, moment) ? moment : Infinity;
}

/**
 * When Stripe showed that a failing invoice was settled, where we missed the invoice's own event: it
 * called the subscription active again, with this as its latest invoice.
 */
function recoveredAt(invoice: Invoice, steps: SubscriptionStep[]): number {
  const { id, facts, asOf } = invoice;
  if (facts.status !== 'open' && facts.status !== 'draft') return Infinity;
  // Being active proves nothing by itself while an invoice is not yet due, or its debit is under way.
  const wasDeclined = !facts.invoiced && shownFailureOf(invoice) < Infinity;
  const step = steps.find(({ facts: { status, latestInvoice }, second }, index) => {
    if (status !== 'active' || latestInvoice !== id || second < asOf) return false;
    const before = steps[index - 1];
    const wasWaiting = !!before && (isOverdue(before) || before.facts.status === 'incomplete');
    return wasWaiting || (wasDeclined && second > asOf + EVENT_LAG_SECONDS);
  });
  return step?.second ?? Infinity;
}

/**
 * Whether only the failed payment can tell a failed debit from a forgiven invoice, and we lack it.
 * From 2025-03-31.basil on, no event ties a failed payment to its invoice.
 */
export function lacksFailedPayment(
  { facts, links, failedAt }: Invoice,
  related: MirroredObject[],
  subscription: MirroredObject | undefined,
): boolean {
  if (facts.status !== 'void' || facts.invoiced || failedAt === null) return false;
  if (!links.subscription || subscription?.facts.status.startsWith('incomplete')) return false;
  return !links.paymentsListed && !related.some(failedMethodOf);
}

/** The latest second of its last failure. A charge fails once, so a later fetch does not move that. */
function lastFailedBy({ type, failedAt, asOf }: MirroredObject): number {
  return type === 'charge' ? (failedAt ?? asOf) : asOf;
}

/**
 * When a bank debit fails, Stripe voids the invoice at once and leaves the subscription active. A
 * merchant who forgives an invoice voids it too, but then no payment failed, or a card did. Where
 * we have not seen the payment, a card shows as a subscription that is past_due or incomplete.
 */
function debitFailureOf({ invoice, related }: InvoiceRecord, states: State[]): number {
  if (invoice.facts.status !== 'void' || invoice.facts.invoiced) return Infinity;
  const failures = related.filter(failedMethodOf);
  if (invoice.failedAt === null && failures.length === 0) return Infinity;
  // The last attempt decides. A payment intent tells of its last, and each charge of its own.
  const attempt =
    failures.find(is('payment_intent')) ??
    failures
      .filter(is('charge'))
      .sort((a, b) => (b.facts.created ?? 0) - (a.facts.created ?? 0))[0];
  if (attempt && failedMethodOf(attempt) === 'card') return Infinity;

  const voidedAt = closedAt(invoice);
  // A fetch may show the failure long after it happened, but the invoice was not voided before it.
  const failedAt = Math.min(
    voidedAt,
    invoice.failedAt ?? Infinity,
    ...failures.map((payment) => payment.failedAt ?? payment.asOf),
  );
  const last = states.findLastIndex(({ step }) => step.second <= voidedAt + EVENT_LAG_SECONDS);
  const first = states.findLastIndex(({ step }) => step.second < failedAt);
  if (states[last]?.facts.status.startsWith('incomplete')) return Infinity;
  const isKnownDebit = attempt && voidedAt <= lastFailedBy(attempt) + EVENT_LAG_SECONDS;
  const wasDunned = states.slice(Math.max(0, first), last + 1).some(isOverdue);
  return isKnownDebit || !wasDunned ? failedAt : Infinity;
}

/**
 * Forgiving the one invoice that is owed makes its subscription active. If it stays overdue, Stripe
 * voided the invoice itself, after a debit that we have not seen.
 */
function forgivenOrPaidAt(
  invoice: Invoice,
  records: InvoiceRecord[],
  steps: SubscriptionStep[],
): number {
  const closed = closedAt(invoice);
  if (invoice.facts.status !== 'void' || invoice.failedAt === null) return closed;
  const after = steps.findLast(({ second }) => second <= closed + EVENT_LAG_SECONDS);
  const staysOverdue =
    after &&
    isOverdue(after) &&
    after.facts.latestInvoice === invoice.id &&
    !records.some((other) => wasOverdueAt(other.invoice, closed));
  if (!staysOverdue) return closed;
  const later = steps.filter(({ second }) => second > closed);
  const active = later.find(({ facts }) => facts.status === 'active');
  // Paying a newer invoice makes the subscription active too, but does not pay this one.
  const isByNewer =
    active?.facts.latestInvoice !== invoice.id &&
    later.some((step) => isOverdue(step) && step.second < (active?.second ?? Infinity));
  return !active || (isByNewer && !wasReissued(invoice, records)) ? Infinity : active.second;
}

/** Another invoice billed the same period again, and was paid. */
function wasReissued(invoice: Invoice, records: InvoiceRecord[]): boolean {
  const lines = periodLines(invoice);
  const periodEnd = Math.max(...lines.map((line) => line.periodEnd));
  return records
    .filter((other) => paidAt(other.invoice) < Infinity)
    .flatMap((other) => periodLines(other.invoice))
    .some(
      (paid) =>
        paid.periodEnd === periodEnd &&
        lines.some(
          (line) =>
            line.periodEnd === periodEnd &&
            (paid.price === line.price || paid.periodStart === line.periodStart),
        ),
    );
}

function failing(from: number, until: number): Reversal[] {
  return from < until ? [{ kind: 'unpaid', from, until, line: null }] : [];
}

/** By invoice id, for the invoices that we have and those that an overdue subscription names. */
export function paymentStates(
  records: InvoiceRecord[],
  steps: SubscriptionStep[],
  states: State[],
): Map<string, PaymentState> {
  const payments = new Map<string, PaymentState>();
  for (const record of records) {
    const { invoice, reversals } = record;
    const debitFailedAt = debitFailureOf(record, states);
    const isFailedDebit = debitFailedAt < Infinity && !wasReissued(invoice, records);
    const recovered = recoveredAt(invoice, steps);
    const settledAt = isFailedDebit
      ? Infinity
      : Math.min(forgivenOrPaidAt(invoice, records, steps), recovered);
    const [shown, dunned] = [shownFailureOf(invoice), dunnedAt(invoice, steps)];
    // The failure and the fall into past_due are one moment, though their stamps may differ.
    const failedAt = shown < dunned - EVENT_LAG_SECONDS ? shown : dunned;
    payments.set(invoice.id, {
      id: invoice.id,
      invoice,
      paidAt: Math.min(paidAt(invoice), recovered),
      settledAt,
      isFailedDebit,
      troubles: [...failing(Math.min(failedAt, debitFailedAt), settledAt), ...reversals],
      creditNote: record.related
        .filter(is('credit_note'))
        .find(
          ({ links, facts }) =>
            links.invoice === invoice.id && links.balanceCredit && facts.status === 'issued',
        ),
    });
  }
  for (const id of distinct(steps.filter(isOverdue).map(({ facts }) => facts.latestInvoice))) {
    if (payments.has(id)) continue;
    const from = steps.find((step) => isOverdue(step) && step.facts.latestInvoice === id)!.second;
    const until =
      steps.find(({ facts, second }) => second > from && facts.status === 'active')?.second ??
      Infinity;
    const unseen = { id, invoice: undefined, paidAt: until, settledAt: until };
    payments.set(id, { ...unseen, isFailedDebit: false, troubles: failing(from, until) });
  }
  return payments;
}
