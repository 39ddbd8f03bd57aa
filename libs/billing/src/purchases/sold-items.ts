import type { KeySighting, PhaseItem, Policy } from '@ledgerhook/entitlements';
import { flatMap } from '@ledgerhook/platform';
import type { InvoiceLine } from '@ledgerhook/stripe';
import type { Invoice } from '../coverage/invoices.js';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import { factsBefore, type Observation } from '../order/evidence.js';
import type { SaleContext } from './sale-outcome.js';

export type PricedLine = InvoiceLine & { price: string };

/** The lines that sell something: no credit, no proration, and no quantity of 0. */
export function soldLines({ facts }: Invoice): PricedLine[] {
  return facts.lines.filter(
    (line): line is PricedLine =>
      line.price !== null && line.amount >= 0 && !line.proration && line.quantity > 0,
  );
}

export function pricesOf(object: MirroredObject): string[] {
  if (object.type === 'invoice')
    return object.facts.lines.map(({ price }) => price).filter((price) => price !== null);
  const items = object.type === 'subscription' ? object.facts.items : object.links.lineItems;
  return items?.map(({ price }) => price) ?? [];
}

/** Each time that these observations show a price with a lookup key. */
export function keySightings(observations: readonly Observation[]): KeySighting[] {
  const sightings: KeySighting[] = [];
  for (const { evidence } of observations) {
    const { facts, previous, links, second } = evidence;
    const states = previous && 'items' in previous ? [factsBefore(evidence), facts] : [facts];
    const items = flatMap(states, (state) => ('items' in state ? state.items : []));
    for (const { price, lookupKey } of [...items, ...(links.lineItems ?? [])])
      if (lookupKey) sightings.push({ price, lookupKey, second });
    for (const [price, lookupKey] of Object.entries(links.lookupKeys ?? {}))
      if (lookupKey) sightings.push({ price, lookupKey, second });
  }
  return sightings;
}

/** Null for a price that has none, and undefined where nothing that we have seen tells. */
function lookupKeyOf(
  price: string,
  invoice: Invoice,
  { subscription, lookupKeys }: SaleContext,
): string | null | undefined {
  const item = subscription?.facts.items.find((candidate) => candidate.price === price);
  return lookupKeys.get(price) ?? (item ? item.lookupKey : invoice.links.lookupKeys?.[price]);
}

function billsItemOf(product: string | null, { facts }: Invoice): boolean {
  return facts.lines.some((line) => line.recurring && line.product === product);
}

/** Whether only the subscription's past states can tell if one of the lines is a set-up fee. */
export function mayHaveSetupFee(object: MirroredObject, policy: Policy): boolean {
  if (object.type !== 'invoice' || !object.links.subscription) return false;
  return soldLines(object).some(({ recurring, price, product }) => {
    if (recurring || product === null || billsItemOf(product, object)) return false;
    const priced = { price, product, lookupKey: null };
    return (
      policy.planFor(priced) !== null && policy.planFor({ ...priced, setupFee: true }) === null
    );
  });
}

/** A one-time line that is billed with a subscription, and shares the product of one of its items. */
function isSetupFee(
  { recurring, product }: PricedLine,
  invoice: Invoice,
  { subscriptionSteps: steps }: SaleContext,
): boolean {
  if (recurring || product === null || !invoice.links.subscription) return false;
  const then = steps.findLast(({ second }) => second <= invoice.facts.created) ?? steps[0];
  return (
    billsItemOf(product, invoice) || !!then?.facts.items.some((item) => item.product === product)
  );
}

export function soldItem(
  line: PricedLine,
  invoice: Invoice,
  context: SaleContext,
  paidAt: number,
): PhaseItem {
  const { id, price, product, quantity } = line;
  const key = lookupKeyOf(price, invoice, context);
  return {
    price,
    product,
    lookupKey: key || null,
    ...(key === undefined && { unkeyed: { lastPlan: null } }),
    ...(isSetupFee(line, invoice, context) && { setupFee: true }),
    quantity,
    through: paidAt,
    line: id,
  };
}

export function lacksLookupKey(line: PricedLine, invoice: Invoice, context: SaleContext): boolean {
  return (
    context.policy.needsLookupKey(line.price) &&
    lookupKeyOf(line.price, invoice, context) === undefined
  );
}
