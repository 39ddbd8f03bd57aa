import type { Alert, AlertChanges } from '@ledgerhook/alerts';
import { sumOf } from '@ledgerhook/platform';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import type { ItemChange } from './changes.js';
import { itemLines, paidAt, type Invoice } from './invoices.js';
import type { PaymentState } from './payment-states.js';

function wasPaidTooLate(invoice: Invoice, { facts }: MirroredObject<'subscription'>): boolean {
  const endedAt = facts.status === 'canceled' ? (facts.endedAt ?? Infinity) : Infinity;
  return (
    paidAt(invoice) < Infinity &&
    paidAt(invoice) > endedAt &&
    // A final invoice for usage is made as the subscription ends, and is meant to be paid after it.
    invoice.facts.created < endedAt &&
    invoice.facts.amountPaid !== 0
  );
}

/** A failed debit matters only if its invoice bills a change that took effect, or metered usage. */
function isOwedDebit({ id, invoice, isFailedDebit }: PaymentState, changes: ItemChange[]): boolean {
  return (
    isFailedDebit &&
    changes.some(
      ({ invoiceId, item }) =>
        invoiceId === id ||
        (item.metered && invoice!.facts.lines.some(({ price }) => price === item.price)),
    )
  );
}

/** A later invoice that, on balance, credits the customer for time which this one billed. */
function creditFor(invoice: Invoice, later: PaymentState[]): Invoice | undefined {
  const charges = itemLines(invoice).filter(({ amount }) => amount > 0);
  return later.find((other) => {
    const prorations = (other.invoice ? itemLines(other.invoice) : []).filter(
      (line) => line.proration,
    );
    return (
      sumOf(prorations, ({ amount }) => amount) < 0 &&
      prorations.some(
        ({ amount, price, periodEnd }) =>
          amount < 0 &&
          charges.some((line) => line.price === price && line.periodEnd === periodEnd),
      )
    );
  })?.invoice;
}

/** The merchant does not have the money: the payment failed and never came, or a dispute took it. */
function isUncollected({ troubles, paidAt }: PaymentState): boolean {
  return troubles.some(({ kind, until }) =>
    kind === 'unpaid' ? paidAt === Infinity : kind === 'dispute_lost' && until === Infinity,
  );
}

/** `payments` are in order of creation. */
export function subscriptionAlerts(
  subscription: MirroredObject<'subscription'>,
  payments: PaymentState[],
  changes: ItemChange[],
): AlertChanges {
  const { id, links } = subscription;
  const alerts: AlertChanges = { raised: [], resolved: [] };
  for (const [index, payment] of payments.entries()) {
    const { invoice, id: subject } = payment;
    if (!invoice) continue;
    const raise = (kind: Alert['kind'], message: string): void =>
      void alerts.raised.push({ kind, subject, customer: links.customer ?? null, message });

    if (isOwedDebit(payment, changes))
      raise(
        'debit_failed',
        `The bank debit for ${subject} failed and Stripe voided it, but ${id} is still active.`,
      );
    else if (invoice.facts.status === 'void')
      alerts.resolved.push({ kind: 'debit_failed', subject });

    const wasBilled = changes.some(({ invoiceId }) => invoiceId === subject);
    const credit =
      payment.troubles.length > 0 &&
      (payment.creditNote ?? (wasBilled && creditFor(invoice, payments.slice(index + 1))));
    if (credit && isUncollected(payment))
      raise(
        'unpaid_time_credited',
        `${credit.id} credits the customer for time that ${subject} billed and did not collect.`,
      );
    else if (credit) alerts.resolved.push({ kind: 'unpaid_time_credited', subject });

    if (wasPaidTooLate(invoice, subscription))
      raise(
        'paid_without_access',
        `${subject} was paid after ${id} had been canceled, and gives no access.`,
      );
  }
  return alerts;
}
