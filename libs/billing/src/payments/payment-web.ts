import { addToGroup, distinct, type Transaction } from '@ledgerhook/platform';
import { loadHistories } from '../mirror/history.store.js';
import { confirmationOf, type MirroredObject } from '../mirror/mirrored-object.js';
import { loadLinked, type PaymentKeys } from '../mirror/objects.store.js';
import type { WorkingSet } from '../mirror/working-set.js';
import { timelineOf, type Step } from '../order/timeline.js';

interface Key {
  kind: keyof PaymentKeys;
  id: string;
}

const OWN_KEY: Partial<Record<string, Key['kind']>> = {
  invoice: 'invoice',
  payment_intent: 'paymentIntent',
  charge: 'charge',
};

function keysOf({ id, type, links: { invoice, paymentIntent, charge } }: MirroredObject): Key[] {
  const own = OWN_KEY[type];
  const keys: Key[] = own ? [{ kind: own, id }] : [];
  if (invoice) keys.push({ kind: 'invoice', id: invoice });
  if (paymentIntent) keys.push({ kind: 'paymentIntent', id: paymentIntent });
  if (charge) keys.push({ kind: 'charge', id: charge });
  return keys;
}

/** It tells of money that went back, or may. */
export function isReversal({ type, facts }: MirroredObject): boolean {
  if ('amountRefunded' in facts) return (facts.amountRefunded ?? 0) > 0;
  return type === 'refund' || type === 'dispute' || type === 'credit_note';
}

/**
 * Invoices and checkouts, their payments, and the refunds and disputes of those. Each API version
 * links them differently and any of them may arrive first, so they are followed in all directions.
 */
export class PaymentWeb {
  private readonly followed = new Set<string>();
  private readonly circles = new Map<string, MirroredObject[]>();
  private readonly timelines = new Map<string, Step[]>();

  constructor(
    private readonly tx: Transaction,
    private readonly objects: WorkingSet,
  ) {}

  /** Loads all that is linked to these, however indirectly. */
  async follow(seeds: MirroredObject[]): Promise<void> {
    const fresh = seeds.filter(({ id }) => !this.circles.has(id));
    if (fresh.length === 0) return;
    for (let next = fresh; next.length > 0;) next = await this.loadNeighbours(next);
    this.drawCircles(fresh);
    await this.loadTimelines(distinct(fresh.map(({ id }) => this.circles.get(id)!)).flat());
  }

  /** All that is linked to an object that has been followed, itself included. */
  circleOf({ id }: MirroredObject): MirroredObject[] {
    return this.circles.get(id)!;
  }

  /** A refund or a dispute names none itself. */
  customerOf(object: MirroredObject): string | undefined {
    return (
      object.links.customer ??
      this.circleOf(object).find(({ links }) => links.customer)?.links.customer
    );
  }

  /** A guest's checkout stands in for the customer. */
  payerOf(object: MirroredObject): string | undefined {
    return (
      this.customerOf(object) ??
      this.circleOf(object).find(({ type }) => type === 'checkout.session')?.id
    );
  }

  /** Of a reversal or of a one-time checkout. */
  readonly stepsOf = <F extends MirroredObject['facts']>({
    id,
  }: {
    id: string;
    facts: F;
  }): Step<F>[] => this.timelines.get(id) as Step<F>[];

  private async loadNeighbours(of: MirroredObject[]): Promise<MirroredObject[]> {
    const keys: PaymentKeys = { invoice: [], paymentIntent: [], charge: [] };
    const ids: string[] = [];
    for (const object of of) {
      for (const { kind, id } of keysOf(object)) {
        if (this.followed.has(id)) continue;
        this.followed.add(id);
        keys[kind].push(id);
        ids.push(id);
      }
    }
    if (ids.length === 0) return [];
    const unknown = ids.filter((id) => !this.objects.knows(id));
    const linked = (object: MirroredObject): boolean =>
      keysOf(object).some(({ id }) => this.followed.has(id));
    const known = this.objects.all().filter(linked);
    const loaded = await loadLinked(
      this.tx,
      unknown,
      keys,
      known.map(({ id }) => id),
    );
    this.objects.adopt(loaded);
    return [...known, ...loaded];
  }

  private drawCircles(seeds: MirroredObject[]): void {
    const holders = new Map<string, MirroredObject[]>();
    for (const object of this.objects.all())
      for (const { id } of keysOf(object)) addToGroup(holders, id, object);
    for (const seed of seeds) {
      if (this.circles.has(seed.id)) continue;
      const circle = [seed];
      this.circles.set(seed.id, circle);
      for (const member of circle) {
        for (const { id } of keysOf(member)) {
          for (const object of holders.get(id) ?? []) {
            if (this.circles.has(object.id)) continue;
            this.circles.set(object.id, circle);
            circle.push(object);
          }
        }
      }
    }
  }

  private async loadTimelines(objects: MirroredObject[]): Promise<void> {
    const wanted = objects.filter(
      (object) => isReversal(object) || ('mode' in object.facts && object.facts.mode === 'payment'),
    );
    const histories = await loadHistories(
      this.tx,
      wanted.map(({ id }) => ({ id, from: null })),
    );
    for (const object of wanted) {
      this.timelines.set(
        object.id,
        timelineOf(object.type, [...histories.get(object.id)!, ...confirmationOf(object)]),
      );
    }
  }
}
