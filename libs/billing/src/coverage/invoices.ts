import type { Bill } from '@ledgerhook/entitlements';
import { MINUTE_SECONDS } from '@ledgerhook/platform';
import type { InvoiceLine } from '@ledgerhook/stripe';
import type { MirroredObject } from '../mirror/mirrored-object.js';

export type Invoice = MirroredObject<'invoice'>;
export type ItemLine = InvoiceLine & { price: string; periodStart: number; periodEnd: number };

const TEST_CLOCK_LEAD_SECONDS = 5 * MINUTE_SECONDS;

/** A test clock dates objects in the future. Such a moment is moved back to when we saw it. */
function notAfterSeen(moment: number, seenAt: number): number {
  return moment > seenAt + TEST_CLOCK_LEAD_SECONDS ? seenAt : moment;
}

export function fellDue({ facts }: Invoice): number {
  return facts.dueAt ?? facts.finalizedAt ?? facts.created;
}

/** Infinity for an invoice that is not paid. */
export function paidAt({ facts, asOf }: Invoice): number {
  return facts.status === 'paid' ? notAfterSeen(facts.paidAt ?? facts.created, asOf) : Infinity;
}

/** When it was paid, voided or written off by a person. Infinity while it is still to be paid. */
export function closedAt(invoice: Invoice): number {
  const { facts, links, asOf } = invoice;
  const voidedAt = facts.status === 'void' ? (facts.voidedAt ?? asOf) : undefined;
  const waivedAt = links.forgivenAt ?? voidedAt;
  return Math.min(
    paidAt(invoice),
    waivedAt === undefined ? Infinity : notAfterSeen(waivedAt, asOf),
  );
}

export function wasOverdueAt(invoice: Invoice, moment: number): boolean {
  const { status } = invoice.facts;
  if (status === 'draft' || status === 'deleted') return false;
  return fellDue(invoice) <= moment && moment < closedAt(invoice);
}

/** The lines that bill a subscription's items in advance. Usage is billed for time that is over. */
export function itemLines({ facts }: Invoice): ItemLine[] {
  const own = facts.lines.filter(isDated).filter(({ otherSubscription }) => !otherSubscription);
  if (facts.billingReason === 'subscription_threshold')
    return own.filter(({ proration }) => proration);
  return own.filter(({ proration, periodEnd }) => proration || periodEnd > facts.created);
}

function isDated(line: InvoiceLine): line is ItemLine {
  const { recurring, price, periodStart, periodEnd } = line;
  return recurring && price !== null && periodStart !== null && periodEnd !== null;
}

/** The lines that bill a whole period, as opposed to a change within one. */
export function periodLines(invoice: Invoice): ItemLine[] {
  return itemLines(invoice).filter(({ proration }) => !proration);
}

export function billOf(invoice: Invoice | undefined): Bill {
  return {
    amount: invoice?.facts.amountRemaining ?? null,
    currency: invoice?.facts.currency ?? null,
    nextAttemptAt: invoice?.facts.nextAttemptAt ?? null,
    // A void invoice cannot be paid, so there is no link to offer.
    payUrl: invoice?.facts.status === 'void' ? null : (invoice?.links.payUrl ?? null),
  };
}
