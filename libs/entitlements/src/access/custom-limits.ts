import { isoFromSeconds, isoOrNull } from '@ledgerhook/platform';
import type { CustomAllowance, CustomFeature, CustomLimits } from './phases.js';
import type { Source } from './source.js';
import { givesAccess } from './windows.js';

/** A grant of custom limits, as an operator sees it. */
export interface CustomLimitsView {
  /** The id of the grant. */
  id: string;
  features: Record<string, CustomFeature>;
  allowances: Record<string, CustomAllowance>;
  startsAt: string;
  endsAt: string | null;
}

/** Of several custom limits for one name, the one that was made last counts. */
export function latestLimits(all: Iterable<CustomLimits>): CustomLimits | undefined {
  let latest: CustomLimits | undefined;
  for (const limits of all) if (!latest || limits.order > latest.order) latest = limits;
  return latest;
}

/** What replaces the plans' allowances of this name at this moment, if anything does. */
export function customAllowanceAt(
  sources: readonly Source[],
  name: string,
  at: number,
): CustomAllowance | undefined {
  const inForce = sources.flatMap(({ type, windows }) =>
    type === 'grant'
      ? windows.flatMap(({ limits, reason, startsAt, endsAt }) =>
          limits &&
          Object.hasOwn(limits.allowances, name) &&
          givesAccess({ reason }) &&
          startsAt <= at &&
          at < (endsAt ?? Infinity)
            ? limits
            : [],
        )
      : [],
  );
  return latestLimits(inForce)?.allowances[name];
}

/** Those that have not ended by `at`, in the order in which they were made. */
export function customLimitsFrom(sources: readonly Source[], at: number): CustomLimitsView[] {
  return sources
    .flatMap(({ id, phases: [first, end] }) =>
      first?.limits && first.standing === 'grant' && (end?.startsAt ?? Infinity) > at
        ? { id, limits: first.limits, startsAt: first.startsAt, endsAt: end?.startsAt ?? null }
        : [],
    )
    .sort((a, b) => a.limits.order - b.limits.order)
    .map(({ id, limits: { features, allowances }, startsAt, endsAt }) => ({
      id,
      features,
      allowances,
      startsAt: isoFromSeconds(startsAt),
      endsAt: isoOrNull(endsAt),
    }));
}
