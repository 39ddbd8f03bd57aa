import { addToGroup } from '@ledgerhook/platform';
import { givesAccess } from '../access/windows.js';
import type { PlanInterval } from './feature-cursor.js';

/** The parts of a window that none of `others` overlaps. `others` are in order of start. */
function partsOutside(window: PlanInterval, others: PlanInterval[]): PlanInterval[] {
  const parts: PlanInterval[] = [];
  let { startsAt } = window;
  for (const other of others) {
    if (other.startsAt >= window.endsAt) break;
    if (other.startsAt > startsAt) parts.push({ ...window, startsAt, endsAt: other.startsAt });
    startsAt = Math.max(startsAt, other.endsAt);
  }
  return startsAt < window.endsAt ? [...parts, { ...window, startsAt }] : parts;
}

/**
 * Cuts out of each window the times in which the customer has a plan that `replaces` its plan. If
 * `pro` replaces `basic`, then `basic` for days 1 to 30 and `pro` for days 10 to 20 leave `basic`
 * for days 1 to 10 and 20 to 30. The input and the result are in order of start.
 */
export function withoutReplacedPlans(windows: PlanInterval[]): PlanInterval[] {
  const replacersOf = new Map<string, PlanInterval[]>();
  for (const window of windows.filter(givesAccess))
    for (const name of window.plan?.replaces ?? []) addToGroup(replacersOf, name, window);
  if (replacersOf.size === 0) return windows;
  return windows
    .flatMap((window) => {
      const replacers = givesAccess(window) && window.plan && replacersOf.get(window.plan.name);
      return replacers ? partsOutside(window, replacers) : [window];
    })
    .sort((a, b) => (a.startsAt === b.startsAt ? 0 : a.startsAt - b.startsAt));
}
