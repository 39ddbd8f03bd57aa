import {
  customAllowanceAt,
  extendedBy,
  givesAccess,
  strangersAt,
  windowsAt,
  type CustomAllowance,
  type Interval,
  type Plan,
  type Source,
} from '@ledgerhook/entitlements';
import { groupBy, sumOf } from '@ledgerhook/platform';
import type { Account, AllowanceUse } from './account.js';
import { intervalAt } from './intervals.js';
import { holderOf } from './ownership.js';

// The default plan's intervals are those of the calendar, in UTC: 1 January 1973 was a Monday.
const CALENDAR_ANCHOR = Date.UTC(1973, 0, 1) / 1000;

type AccountAccess = Pick<Account, 'customer' | 'sources' | 'policy'>;
type Window = Source['windows'][number];

/** What a source, or the default plan, allows in each interval. Infinity stands for unlimited. */
export interface Allowance {
  holder: string;
  every: Interval;
  /** Its intervals count from here. */
  anchor: number;
  /** When its source's access ends, if no further event comes. */
  endsAt: number;
  amount: number;
  rollover: number;
  overage: number;
  isTrial: boolean;
  /** For the customer's own trial: the strangers' sources, whose use does not count against it. */
  apartFrom?: string[];
  /** For a custom allowance: the customer's others that it replaces. Their use counts against it. */
  replaces?: Allowance[];
}

interface HeldPlan {
  plan: Plan | null;
  quantity: number;
}

const countOf = (written: number | 'unlimited' = 0): number =>
  written === 'unlimited' ? Infinity : written;

/** The allowances of plans that one source holds add up, if their intervals are the same. */
function amountsOf(
  held: HeldPlan[],
  name: string,
): Pick<Allowance, 'every' | 'amount' | 'rollover' | 'overage'>[] {
  const given = held.flatMap(({ plan, quantity }) =>
    plan && Object.hasOwn(plan.allowances, name) ? { ...plan.allowances[name]!, quantity } : [],
  );
  return [...groupBy(given, ({ every }) => every)].map(([every, parts]) => ({
    every,
    amount: sumOf(
      parts,
      ({ amount, perUnit = 0, quantity }) => countOf(amount) + perUnit * quantity,
    ),
    rollover: sumOf(parts, ({ rollover = 0 }) => rollover),
    overage: sumOf(parts, ({ overage }) => countOf(overage)),
  }));
}

/** The leeway after a trial is still that trial. */
function isTrialWindow({ reason, startsAt }: Window, { windows }: Source): boolean {
  return (
    reason === 'trial' ||
    (reason === 'renewing' &&
      windows.some((window) => window.reason === 'trial' && window.endsAt === startsAt))
  );
}

function endOfAccess({ windows }: Source): number {
  return windows
    .filter(givesAccess)
    .reduce((end, { endsAt }) => Math.max(end, endsAt ?? Infinity), 0);
}

/** Whether the use that a trial under this holder makes counts against the allowance. */
export function sharesWithTrial({ isTrial, apartFrom }: Allowance, holder: string): boolean {
  return isTrial && !apartFrom?.includes(holder);
}

/** A subscription and its grace extension give one allowance, the larger. So do simultaneous trials. */
function addOrKeepLarger(allowances: Allowance[], allowance: Allowance): void {
  const index = allowances.findIndex(
    (other) =>
      other.every === allowance.every &&
      (other.holder === allowance.holder ||
        (sharesWithTrial(other, allowance.holder) && sharesWithTrial(allowance, other.holder))),
  );
  const rival = allowances[index];
  if (!rival) allowances.push(allowance);
  else if ((allowance.amount - rival.amount || rival.anchor - allowance.anchor) > 0)
    allowances[index] = allowance;
}

