import { EVENT_LAG_SECONDS } from '../order/evidence.js';
import { fellDue, paidAt, wasOverdueAt, type Invoice } from './invoices.js';
import { isOverdue, type PaymentState } from './payment-states.js';
import { seenBy, type SubscriptionStep } from './states.js';

// Throughout this file, `invoices` are in order of creation.

type Payments = ReadonlyMap<string, PaymentState>;

/** The grace period of a past_due subscription. Further failures do not start another. */
export interface Grace {
  from: number;
  /** The invoice whose failure began it, if we have seen it. */
  invoice: Invoice | undefined;
}

/**
 * Whether an event of this second shows the fall into past_due. An update without any
 * `previous_attributes` counts as one if we knew the subscription in another status.
 */
function showsFall({ evidence }: SubscriptionStep, statusBefore: string | undefined): boolean {
  return evidence.some(({ facts, previous, kind, read }) => {
    if (read || facts.status !== 'past_due') return false;
    if (kind.endsWith('.created')) return true;
    const was = previous ? previous.status : statusBefore;
    return was !== undefined && was !== 'past_due' && was !== 'unpaid';
  });
}

/**
 * Stripe voids an invoice whose bank debit fails. If that debit was a retry, the invoice had already
 * made its subscription past_due, so it counts as overdue even after it is void.
 */
function wasDunnedAt(invoice: Invoice, moment: number, payments: Payments): boolean {
  const isRetriedDebit = payments.get(invoice.id)!.isFailedDebit && invoice.facts.attemptCount > 1;
  return isRetriedDebit ? fellDue(invoice) <= moment : wasOverdueAt(invoice, moment);
}

/** The grace at a past_due step. `running` is the grace of the past_due steps just before it. */
export function graceAt(
  step: SubscriptionStep,
  before: SubscriptionStep | undefined,
  running: Grace | null,
  invoices: Invoice[],
  payments: Payments,
): Grace {
  const falls = showsFall(step, before?.facts.status);
  const wasOverdue = !!before && isOverdue(before);
  if (running && wasOverdue && !falls) return running;
  const moment = seenBy(step);
  const lastPaid = invoices.findLastIndex((invoice) => paidAt(invoice) <= moment);
  const overdue = invoices.filter((invoice) => wasDunnedAt(invoice, moment, payments));
  const sinceLastPaid = overdue.filter((invoice) => invoices.indexOf(invoice) > lastPaid);
  const latest = invoices.find(({ id }) => id === step.facts.latestInvoice);
  const invoice = sinceLastPaid[0] ?? overdue.at(-1) ?? latest;
  if (falls) return { from: step.second, invoice };

  // An invoice from before the last paid one is to blame only if we are not missing a newer one.
  const suspects = sinceLastPaid.length > 0 || !latest ? sinceLastPaid : overdue.slice(-1);
  // One that fell due before we last saw the subscription in good standing did not cause the fall.
  const goodAt = before && !wasOverdue ? before.second - EVENT_LAG_SECONDS : -Infinity;
  const cause = suspects.find((suspect) => fellDue(suspect) >= goodAt) ?? suspects[0];
  const periodStart = Math.max(...step.facts.items.map((item) => item.periodStart));
  return { from: cause ? fellDue(cause) : Math.min(periodStart, step.second), invoice };
}

/** Once its invoice is settled, a later failure starts a new grace, with no change of status to show it. */
export function graceBy(
  moment: number,
  grace: Grace,
  invoices: Invoice[],
  payments: Payments,
): Grace {
  const { invoice } = grace;
  const settledAt = invoice ? payments.get(invoice.id)!.settledAt : Infinity;
  if (!invoice || settledAt > moment) return grace;
  const startOf = (later: Invoice): number => Math.max(settledAt, fellDue(later));
  const failed = invoices
    .slice(invoices.indexOf(invoice) + 1)
    .find((later) => wasOverdueAt(later, startOf(later)));
  return failed && startOf(failed) <= moment
    ? graceBy(moment, { from: fellDue(failed), invoice: failed }, invoices, payments)
    : grace;
}
