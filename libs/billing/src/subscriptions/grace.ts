import type { SubscriptionFacts } from '@ledgerhook/stripe';
import type { Step } from '../order/timeline.js';
import { fellDue, paidAt, wasOverdueAt, type Invoice } from './invoices.js';

export interface Grace {
  from: number;
  /** The one whose failure began it, if we have seen it. */
  invoice: Invoice | undefined;
}

/**
 * Whether an event of this second shows the fall into past_due. An update with no
 * `previous_attributes` at all is taken to, where we knew the subscription in another status.
 */
export function showsFall(
  { evidence }: Step<SubscriptionFacts>,
  statusBefore: string | undefined,
): boolean {
  return evidence.some(({ facts, previous, kind, read }) => {
    if (read || facts.status !== 'past_due') return false;
    if (kind.endsWith('.created')) return true;
    const was = previous ? previous.status : statusBefore;
    return was !== undefined && was !== 'past_due' && was !== 'unpaid';
  });
}

/** `invoices` are in order of creation, here and below. */
function oldestOverdue(invoices: Invoice[], moment: number): Invoice | undefined {
  const lastPaid = invoices.findLastIndex((invoice) => paidAt(invoice) <= moment);
  return invoices.slice(lastPaid + 1).find((invoice) => wasOverdueAt(invoice, moment));
}

/** The grace that runs at a past_due step. `running` is that of an unbroken run of such steps. */
export function graceAt(
  step: Step<SubscriptionFacts>,
  statusBefore: string | undefined,
  running: Grace | null,
  invoices: Invoice[],
): Grace {
  const falls = showsFall(step, statusBefore);
  if (running && !falls) return running;
  const oldest = oldestOverdue(invoices, step.second);
  const invoice =
    oldest ??
    invoices.findLast((older) => wasOverdueAt(older, step.second)) ??
    invoices.find(({ id }) => id === step.facts.latestInvoice);
  if (falls) return { from: step.second, invoice };
  const periodStart = Math.max(...step.facts.items.map((item) => item.periodStart));
  return { from: oldest ? fellDue(oldest) : Math.min(periodStart, step.second), invoice };
}

/** Once its invoice is paid, a later failure starts a new grace, with no change of status to show it. */
export function nextGrace(
  { invoice }: Grace,
  invoices: Invoice[],
): { startsAt: number; grace: Grace } | null {
  if (!invoice || paidAt(invoice) === Infinity) return null;
  const startOf = (later: Invoice): number => Math.max(paidAt(invoice), fellDue(later));
  const failed = invoices
    .slice(invoices.indexOf(invoice) + 1)
    .find((later) => wasOverdueAt(later, startOf(later)));
  return failed
    ? { startsAt: startOf(failed), grace: { from: fellDue(failed), invoice: failed } }
    : null;
}
