import { addToGroup, flatMap } from '@ledgerhook/platform';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import type { PaymentKeys } from '../mirror/objects.store.js';
import type { Step } from '../order/timeline.js';

interface Key {
  kind: keyof PaymentKeys;
  id: string;
}

const OWN_KEY: Partial<Record<string, Key['kind']>> = {
  invoice: 'invoice',
  payment_intent: 'paymentIntent',
  charge: 'charge',
};

/** The ids that tie an object to others. */
export function keysOf({
  id,
  type,
  links: { invoice, paymentIntent, charge },
}: MirroredObject): Key[] {
  const own = OWN_KEY[type];
  const keys: Key[] = own ? [{ kind: own, id }] : [];
  if (invoice) keys.push({ kind: 'invoice', id: invoice });
  if (paymentIntent) keys.push({ kind: 'paymentIntent', id: paymentIntent });
  if (charge) keys.push({ kind: 'charge', id: charge });
  return keys;
}

/** It shows that money was returned, or may still be. */
export function isReversal({ type, facts }: MirroredObject): boolean {
  if ('amountRefunded' in facts) return (facts.amountRefunded ?? 0) > 0;
  return type === 'refund' || type === 'dispute' || type === 'credit_note';
}

function isOneTimeCheckout(object: MirroredObject): boolean {
  return object.type === 'checkout.session' && object.facts.mode === 'payment';
}

/**
 * Invoices and checkouts, their payments, and the refunds and disputes of those. Each API version
 * links them differently and any of them may arrive first, so links are followed in both directions.
 */
export class PaymentGraph {
  /** The past states of the objects that `add` asked for, by id. */
  readonly timelines = new Map<string, Step[]>();
  private readonly groups = new Map<string, MirroredObject[]>();

  has({ id }: MirroredObject): boolean {
    return this.groups.has(id);
  }

  /** Adds `seeds` and what is linked to them among `known`. Returns those whose timelines are needed. */
  add(seeds: MirroredObject[], known: MirroredObject[]): MirroredObject[] {
    const holders = new Map<string, MirroredObject[]>();
    for (const object of known)
      for (const { id } of keysOf(object)) addToGroup(holders, id, object);
    return flatMap(seeds, (seed) => {
      if (this.has(seed)) return [];
      const group = [seed];
      this.groups.set(seed.id, group);
      for (const member of group) {
        for (const object of flatMap(keysOf(member), ({ id }) => holders.get(id) ?? [])) {
          if (this.has(object)) continue;
          this.groups.set(object.id, group);
          group.push(object);
        }
      }
      return group.filter(
        (object) =>
          isReversal(object) ||
          isOneTimeCheckout(object) ||
          (object.type === 'payment_intent' && group.some(isOneTimeCheckout)),
      );
    });
  }

  /** All that is linked to an object that has been added, itself included. */
  relatedTo({ id }: MirroredObject): MirroredObject[] {
    return this.groups.get(id)!;
  }

  /** A refund or a dispute does not name its customer itself. */
  customerOf(object: MirroredObject): string | undefined {
    return (
      object.links.customer ??
      this.relatedTo(object).find(({ links }) => links.customer)?.links.customer
    );
  }

  /** A guest's checkout stands in for the customer. */
  payerOf(object: MirroredObject): string | undefined {
    return (
      this.customerOf(object) ??
      this.relatedTo(object).find(({ type }) => type === 'checkout.session')?.id
    );
  }

  readonly stepsOf = <F extends MirroredObject['facts']>({
    id,
  }: {
    id: string;
    facts: F;
  }): Step<F>[] => this.timelines.get(id) as Step<F>[];
}
