import { distinct } from '@ledgerhook/platform';
import type { Plan, Policy } from '../policy/policy.js';
import { owedUnits } from './owed-units.js';
import type { Phase, PhaseItem } from './phases.js';
import {
  badFrom,
  cutShort,
  isQueued,
  isRecurring,
  reasonToTakeBack,
  scheduleOf,
  type Schedule,
} from './rules.js';
import { givesAccess, type Reason, type SourceWindow } from './windows.js';

/** The plan that an item gives. `until` is finite for a plan that is only kept for a grace. */
interface Holding {
  plan: Plan;
  quantity: number;
  until: number;
}

function windowsOf(
  schedule: Schedule,
  plan: string | null,
  quantity: number,
  from: number,
  to: number,
): SourceWindow[] {
  const windows: SourceWindow[] = [];
  let startsAt = from;
  for (const [reason, until] of schedule) {
    const endsAt = Math.min(until, to);
    if (endsAt <= startsAt) continue;
    windows.push({ plan, quantity, startsAt, endsAt: endsAt === Infinity ? null : endsAt, reason });
    startsAt = endsAt;
  }
  return windows;
}

/** A metered item is never a seat, and passes that queue up are held one at a time. */
function unitsOf(phase: Phase, { metered, quantity }: PhaseItem, plan: Plan): number {
  return metered ? 0 : phase.standing === 'purchase' && isQueued(plan) ? 1 : quantity;
}

/**
 * The holding of each item. A price with no plan gives nothing, unless it took the place of one
 * that had a plan: then that plan is kept for its grace, once, however many moves follow.
 */
function holdingsOf(
  phase: Phase,
  policy: Policy,
  before: Map<string, Holding | null>,
): (Holding | null)[] {
  const plans = phase.items.map((item) => policy.planFor(item));
  // A new price takes the place of a base plan before that of another unnamed price or an add-on.
  const rank = (holding: Holding | null): number => (!holding ? 1 : holding.plan.addOn ? 2 : 0);
  const dropped = [...before]
    .filter(
      ([price, holding]) =>
        !phase.items.some((item) => item.price === price) &&
        !(holding && plans.includes(holding.plan)),
    )
    .map(([, holding]) => holding)
    .sort((a, b) => rank(a) - rank(b));
  return phase.items.map((item, index) => {
    const plan = plans[index];
    if (plan) return { plan, quantity: unitsOf(phase, item, plan), until: Infinity };
    const last = before.has(item.price) ? before.get(item.price) : dropped.shift();
    if (!last) return null;
    return { ...last, until: Math.min(last.until, phase.startsAt + last.plan.access.grace) };
  });
}

function inGrace(schedule: Schedule): Schedule {
  return schedule.map(([reason, until]) => [givesAccess({ reason }) ? 'grace' : reason, until]);
}

/** For each of an item's changes that goes bad under the policy: when it first does, and why. */
function badChanges(
  phase: Phase,
  item: PhaseItem,
  holding: Holding | null,
  policy: Policy,
): Map<PhaseItem, { from: number; reason: Reason }> {
  const bad = new Map<PhaseItem, { from: number; reason: Reason }>();
  for (const change of [...(item.earlier ?? []), item]) {
    for (const trouble of change.troubles ?? []) {
      const named = policy.planFor(change);
      const plan = named ?? holding?.plan ?? null;
      const reason = reasonToTakeBack(trouble.kind, plan, isRecurring(phase));
      // If a plan is kept only until some time, its grace period ends then too.
      const from = Math.min(badFrom(trouble, plan), (!named && holding?.until) || Infinity);
      if (reason && from < (bad.get(change)?.from ?? Infinity)) bad.set(change, { from, reason });
    }
  }
  return bad;
}

