import type { TermItem } from '@ledgerhook/entitlements';
import { compareText } from '@ledgerhook/platform';
import type { SubscriptionFacts } from '@ledgerhook/stripe';
import type { Step } from '../order/timeline.js';
import { wasOverdueAt, type Invoice } from './invoices.js';
import { termItem } from './paid-items.js';

/** A subscription as one of its invoices was made. That state may not have outlasted its second. */
interface Billing {
  facts: SubscriptionFacts;
  second: number;
  /** The invoice before it; null for the first. */
  follows: string | null;
}

/** By invoice id, from the events that changed `latest_invoice`. */
export type Billings = ReadonlyMap<string, Billing>;

export function billingsOf(steps: Step<SubscriptionFacts>[]): Billings {
  const billings = new Map<string, Billing>();
  for (const { facts, previous, kind, second } of steps.flatMap((step) => step.evidence)) {
    const id = facts.latestInvoice;
    const follows = previous?.latestInvoice;
    if (id === null) continue;
    if (follows !== undefined) billings.set(id, { facts, second, follows });
    else if (kind.endsWith('.created') && !billings.has(id))
      billings.set(id, { facts, second, follows: null });
  }
  return billings;
}

/** An invoice's id and those before it, newest first, as far back as events show. */
function* chainFrom(id: string | null, billings: Billings): Generator<string> {
  // Counted, since events that contradict each other could close a loop.
  for (let left = billings.size; id !== null && left >= 0; left--) {
    yield id;
    id = billings.get(id)?.follows ?? null;
  }
}

/** Ids do not follow time, so within a second the subscription's events give the order. */
export function inOrderOfCreation(invoices: Invoice[], billings: Billings): Invoice[] {
  const placeInSecond = ({ id }: Invoice): number => {
    let place = 0;
    for (const earlier of chainFrom(id, billings)) {
      if (billings.get(earlier)?.second !== billings.get(id)?.second) break;
      place++;
    }
    return place;
  };
  return invoices.toSorted(
    (a, b) =>
      a.facts.created - b.facts.created ||
      placeInSecond(a) - placeInSecond(b) ||
      compareText(a.id, b.id),
  );
}

/**
 * What a subscription had at the last settled invoice before the newest one that is owed. Null
 * where the events or invoices that would show it are missing.
 */
export function itemsLastSettled(
  latest: string | null,
  billings: Billings,
  invoices: ReadonlyMap<string, Invoice>,
  isSettled: (invoice: Invoice) => boolean,
  moment: number,
): TermItem[] | null {
  const chain = [...chainFrom(latest, billings)];
  const owed = chain.findIndex((id) => invoices.has(id) && wasOverdueAt(invoices.get(id)!, moment));
  for (const id of chain.slice(owed + 1)) {
    const [invoice, billing] = [invoices.get(id), billings.get(id)];
    if (!invoice || !billing) return null;
    if (!isSettled(invoice)) continue;
    if (id === latest) return null;
    return billing.facts.status === 'trialing' ? [] : billing.facts.items.map(termItem);
  }
  return billings.get(chain.at(-1) ?? '')?.follows === null ? [] : null;
}
