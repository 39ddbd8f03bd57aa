import { flatMap } from '@ledgerhook/platform';
import type { Facts } from '@ledgerhook/stripe';
import { gatheredLinks, type MirroredObject } from '../mirror/mirrored-object.js';
import type { Evidence } from '../order/evidence.js';

type Entry = { id: string; price?: string | null };

/** The same list where no entry gains a field, so that callers can compare by identity. */
function filledEntries(old: Entry[], newer: Entry[], keyOf: (entry: Entry) => unknown): Entry[] {
  const newerByKey = new Map(newer.map((entry) => [keyOf(entry), entry]));
  const filled = old.map((entry) => {
    const twin = newerByKey.get(keyOf(entry));
    return twin && Object.keys(twin).some((key) => !(key in entry)) ? { ...twin, ...entry } : entry;
  });
  return filled.some((entry, index) => entry !== old[index]) ? filled : old;
}

/**
 * Adds the fields that an earlier release did not store, taking them from newer facts of the same
 * object. They describe an item's price or an invoice's line, so they have never had another value.
 * It returns `old` itself if nothing is missing.
 */
export function withNewFields<F extends Partial<Facts>>(old: F, newer: Partial<Facts>): F {
  if ('items' in old && old.items && 'items' in newer && newer.items) {
    const items = filledEntries(old.items, newer.items, ({ price }) => price);
    return items === old.items ? old : { ...old, items };
  }
  if ('lines' in old && old.lines && 'lines' in newer && newer.lines) {
    const lines = filledEntries(old.lines, newer.lines, ({ id }) => id);
    return lines === old.lines ? old : { ...old, lines };
  }
  return old;
}

/** Every version of an object's lists that this evidence shows, the ones before an event too. */
export function factsShownBy(evidence: readonly Evidence[]): Partial<Facts>[] {
  return flatMap(evidence, ({ facts, previous }) => (previous ? [facts, previous] : [facts]));
}

/**
 * Brings a stored object and its whole history up to this release's fields. `newer` is evidence that
 * this release has read. A piece with the id of a stored one replaces it, and the rest of the history,
 * such as old fetches, takes what it can from `newer`.
 */
export function upgraded(
  object: MirroredObject,
  history: readonly Evidence[],
  newer: readonly Evidence[],
): { object: MirroredObject; history: Evidence[] } {
  const replacements = new Map(newer.map((evidence) => [evidence.id, evidence]));
  const sameStates = new Map(
    history.flatMap(({ id, facts }) => {
      const replacement = replacements.get(id);
      return replacement ? [[JSON.stringify(facts), replacement.facts]] : [];
    }),
  );
  const shown = factsShownBy(newer);
  const filled = <F extends Partial<Facts>>(facts: F): F =>
    (sameStates.get(JSON.stringify(facts)) as F | undefined) ??
    shown.reduce<F>(withNewFields, facts);
  const newHistory = history.map(
    (evidence) =>
      replacements.get(evidence.id) ?? {
        ...evidence,
        facts: filled(evidence.facts),
        previous: evidence.previous && filled(evidence.previous),
      },
  );
  // The stored links come last, since they can be from a fetch that the history does not hold.
  const stored = { id: '', second: Infinity, links: object.links };
  const links = gatheredLinks(undefined, [...newHistory, stored]);
  return {
    object: { ...object, facts: filled(object.facts), links } as MirroredObject,
    history: newHistory,
  };
}
