import { distinct } from '@ledgerhook/platform';
import type { z } from 'zod';
import type { InvoiceFacts, Snapshot } from './facts.js';
import { listPath, pagePath } from './list-params.js';
import { parse, UnreadablePayload } from './readers/fields.js';
import { price, readRecurrences } from './readers/subscription.js';
import { readSnapshots } from './snapshots.js';

const PAGES_MAX = 100;

export type Payload = Record<string, unknown>;
export type List = { data: { id: string }[]; has_more: boolean };
type Get = (path: string) => Promise<Payload>;

/** `path` ends in `?` or `&`, as one from `listPath` does. */
export async function allPages(path: string, get: Get): Promise<unknown[]> {
  const all: List['data'] = [];
  for (let page = 0; page < PAGES_MAX; page++) {
    const { data, has_more } = (await get(pagePath(path, all.at(-1)?.id))) as List;
    all.push(...data);
    if (!has_more) return all;
  }
  throw new UnreadablePayload(`A list of Stripe's has over ${PAGES_MAX * 100} entries.`);
}

/** A schedule's phases name their prices and nothing more. From 2025-03-31.basil on, so do an invoice's lines. */
export async function addPrices({ facts, links }: Snapshot, get: Get): Promise<void> {
  const isSchedule = 'phases' in facts;
  const priced = isSchedule
    ? facts.phases.flatMap(({ items }) => items)
    : (facts as InvoiceFacts).lines;
  const prices: z.output<typeof price>[] = [];
  for (const id of distinct(priced.map((item) => item.price)))
    prices.push(parse(price, await get(`prices/${encodeURIComponent(id)}`), 'price'));
  links.lookupKeys = Object.fromEntries(prices.map(({ id, lookup_key }) => [id, lookup_key ?? '']));
  if (isSchedule)
    links.products = Object.fromEntries(prices.map(({ id, product }) => [id, product ?? null]));
  else links.recurrences = readRecurrences(prices.map((one) => ({ price: one })));
}

/** From 2025-03-31.basil on, a payment does not name its invoice either. */
export async function salesPaidBy(paymentIntentId: string, get: Get): Promise<Snapshot[]> {
  const payments = await allPages(
    listPath('invoice_payments', {
      payment: { type: 'payment_intent', payment_intent: paymentIntentId },
    }),
    get,
  );
  if (payments.length > 0)
    return payments.flatMap((payment) => readSnapshots('invoice_payment', payment));
  const checkouts = await allPages(
    listPath('checkout/sessions', { payment_intent: paymentIntentId }),
    get,
  );
  return checkouts.flatMap((checkout) => readSnapshots('checkout.session', checkout));
}

/** An invoice's payments, and the charges that attempted them. */
export async function paymentsOf(invoiceId: string, get: Get): Promise<Snapshot[]> {
  const payments = await allPages(listPath('invoice_payments', { invoice: invoiceId }), get);
  const snapshots = payments.flatMap((payment) => readSnapshots('invoice_payment', payment));
  for (const intent of distinct(snapshots.map(({ links }) => links.paymentIntent))) {
    const charges = await allPages(listPath('charges', { payment_intent: intent }), get);
    snapshots.push(...charges.flatMap((charge) => readSnapshots('charge', charge)));
  }
  return snapshots;
}
