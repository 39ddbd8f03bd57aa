import type { Outlook } from '@ledgerhook/billing';
import type { HeldPlan, ScheduledChange } from '@ledgerhook/client';
import {
  extendedBy,
  givesAccess,
  windowsAt,
  type Policy,
  type Source,
} from '@ledgerhook/entitlements';
import { compareText, groupBy, isoFromSeconds, isoOrNull, sumOf } from '@ledgerhook/platform';

type Outlooks = ReadonlyMap<string, Outlook>;
type Holding = Omit<HeldPlan, 'replaced'>;

/** When the source stops giving the plan, if no event comes. Infinity for never. */
function endOfPlan({ windows }: Source, plan: string, at: number): number {
  return windows
    .filter((window) => window.plan === plan && givesAccess(window))
    .sort((a, b) => a.startsAt - b.startsAt)
    .reduce(
      (end, { startsAt, endsAt }) => (startsAt <= end ? Math.max(end, endsAt ?? Infinity) : end),
      at,
    );
}

/** The end of the period of the subscription's items that give this plan. */
function periodEnd({ phases }: Source, plan: string, policy: Policy, at: number): number | null {
  const items = phases.findLast(({ startsAt }) => startsAt <= at)?.items ?? [];
  const ends = items.flatMap((item) => (policy.planFor(item)?.name === plan ? item.through : []));
  return ends.length > 0 ? Math.min(...ends) : null;
}

function holdingsOf(
  source: Source,
  outlook: Outlook | undefined,
  policy: Policy,
  at: number,
): Holding[] {
  const { type, id } = source;
  const cancelsAt = outlook?.cancelsAt ?? null;
  return [...groupBy(windowsAt(source, at), ({ plan }) => plan)].map(([plan, windows]) => {
    const end = endOfPlan(source, plan!, at);
    const through = type === 'subscription' ? periodEnd(source, plan!, policy, at) : null;
    // A subscription in good standing expires only if its renewal never shows.
    const awaitsRenewal =
      type === 'subscription' &&
      source.windows.some(
        (next) => next.plan === plan && next.startsAt === end && next.reason === 'expired',
      );
    const renews = through !== null && through < (cancelsAt ?? Infinity) && through < end;
    return {
      plan: plan!,
      quantity: sumOf(windows, ({ quantity }) => quantity),
      reason: (windows.find(({ reason }) => reason === 'grace') ?? windows[0]!).reason,
      source: { type, id },
      renewsAt: isoOrNull(renews ? through : null),
      cancelsAt: isoOrNull(cancelsAt),
      endsAt: isoOrNull(awaitsRenewal ? cancelsAt : end),
    };
  });
}

/** One entry for each plan of each source, and then the default plan. */
export function heldPlans(
  sources: readonly Source[],
  outlooks: Outlooks,
  policy: Policy,
  at: number,
): HeldPlan[] {
  const holdings = sources
    .toSorted((a, b) => a.since - b.since || compareText(a.id, b.id))
    .flatMap((source) => {
      // An extension of grace does not add to its subscription, so it shows only once that has ended.
      const extended = sources.find(({ id }) => id === extendedBy(source));
      const covered = extended ? windowsAt(extended, at) : [];
      return holdingsOf(source, outlooks.get(source.id), policy, at).filter(({ plan, quantity }) =>
        covered.every((window) => window.plan !== plan || window.quantity < quantity),
      );
    });
  if (policy.defaultPlan) {
    const never = { renewsAt: null, cancelsAt: null, endsAt: null };
    holdings.push({
      plan: policy.defaultPlan.name,
      quantity: 1,
      reason: 'default',
      source: null,
      ...never,
    });
  }
  const replaced = policy.replacedBy(holdings.map(({ plan }) => plan));
  return holdings.map((holding) => ({ ...holding, replaced: replaced.has(holding.plan) }));
}

export function earliestChange(
  sources: readonly Source[],
  outlooks: Outlooks,
): ScheduledChange | null {
  const [first] = sources
    .flatMap(({ id }) => {
      const change = outlooks.get(id)?.change;
      return change ? { id, ...change } : [];
    })
    .sort((a, b) => a.at - b.at || compareText(a.id, b.id));
  if (!first) return null;
  return {
    at: isoFromSeconds(first.at),
    plans: first.plans,
    source: { type: 'subscription', id: first.id },
  };
}
