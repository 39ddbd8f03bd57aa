import { compareText, flatMap } from '@ledgerhook/platform';
import { z } from 'zod';
import type { InvoiceFacts, InvoiceLine } from '../facts.js';
import {
  amount,
  count,
  currency,
  linksWithCustomer,
  list,
  metadata,
  name,
  parse,
  reference,
  seconds,
  text,
  type Reading,
} from './fields.js';
import { price } from './subscription.js';

// In a payload that release 0.1.0 erased, this and `status_details` are the text "[redacted]".
const prorationDetails = z
  .object({ credited_items: z.object({}).nullish() })
  .nullish()
  .catch(null);
const origin = z
  .object({
    proration: z.boolean().nullish(),
    proration_details: prorationDetails,
    subscription: reference.nullish(),
    subscription_item: reference.nullish(),
  })
  .nullish();

const line = z.object({
  id: name,
  amount: z.int(),
  quantity: z.int().nullish(),
  period: z.object({ start: seconds, end: seconds }).nullish(),
  // Before 2025-03-31.basil.
  type: name.nullish(),
  subscription: reference.nullish(),
  subscription_item: reference.nullish(),
  proration: z.boolean().nullish(),
  proration_details: prorationDetails,
  price: price.nullish(),
  plan: price.nullish(),
  // From it on.
  parent: z
    .object({
      type: name.nullish(),
      subscription_item_details: origin,
      invoice_item_details: origin,
    })
    .nullish(),
  pricing: z
    .object({
      price_details: z.object({ price: reference, product: reference.nullish() }).nullish(),
    })
    .nullish(),
});

const subscriptionDetails = z.object({ subscription: reference.nullish(), metadata }).nullish();

const schema = z.object({
  id: name,
  status: name,
  created: seconds,
  currency,
  customer: reference.nullish(),
  customer_account: reference.nullish(),
  collection_method: name.nullish(),
  billing_reason: name.nullish(),
  total: amount,
  amount_paid: amount,
  amount_remaining: amount,
  attempt_count: count.nullish(),
  next_payment_attempt: seconds.nullish(),
  due_date: seconds.nullish(),
  status_transitions: z
    .object({
      finalized_at: seconds.nullish(),
      paid_at: seconds.nullish(),
      voided_at: seconds.nullish(),
      marked_uncollectible_at: seconds.nullish(),
    })
    .nullish(),
  status_details: z
    .object({ uncollectible: z.object({ reason: name.nullish() }).nullish() })
    .nullish()
    .catch(null),
  hosted_invoice_url: text.nullish(),
  lines: list(line),
  metadata,
  // Before 2025-03-31.basil.
  subscription: reference.nullish(),
  subscription_details: subscriptionDetails,
  payment_intent: reference.nullish(),
  charge: reference.nullish(),
  // From it on.
  parent: z.object({ subscription_details: subscriptionDetails }).nullish(),
});

/** A period's line that passed for a one-time price would give the plan permanently, so every sign counts. */
function isRecurring(raw: z.output<typeof line>, ofSubscription: boolean): boolean {
  const { type, parent, price, period } = raw;
  if (price?.type === 'one_time') return false;
  if (
    type === 'subscription' ||
    parent?.type === 'subscription_item_details' ||
    parent?.subscription_item_details
  )
    return true;
  if (price?.type === 'recurring' || price?.recurring || raw.plan || raw.subscription_item)
    return true;
  const isInvoiceItem =
    type === 'invoiceitem' ||
    parent?.type === 'invoice_item_details' ||
    parent?.invoice_item_details;
  return !isInvoiceItem && ofSubscription && !!period && period.end > period.start;
}

/** `billed` is the subscription that the line's invoice is for. */
function readLine(raw: z.output<typeof line>, billed: string | null | undefined): InvoiceLine {
  const { subscription_item_details: ofItem, invoice_item_details: oneOff } = raw.parent ?? {};
  const priced = raw.pricing?.price_details;
  const embedded = raw.price ?? raw.plan;
  const proration = raw.proration ?? ofItem?.proration ?? oneOff?.proration ?? false;
  const details = raw.proration_details ?? (ofItem ?? oneOff)?.proration_details;
  const subscription = raw.subscription ?? (ofItem ?? oneOff)?.subscription;
  const isOfOther = proration && subscription?.startsWith('sub_') && subscription !== billed;
  const read: InvoiceLine = {
    id: raw.id,
    price: priced?.price ?? embedded?.id ?? null,
    product: priced?.product ?? embedded?.product ?? null,
    quantity: raw.quantity ?? 1,
    amount: raw.amount,
    periodStart: raw.period?.start ?? null,
    periodEnd: raw.period?.end ?? null,
    proration,
    recurring: proration || isRecurring(raw, billed != null),
  };
  if (raw.amount === 0 && details?.credited_items) read.isCredit = true;
  if (isOfOther) read.otherSubscription = subscription!;
  return read;
}

export function readInvoice(payload: unknown): Reading<InvoiceFacts> {
  const raw = parse(schema, payload, 'invoice');
  const details = raw.parent?.subscription_details ?? raw.subscription_details;
  const subscription = details?.subscription ?? raw.subscription;
  const lookupKeys = flatMap(raw.lines.data, ({ price }) =>
    price ? [[price.id, price.lookup_key ?? ''] as const] : [],
  );
  const uncollectibleAt = raw.status_transitions?.marked_uncollectible_at;
  const isForgiven = raw.status_details?.uncollectible?.reason === 'user_forgiven';
  const lines = raw.lines.data.map((one) => readLine(one, subscription));
  const hasProrations = lines.some(({ proration }) => proration);
  const itemIds = (hasProrations ? raw.lines.data : []).flatMap(
    ({ subscription_item, parent }, index) => {
      const { price } = lines[index]!;
      const item = subscription_item ?? parent?.subscription_item_details?.subscription_item;
      return price && item ? [[price, item] as const] : [];
    },
  );
  const truncated = raw.lines.has_more ?? false;
  return {
    id: raw.id,
    facts: {
      status: raw.status,
      created: raw.created,
      invoiced: raw.collection_method === 'send_invoice',
      billingReason: raw.billing_reason ?? null,
      currency: raw.currency,
      total: raw.total,
      amountPaid: raw.amount_paid,
      amountRemaining: raw.amount_remaining,
      attemptCount: raw.attempt_count ?? 0,
      nextAttemptAt: raw.next_payment_attempt ?? null,
      dueAt: raw.due_date ?? null,
      finalizedAt: raw.status_transitions?.finalized_at ?? null,
      paidAt: raw.status_transitions?.paid_at ?? null,
      voidedAt: raw.status_transitions?.voided_at ?? null,
      lines: lines.sort((a, b) => compareText(a.id, b.id)),
      truncated,
      metadata: raw.metadata,
    },
    links: linksWithCustomer(raw, {
      subscription,
      paymentIntent: raw.payment_intent,
      charge: raw.charge,
      uncollectibleAt,
      forgivenAt: isForgiven ? uncollectibleAt : null,
      payUrl: raw.hosted_invoice_url,
      lookupKeys: lookupKeys.length > 0 ? Object.fromEntries(lookupKeys) : null,
      itemIds: itemIds.length > 0 ? Object.fromEntries(itemIds) : null,
      subscriptionMetadata:
        Object.keys(details?.metadata ?? {}).length > 0 ? details?.metadata : null,
    }),
    partial: truncated,
  };
}