/** Allowances follow the access windows and not the invoices, so a late renewal takes none away. */
function allowancesOfPlans(
  { customer, sources, policy }: AccountAccess,
  name: string,
  at: number,
): Allowance[] {
  const allowances: Allowance[] = [];
  if (!policy.allowances.has(name)) return allowances;
  const windowsOf = sources.map((source) => windowsAt(source, at));
  const replaced = policy.replacedBy(windowsOf.flat().map(({ plan }) => plan!));

  sources.forEach((source, index) => {
    const windows = windowsOf[index]!.filter(({ plan }) => !replaced.has(plan!));
    if (windows.length === 0) return;
    // An extension of grace goes on with the subscription's interval, and what was used of it.
    const extended = extendedBy(source);
    const { id: holder, since: anchor } =
      (extended && sources.find(({ id }) => id === extended)) || source;
    const isTrial = windows.every((window) => isTrialWindow(window, source));
    const strangers = isTrial ? strangersAt(customer, sources, policy, at).map(({ id }) => id) : [];
    const held = windows.map(({ plan, quantity }) => ({ plan: policy.plan(plan!), quantity }));
    for (const amounts of amountsOf(held, name))
      addOrKeepLarger(allowances, {
        holder,
        anchor,
        endsAt: endOfAccess(source),
        isTrial,
        apartFrom: strangers.includes(holder) ? [] : strangers,
        ...amounts,
      });
  });

  const plan = policy.defaultPlan;
  const holder = holderOf(customer);
  for (const amounts of amountsOf(
    plan && !replaced.has(plan.name) ? [{ plan, quantity: 1 }] : [],
    name,
  ))
    allowances.push({
      holder,
      anchor: CALENDAR_ANCHOR,
      endsAt: Infinity,
      isTrial: false,
      ...amounts,
    });
  return allowances;
}

/**
 * A custom allowance takes over the interval and the use of the plans' largest one, so that neither its
 * start nor its end gives anything afresh. With 15 of 20 used, a custom 50 leaves 35.
 */
function customized(
  { customer, policy }: AccountAccess,
  name: string,
  ofPlans: Allowance[],
  custom: CustomAllowance,
): Allowance {
  const [largest] = ofPlans
    .filter(({ every }) => every === (custom.every ?? every))
    .sort(
      (a, b) => Number(b.amount > a.amount) - Number(b.amount < a.amount) || a.anchor - b.anchor,
    );
  const every = custom.every ?? largest?.every ?? policy.allowances.get(name) ?? 'month';
  return {
    holder: largest?.holder ?? holderOf(customer),
    anchor: largest?.anchor ?? CALENDAR_ANCHOR,
    isTrial: largest?.isTrial ?? false,
    apartFrom: largest?.apartFrom,
    every,
    endsAt: Infinity,
    amount: countOf(custom.amount),
    rollover: custom.rollover ?? 0,
    overage: countOf(custom.overage),
    replaces: ofPlans.filter((other) => other !== largest && other.every === every),
  };
}

export function allowancesAt(access: AccountAccess, name: string, at: number): Allowance[] {
  const ofPlans = allowancesOfPlans(access, name, at);
  const custom = customAllowanceAt(access.sources, name, at);
  return custom ? [customized(access, name, ofPlans, custom)] : ofPlans;
}

/**
 * What the intervals before `until` left over, before the cap. It follows from the last use and from
 * what was held at the end of each interval since, so nothing has to run when an interval ends.
 * The default plan has no start, so it rolls over from its first use on.
 */
export function leftOver(
  access: AccountAccess,
  name: string,
  { holder, every, anchor }: Allowance,
  use: AllowanceUse | undefined,
  until: number,
): number {
  let start = use?.lastUsedAt ?? (anchor === CALENDAR_ANCHOR ? until : anchor);
  let left = use?.carried ?? 0;
  let used = use?.used ?? 0;
  while (start < until) {
    const { end } = intervalAt(anchor, every, start);
    const held = allowancesAt(access, name, end - 1).find(
      (other) => other.holder === holder && other.every === every,
    );
    if (end <= (access.policy.importCutoff ?? 0)) left = 0;
    else if (!held) left -= used;
    else if (held.rollover === 0 || held.amount === Infinity) left = 0;
    else left = Math.min(left, held.rollover) + held.amount - used;
    left = Math.min(Math.max(0, left), Number.MAX_SAFE_INTEGER);
    used = 0;
    start = end;
  }
  return left;
}
