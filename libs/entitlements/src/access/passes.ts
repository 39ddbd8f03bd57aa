import { compareText, groupBy } from '@ledgerhook/platform';
import equal from 'fast-deep-equal';
import type { Policy } from '../policy/policy.js';
import { deriveWindows } from './derive.js';
import type { Phase, PhaseItem } from './phases.js';
import { isQueued } from './rules.js';
import { customerOf, rederived, type Source } from './source.js';
import { givesAccess } from './windows.js';

/** What a purchase bought. All its paid phases have the same items. */
function boughtBy({ type, phases }: Source): PhaseItem[] {
  if (type !== 'purchase') return [];
  return phases.findLast(({ standing }) => standing === 'purchase')?.items ?? [];
}

export function hasPass(source: Source, policy: Policy): boolean {
  return boughtBy(source).some(
    (item) => item.queuedUntil !== undefined || isQueued(policy.planFor(item)),
  );
}

function startingAt(start: number | undefined, { queuedUntil: _, ...item }: PhaseItem): PhaseItem {
  return start === undefined || start <= item.through ? item : { ...item, queuedUntil: start };
}

/** When one line of a purchase stops giving its plan, if it starts at `start`. A refund ends it early. */
function endOfPass(phases: Phase[], line: PhaseItem, start: number, policy: Policy): number {
  const alone = phases.map((phase) => ({
    ...phase,
    items: phase.items
      .filter((item) => item.line === line.line)
      .map((item) => startingAt(start, item)),
  }));
  return deriveWindows(alone, policy, null).findLast(givesAccess)?.endsAt ?? -Infinity;
}

/**
 * Makes each pass wait for the same customer's earlier passes of its plan, and returns the sources
 * that this changes. A 30-day pass that is bought on day 20 of another one runs from day 30 to 60.
 */
export function requeuedPasses(sources: Iterable<Source>, policy: Policy): Source[] {
  const purchases = [...sources].filter((source) => hasPass(source, policy));
  const passes = purchases
    .flatMap((source) =>
      boughtBy(source).map((item) => ({ source, item, plan: policy.planFor(item) })),
    )
    .filter(({ plan }) => isQueued(plan))
    .sort((a, b) => a.item.through - b.item.through || compareText(a.source.id, b.source.id));
  const queues = groupBy(passes, ({ source, plan }) =>
    JSON.stringify([customerOf(source), plan!.name]),
  );

  const starts = new Map<string, number>();
  for (const queue of queues.values()) {
    let freeFrom = -Infinity;
    for (const { source, item } of queue) {
      starts.set(`${source.id} ${item.line}`, freeFrom);
      freeFrom = Math.max(freeFrom, endOfPass(source.phases, item, freeFrom, policy));
    }
  }

  return purchases.flatMap((source) => {
    const queued = (item: PhaseItem): PhaseItem =>
      startingAt(starts.get(`${source.id} ${item.line}`), item);
    const phases = source.phases.map((phase) =>
      phase.standing === 'purchase' ? { ...phase, items: phase.items.map(queued) } : phase,
    );
    return equal(phases, source.phases) ? [] : rederived({ ...source, phases }, policy);
  });
}
