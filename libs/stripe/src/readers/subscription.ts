import { compareText } from '@ledgerhook/platform';
import { z } from 'zod';
import type { Recurrence, SubscriptionFacts, SubscriptionItem } from '../facts.js';
import {
  count,
  linksWithCustomer,
  list,
  metadata,
  missing,
  name,
  parse,
  reference,
  seconds,
  text,
  type Reading,
} from './fields.js';

export const price = z.object({
  id: name,
  product: reference.nullish(),
  lookup_key: text.nullish(),
  type: name.nullish(),
  recurring: z
    .object({
      interval: name.nullish(),
      interval_count: count.nullish(),
      usage_type: name.nullish(),
    })
    .nullish(),
  // On a plan, which came before prices.
  usage_type: name.nullish(),
});

const period = { current_period_start: seconds.nullish(), current_period_end: seconds.nullish() };

const schema = z.object({
  id: name,
  status: name,
  customer: reference.nullish(),
  customer_account: reference.nullish(),
  items: list(
    z.object({
      id: name,
      price: price.nullish(),
      plan: price.nullish(),
      quantity: count.nullish(),
      ...period,
    }),
  ),
  ...period,
  collection_method: name.nullish(),
  trial_end: seconds.nullish(),
  cancel_at: seconds.nullish(),
  cancel_at_period_end: z.boolean().nullish(),
  ended_at: seconds.nullish(),
  cancellation_details: z.object({ reason: name.nullish() }).nullish(),
  pause_collection: z.object({}).nullish(),
  latest_invoice: reference.nullish(),
  metadata,
});

function readItems(raw: z.output<typeof schema>): SubscriptionItem[] {
  const items = raw.items.data.map((item, index): SubscriptionItem => {
    const need = <T>(value: T | null | undefined, field: string): T => {
      if (value == null) throw missing('subscription', `items.data[${index}].${field}`);
      return value;
    };
    // From 2025-03-31.basil on, each item has its own period; before, they share one.
    const { id, product, lookup_key, recurring, usage_type } = need(
      item.price ?? item.plan,
      'price',
    );
    const isMetered = (recurring?.usage_type ?? usage_type) === 'metered';
    const read: SubscriptionItem = {
      id: item.id,
      price: id,
      product: product ?? null,
      lookupKey: lookup_key ?? null,
      quantity: isMetered ? 1 : (item.quantity ?? 1),
      periodEnd: need(item.current_period_end ?? raw.current_period_end, 'current_period_end'),
      periodStart: need(
        item.current_period_start ?? raw.current_period_start,
        'current_period_start',
      ),
    };
    if (isMetered) read.metered = true;
    return read;
  });
  if (items.length === 0 && !raw.items.has_more && raw.ended_at == null) {
    throw missing('subscription', 'items.data[0]');
  }
  return items.sort((a, b) => compareText(a.id, b.id));
}

export function readRecurrences(
  priced: { price?: z.output<typeof price> | null }[],
): Record<string, Recurrence> {
  const recurrences: Record<string, Recurrence> = {};
  for (const { price } of priced) {
    if (!price?.recurring?.interval) continue;
    const { interval, interval_count, usage_type } = price.recurring;
    recurrences[price.id] = {
      interval,
      intervalCount: interval_count ?? 1,
      ...(usage_type === 'metered' && { metered: true }),
    };
  }
  return recurrences;
}

export function readSubscription(payload: unknown): Reading<SubscriptionFacts> {
  const raw = parse(schema, payload, 'subscription');
  const links = linksWithCustomer(raw, { recurrences: readRecurrences(raw.items.data) });
  if (!links.customer) throw missing('subscription', 'customer');
  const items = readItems(raw);
  const truncated = raw.items.has_more ?? false;
  const endsWithPeriod = raw.cancel_at_period_end && items.length > 0;
  return {
    id: raw.id,
    facts: {
      status: raw.status,
      items,
      truncated,
      invoiced: raw.collection_method === 'send_invoice',
      trialEnd: raw.trial_end ?? null,
      cancelAt:
        raw.cancel_at ?? (endsWithPeriod ? Math.min(...items.map((item) => item.periodEnd)) : null),
      endedAt: raw.ended_at ?? null,
      cancelReason: raw.cancellation_details?.reason ?? null,
      collectionPaused: raw.pause_collection != null,
      latestInvoice: raw.latest_invoice ?? null,
      metadata: raw.metadata,
    },
    links,
    partial: truncated,
  };
}
