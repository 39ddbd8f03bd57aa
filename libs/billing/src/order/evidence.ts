import type { Facts, Fetched, Links, ObjectType, Snapshot, StripeEvent } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';

/** Stripe may stamp an event a little later than the change that it reports. */
export const EVENT_LAG_SECONDS = 5;

/** One snapshot of one object, from a webhook or from a fetch. Stored evidence calls a fetch a `read`. */
export interface Evidence<F extends Facts = Facts> {
  /** The event's id, or that of the request which fetched the object. */
  id: string;
  /** The event's type, or `read` for a fetch. */
  kind: string;
  /** By Stripe's clock. For a fetch, the earliest second in which it can have happened. */
  second: number;
  facts: F;
  /** The earlier values of the facts that the event changed; null if the event does not say. */
  previous: Partial<F> | null;
  links: Links;
  /** Set for a fetch. `through` is the latest second in which it can have happened, and `order` ranks our fetches. */
  read?: { through: number; order: number };
}

/** Some things show only in an event's type: a failed payment, a trial about to end. */
export interface Notice {
  action: string;
  second: number;
}

export interface Observation {
  objectId: string;
  type: ObjectType;
  account: string;
  evidence: Evidence;
  notices: Notice[];
  /** A list in the payload was cut short. */
  partial: boolean;
  /** The customer's e-mail address and names. They are no evidence, and only their hashes are stored. */
  contact?: string[];
  /** Set if a reconciliation brought it, rather than a webhook. */
  foundBy?: FoundBy;
}

export interface FoundBy {
  reconciliationId: number;
  /** False for a change whose webhook may still be on its way. */
  isDifference: boolean;
  /** What happened before this second is history, even where no import has set a cutoff. */
  historyBefore: number | null;
}

export function factsBefore<F extends Facts>({ facts, previous }: Evidence<F>): F {
  return { ...facts, ...previous };
}

export function showsChange({ previous }: Evidence): boolean {
  return previous !== null && Object.keys(previous).length > 0;
}

function changedFacts({ facts, before }: Snapshot): Partial<Facts> | null {
  if (before === null) return null;
  return Object.fromEntries(
    Object.entries(before).filter(([key, was]) => !equal(was, facts[key as keyof Facts])),
  );
}

export function observedByEvent(event: StripeEvent, snapshots: Snapshot[]): Observation[] {
  const { id, type: kind, created: second, account, requestId } = event;
  // Only an event that came from an API request, or from the Dashboard, names a request.
  const isForgiven = kind === 'invoice.marked_uncollectible' && requestId !== null;
  return snapshots.map((snapshot, index) => ({
    objectId: snapshot.id,
    type: snapshot.type,
    account,
    evidence: {
      id,
      kind,
      second,
      facts: snapshot.facts,
      previous: changedFacts(snapshot),
      links:
        isForgiven && index === 0
          ? { ...snapshot.links, forgivenAt: snapshot.links.uncollectibleAt ?? second }
          : snapshot.links,
    },
    notices: index === 0 ? [{ action: kind, second }] : [],
    partial: snapshot.partial,
    contact: snapshot.contact,
  }));
}

/** `notices` are those of the thin events that requested the fetch. */
export function observedByFetch(
  fetched: Fetched,
  account: string,
  order: number,
  notices: Notice[],
): Observation[] {
  return fetched.snapshots.map(({ id, type, facts, links, contact }, index) => ({
    objectId: id,
    type,
    account,
    evidence: {
      id: `${fetched.requestId}@${order}`,
      kind: 'read',
      second: fetched.from,
      facts,
      previous: null,
      links,
      read: { through: fetched.through, order },
    },
    notices: index === 0 ? notices : [],
    partial: false,
    contact,
  }));
}
