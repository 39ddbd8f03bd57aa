import type { Policy } from '@ledgerhook/entitlements';
import type { Change, MirroredObject } from './mirror/mirrored-object.js';
import type { Observation } from './order/evidence.js';

/** What was paid before this second belongs to whatever ran the account before us. */
export function historyBefore(
  observations: readonly Observation[],
  { importCutoff }: Policy,
): number {
  return importCutoff ?? observations[0]?.foundBy?.historyBefore ?? -Infinity;
}

/** The latest moment that its facts tell of. */
export function lastMomentOf({ facts, links }: Pick<MirroredObject, 'facts' | 'links'>): number {
  if ('items' in facts)
    return Math.max(facts.endedAt ?? 0, ...facts.items.map(({ periodStart }) => periodStart));
  if ('paidAt' in facts && facts.paidAt !== null) return facts.paidAt;
  return ('created' in facts ? facts.created : links.created) ?? 0;
}

/** An old object that a reconciliation meets for the first time is neither news nor a difference. */
export function isHistory({ before, after, observations }: Change, cutoff: number): boolean {
  return !before && observations.every(({ foundBy }) => foundBy) && lastMomentOf(after) < cutoff;
}
