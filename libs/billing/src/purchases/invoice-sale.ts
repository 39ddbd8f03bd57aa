import type { SourceUpdate, Phase } from '@ledgerhook/entitlements';
import { distinct } from '@ledgerhook/platform';
import { is } from '../mirror/mirrored-object.js';
import { withReversals } from '../payments/reversed-phases.js';
import { reversalsOf, lastReversalAt, type Reversal } from '../payments/reversals.js';
import { paidAt, type Invoice } from '../coverage/invoices.js';
import { lacksFailedPayment } from '../coverage/payment-states.js';
import { invoiceEarnings } from '../earnings/sale-earnings.js';
import type { SaleContext, SaleOutcome } from './sale-outcome.js';
import { lacksLookupKey, soldItem, soldLines, type PricedLine } from './sold-items.js';

function purchaseOf(
  invoice: Invoice,
  lines: PricedLine[],
  reversals: Reversal[],
  awaitsKeys: boolean,
  context: SaleContext,
): SourceUpdate | null {
  const { id, facts, links } = invoice;
  if (lines.length === 0 || links.customer === undefined) return null;
  const startsAt = paidAt(invoice);
  const items = lines.map((line) => soldItem(line, invoice, context, startsAt));
  const bought: Phase = {
    startsAt,
    estimated: false,
    standing: 'purchase',
    items,
    stopsAt: null,
    ...(awaitsKeys && { provisional: true }),
  };
  const checkout = context.related.find(is('checkout.session'));
  return {
    id,
    type: 'purchase',
    payer: links.customer,
    ownerHints: {
      aliases: distinct([checkout?.id, checkout?.links.paymentIntent, links.paymentIntent]),
      parent: links.subscription ?? null,
      invoice: facts.metadata,
      // On a subscription's invoice, it shares these with the subscription.
      ...(!links.subscription && {
        checkout: checkout?.facts.metadata ?? {},
        clientReference: checkout?.facts.clientReference ?? null,
      }),
    },
    from: null,
    phases: startsAt === Infinity ? [] : withReversals([bought], reversals),
    keepFrom: null,
    lastEventAt: Math.max(invoice.asOf, lastReversalAt(context.related)),
  };
}

export function invoiceSale(invoice: Invoice, context: SaleContext): SaleOutcome {
  const { id, account, facts } = invoice;
  const reversals = reversalsOf(invoice, context.related, context.stepsOf);
  const oneTime = soldLines(invoice).filter((line) => !line.recurring);
  const { earnings, credited, fetchReasons } = invoiceEarnings(invoice, reversals, context);
  const awaitsKeys =
    context.canFetch &&
    facts.status === 'paid' &&
    oneTime.some((line) => lacksLookupKey(line, invoice, context));
  const reasons = [...fetchReasons];
  if (awaitsKeys) reasons.push('lookup_keys');
  if (lacksFailedPayment(invoice, context.related, context.subscription))
    reasons.push('failed_payment');
  return {
    id,
    purchase: purchaseOf(invoice, oneTime, reversals, awaitsKeys, context),
    earnings,
    credited,
    fetchRequests: distinct(reasons).map((reason) => ({
      objectId: id,
      type: 'invoice',
      account,
      reason,
    })),
  };
}
