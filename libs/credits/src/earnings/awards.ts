import {
  reasonToTakeBack,
  type Interval,
  type Plan,
  type Policy,
  type ReversalKind,
} from '@ledgerhook/entitlements';
import { AVERAGE_SECONDS } from '../balance/intervals.js';
import type { Earning, EndedSubscription, Gift, StoredEarning, Award } from './earning.js';

const REVERSAL_KINDS: ReversalKind[] = ['refund', 'dispute_open', 'dispute_lost', 'unpaid'];
// A calendar month is up to 8% shorter than the average one.
const MONTHS_TOLERANCE = 0.1;

/** How many of a plan's `per` intervals a length of time is: 12 months for a year, 1 for February. */
function intervalsIn(seconds: number, per: Interval): number {
  if (per === 'day' || per === 'week') return seconds / AVERAGE_SECONDS[per];
  const months = seconds / AVERAGE_SECONDS.month;
  const whole = Math.round(months);
  const counted = whole > 0 && Math.abs(months - whole) < MONTHS_TOLERANCE ? whole : months;
  return per === 'year' ? counted / 12 : counted;
}

/** A plan with 100 credits gives 300 for three one-time units, but 100 for a period with three seats. */
function giftsOf(
  { item, period }: Pick<Earning, 'item' | 'period'>,
  plan: Plan,
  givenAt: number,
): Gift[] {
  const seconds = period ? period.end - period.wholeStart : plan.duration;
  return Object.entries(plan.credits).map(([name, written]) => {
    const {
      amount = 0,
      perUnit,
      per,
      expires,
    } = typeof written === 'number' ? { amount: written } : written;
    const isPerUnit = perUnit !== undefined;
    const units = isPerUnit || !period ? item.quantity : 1;
    const times = per && seconds !== Infinity ? intervalsIn(seconds, per) : 1;
    return {
      name,
      amount: (perUnit ?? amount) * units * times,
      isPerUnit,
      expiresAt: expires ? givenAt + expires : null,
    };
  });
}

/** The reversals that take a payment's credits back. Without a plan, those that always do. */
export function takenBackBy(plan: Plan | null, isRecurring: boolean): ReversalKind[] {
  if (!plan) return isRecurring ? ['dispute_lost', 'unpaid'] : ['refund', 'dispute_lost', 'unpaid'];
  return REVERSAL_KINDS.filter((kind) => reasonToTakeBack(kind, plan, isRecurring));
}

/** Without a policy file every product is a plan, but none has been named yet. */
export function namedPlan({ item }: Pick<Earning, 'item'>, policy: Policy): Plan | null {
  return policy.document && policy.planFor(item);
}

export interface EarningContext {
  policy: Policy;
  now: number;
  /** Whether the customer holds another plan that replaces this one. */
  isReplaced: (earning: StoredEarning, plan: string) => boolean;
}

function awardOf(
  earning: StoredEarning,
  givenAt: number,
  { policy, isReplaced }: EarningContext,
): Award | null {
  const plan = namedPlan(earning, policy);
  if (!plan) return null;
  // What was paid for is always given: the customer may be moving down to this plan.
  const givesNothing = earning.period?.isFree && isReplaced(earning, plan.name);
  return {
    plan: plan.name,
    gives: givesNothing ? [] : giftsOf(earning, plan, givenAt),
    takenBackBy: takenBackBy(plan, earning.period !== null),
  };
}

/** The stored earnings with the updates applied. Those whose price a plan now names get their award. */
export function updatedEarnings(
  stored: readonly StoredEarning[],
  seen: readonly Earning[],
  ended: readonly EndedSubscription[],
  context: EarningContext,
): StoredEarning[] {
  const all = new Map(stored.map((earning) => [earning.key, earning]));
  for (const { isNew, ...earning } of seen) {
    const known = all.get(earning.key);
    if (known) {
      const { payer, reversals, refundedShare, item, period } = earning;
      const award = known.award && {
        ...known.award,
        takenBackBy:
          known.award.takenBackBy ??
          takenBackBy(namedPlan(earning, context.policy), !!known.period),
      };
      all.set(known.key, {
        ...known,
        payer,
        reversals,
        refundedShare,
        award,
        item: award ? known.item : item,
        period: known.period && { ...known.period, isHeld: period?.isHeld ?? false },
      });
    } else if (isNew) {
      const added: StoredEarning = Object.assign(earning, { award: null });
      added.award = awardOf(added, added.paidAt, context);
      all.set(added.key, added);
    }
  }

  const endOf = new Map(ended.map(({ id, endedAt }) => [id, endedAt]));
  for (const { sourceId, endedAt } of [...stored, ...seen])
    if (endedAt !== null) endOf.set(sourceId, endedAt);
  return [...all.values()].map((earning) => ({
    ...earning,
    endedAt: endOf.get(earning.sourceId) ?? null,
    award: earning.award ?? awardOf(earning, context.now, context),
  }));
}
