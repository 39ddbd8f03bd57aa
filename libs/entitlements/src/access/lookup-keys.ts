import { compareText, flatMap } from '@ledgerhook/platform';
import type { Phase, PhaseItem } from './phases.js';

// A merchant raises a price by moving its lookup key to a new one, and Stripe then shows the old
// price without a key. So a price keeps the key that it was last seen with, for every customer.

/** By price id. */
export type LookupKeys = ReadonlyMap<string, string>;

export interface KeySighting {
  price: string;
  lookupKey: string;
  second: number;
}

/** The last sighting of each price. Within a second the greater key wins, in any order of arrival. */
export function lastSightings(sightings: readonly KeySighting[]): KeySighting[] {
  const ordered = sightings.toSorted(
    (a, b) => a.second - b.second || compareText(a.lookupKey, b.lookupKey),
  );
  return [...new Map(ordered.map((sighting) => [sighting.price, sighting])).values()];
}

function withEarlier(item: PhaseItem): PhaseItem[] {
  return [item, ...(item.earlier ?? [])];
}

export function pricesIn(phases: readonly Phase[]): string[] {
  return flatMap(phases, ({ items }) => flatMap(items, withEarlier).map(({ price }) => price));
}

/** Returns the phase itself where it has the right keys already. */
export function withLookupKeys(phase: Phase, keys: LookupKeys): Phase {
  const isOutdated = ({ plan, price, lookupKey }: PhaseItem): boolean =>
    plan === undefined && (keys.get(price) ?? lookupKey) !== lookupKey;
  if (keys.size === 0 || !phase.items.flatMap(withEarlier).some(isOutdated)) return phase;
  const keyed = (item: PhaseItem): PhaseItem => {
    const { unkeyed: _, ...rest } = item;
    const own = isOutdated(item) ? { ...rest, lookupKey: keys.get(item.price)! } : item;
    return item.earlier ? { ...own, earlier: item.earlier.map(keyed) } : own;
  };
  return { ...phase, items: phase.items.map(keyed) };
}