/** The units that are not owed give their plan. Those that are owed give a refusal with its reason. */
function windowsOfItem(
  phase: Phase,
  item: PhaseItem,
  holding: Holding | null,
  policy: Policy,
  endsAt: number,
): SourceWindow[] {
  const startsAt = Math.max(phase.startsAt, item.queuedUntil ?? -Infinity);
  const stopsAt = phase.standing === 'processing' ? Infinity : (phase.stopsAt ?? Infinity);
  const bad = badChanges(phase, item, holding, policy);
  const inTheEnd = owedUnits(item, (change) => bad.get(change)?.reason ?? null);
  const moments = distinct([...bad.values()].map(({ from }) => from))
    .filter((moment) => startsAt < moment && moment < endsAt)
    .sort((a, b) => a - b);

  return [startsAt, ...moments].flatMap((from, index) => {
    const windows: SourceWindow[] = [];
    const give = (schedule: Schedule, plan: Plan, quantity: number): void => {
      const stopped = cutShort(schedule, stopsAt, 'canceled');
      windows.push(...windowsOf(stopped, plan.name, quantity, from, moments[index] ?? endsAt));
    };
    const { owed, reason, displaced } = owedUnits(item, (change) => {
      const known = bad.get(change);
      return known && known.from <= from ? known.reason : null;
    });

    if (holding && reason) give([[reason, Infinity]], holding.plan, holding.quantity);
    if (holding && (owed === 0 || owed < item.quantity)) {
      const { plan, quantity, until } = holding;
      const schedule = scheduleOf(phase, item, plan);
      const willEnd = until < Infinity || inTheEnd.owed > owed;
      give(
        cutShort(willEnd ? inGrace(schedule) : schedule, until, 'not_entitled'),
        plan,
        owed > 0 ? Math.min(quantity, item.quantity - owed) : quantity,
      );
    }
    for (const units of displaced) {
      const plan = policy.planFor(units);
      if (!plan || (units.through !== item.through && units.through <= from)) continue;
      // Units of the item's own period renew with it, so they have its leeway.
      const schedule: Schedule =
        units.through === item.through
          ? scheduleOf(phase, item, plan)
          : cutShort([['subscribed', Infinity]], units.through, reason!);
      const stays = inTheEnd.displaced.some(
        ({ price, quantity }) => price === units.price && quantity >= units.quantity,
      );
      // Within one plan, the total is capped at the greater of the old and the new quantity.
      const notOwed = plan === holding?.plan ? item.quantity - owed : 0;
      const most = Math.max(units.quantity, item.quantity) - notOwed;
      give(stays ? schedule : inGrace(schedule), plan, Math.min(most, unitsOf(phase, units, plan)));
    }
    return windows;
  });
}

function windowsOfPhase(
  phase: Phase,
  endsAt: number,
  holdings: (Holding | null)[],
  policy: Policy,
): SourceWindow[] {
  const { startsAt, standing, items, stopsAt, limits } = phase;
  if (limits && standing === 'grant')
    return windowsOf([['grant', Infinity]], null, 1, startsAt, endsAt).map((window) => ({
      ...window,
      limits,
    }));
  const windows =
    standing === 'processing' && items.length === 0
      ? windowsOf([['processing', stopsAt ?? Infinity]], null, 0, startsAt, endsAt)
      : items.flatMap((item, i) => windowsOfItem(phase, item, holdings[i]!, policy, endsAt));
  for (const window of windows) {
    if (phase.estimated && window.startsAt === startsAt) window.estimated = true;
    if (phase.underReview) window.underReview = true;
  }
  return windows;
}

/** What a source's phases give under a policy, leaving out the phases that ended by `from`. */
export function deriveWindows(
  phases: readonly Phase[],
  policy: Policy,
  from: number | null,
): SourceWindow[] {
  const windows: SourceWindow[] = [];
  let before = new Map<string, Holding | null>();
  phases.forEach((phase, index) => {
    const endsAt = phases[index + 1]?.startsAt ?? Infinity;
    const holdings = holdingsOf(phase, policy, before);
    if (from === null || endsAt > from)
      windows.push(...windowsOfPhase(phase, endsAt, holdings, policy));
    before = new Map();
    if (!isRecurring(phase) && phase.standing !== 'paused') return;
    holdings.forEach((holding, item) => before.set(phase.items[item]!.price, holding));
  });
  return windows;
}

/** The prices that the source is paid for now. A set-up fee is not meant to buy a plan. */
export function pricesPaidFor(phases: readonly Phase[]): PhaseItem[] {
  const last = phases.at(-1);
  return last && !last.provisional && (isRecurring(last) || last.standing === 'purchase')
    ? last.items.filter(({ setupFee }) => !setupFee)
    : [];
}
