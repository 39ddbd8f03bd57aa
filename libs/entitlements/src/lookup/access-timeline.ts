import { compareText, distinct, isoFromSeconds, isoOrNull } from '@ledgerhook/platform';
import { extendedBy } from '../access/extensions.js';
import type { Source } from '../access/source.js';
import { givesAccess } from '../access/windows.js';
import { strangersAt } from '../access/strangers.js';
import type { Plan, Policy } from '../policy/policy.js';
import type { AccessWindow, Answer, OverdueBill, SourceRef } from './answers.js';
import { FeatureCursor, type PlanInterval, type FeatureState } from './feature-cursor.js';
import { withoutReplacedPlans } from './replaced-plans.js';

// The same tolerance as for the time of a webhook's signature.
const CLOCK_SKEW_SECONDS_MAX = 300;

/**
 * The time that counts as now. If Stripe's clock is 2 s ahead of ours, a purchase starts 2 s in our
 * future, and the buyer would be refused until then. So now is never before the latest event.
 */
export function presentMoment(sources: readonly Source[], clockSeconds: number): number {
  const reachable = (at: number): boolean => at <= clockSeconds + CLOCK_SKEW_SECONDS_MAX;
  return sources.reduce(
    (at, { lastEventAt }) => (reachable(lastEventAt) ? Math.max(at, lastEventAt) : at),
    clockSeconds,
  );
}

function sameState(a: FeatureState, b: FeatureState): boolean {
  return (Object.keys(a) as (keyof FeatureState)[]).every((key) =>
    key === 'source' ? a.source?.id === b.source?.id : a[key] === b[key],
  );
}

function defaultWindow(plan: Plan): PlanInterval {
  return {
    plan,
    quantity: 1,
    graceGroup: null,
    startsAt: -Infinity,
    endsAt: Infinity,
    reason: 'default',
    source: null,
    estimated: false,
    underReview: false,
  };
}

/** An answer, and the moments and quantities for which it is the same. `until` is excluded. */
export interface AnswerRange {
  answer: Answer;
  from: number;
  until: number;
  quantityMin: number;
  quantityMax: number;
}

/** One customer's past, present and future windows, and the answers that follow from them. */
export class AccessTimeline {
  /** In order of start. */
  private readonly intervals: (PlanInterval & { source: SourceRef })[];

  constructor(
    private readonly customer: string,
    private readonly sources: readonly Source[],
    private readonly policy: Policy,
  ) {
    const extended = sources.map(extendedBy);
    const withExtensions = new Set(extended);
    this.intervals = sources
      .flatMap(({ id, type, windows }, index) => {
        const source = { type, id };
        const subscriptionId = withExtensions.has(id) ? id : extended[index];
        const graceGroup = subscriptionId ? { subscriptionId, sourceId: id } : null;
        return windows.map((interval) => ({
          plan: interval.plan === null ? null : policy.plan(interval.plan),
          quantity: interval.quantity,
          limits: interval.limits,
          graceGroup,
          startsAt: interval.startsAt,
          endsAt: interval.endsAt ?? Infinity,
          reason: interval.reason,
          source: interval.suspension
            ? { type: 'suspension' as const, id: interval.suspension }
            : source,
          estimated: interval.estimated ?? false,
          underReview: interval.underReview ?? false,
        }));
      })
      .sort((a, b) => a.startsAt - b.startsAt || compareText(a.source.id, b.source.id));
  }

  answer(feature: string, at: number, quantity = 1): Answer {
    return this.answerRange(feature, at, quantity).answer;
  }

  answerRange(feature: string, at: number, quantity: number): AnswerRange {
    const { importing, defaultPlan } = this.policy;
    const intervals = defaultPlan
      ? [defaultWindow(defaultPlan), ...this.intervals]
      : this.intervals;
    const cursor = new FeatureCursor(feature, withoutReplacedPlans(intervals), at);
    let [quantityMin, quantityMax] = [0, Infinity];
    // The quantity matters only by which of the limits it exceeds.
    const stateAt = (moment: number): FeatureState => {
      const found = cursor.stateAt(moment, quantity);
      const limit = found.limit ?? Infinity;
      if (quantity > limit) quantityMin = Math.max(quantityMin, Math.floor(limit) + 1);
      else quantityMax = Math.min(quantityMax, limit);
      return found;
    };
    const state = stateAt(at);
    let validUntil: number | null = null;
    let endsAt: number | null = null;
    for (const moment of cursor.moments) {
      const later = stateAt(moment);
      if (!sameState(state, later)) validUntil ??= moment;
      if (state.allowed && !later.allowed) endsAt = moment;
      if (validUntil !== null && (!state.allowed || endsAt !== null)) break;
    }
    const answer: Answer = {
      customer: this.customer,
      feature,
      allowed: state.allowed,
      reason: importing && state.reason === 'not_entitled' ? 'processing' : state.reason,
      limit: state.limit,
      endsAt: isoOrNull(endsAt),
      source: state.source,
      underReview: state.underReview,
      processing: state.processing || importing,
      validUntil: isoOrNull(validUntil),
    };
    return { answer, from: at, until: validUntil ?? Infinity, quantityMin, quantityMax };
  }

  features(at: number): Record<string, Answer> {
    return Object.fromEntries(this.featureNames(at).map((name) => [name, this.answer(name, at)]));
  }

  featureNames(at: number): string[] {
    return this.policy.document
      ? [...this.policy.features]
      : distinct(
          this.intervals
            .filter(({ endsAt }) => endsAt > at)
            .flatMap(({ plan, limits }) => plan?.name ?? Object.keys(limits?.features ?? {})),
        ).sort(compareText);
  }

  /** The windows that have not ended, less the times in which another plan replaces theirs. */
  windowsFrom(at: number): AccessWindow[] {
    return withoutReplacedPlans(this.intervals)
      .filter((interval) => interval.endsAt > at && givesAccess(interval) && !interval.limits)
      .map(({ plan, quantity, startsAt, endsAt, reason, source, estimated }) => ({
        plan: plan!.name,
        quantity,
        startsAt: isoFromSeconds(startsAt),
        endsAt: isoOrNull(endsAt),
        reason,
        source: source!,
        estimated,
      }));
  }

  /** The next moment at which any window starts or ends. */
  nextBoundary(at: number): number | null {
    let next = Infinity;
    for (const { startsAt, endsAt } of this.intervals.filter(givesAccess)) {
      if (endsAt > at) next = Math.min(next, startsAt > at ? startsAt : endsAt);
    }
    return next === Infinity ? null : next;
  }

  /** The next moment at which any interval or phase starts or ends. Until then, nothing changes. */
  steadyUntil(at: number): number {
    return [
      ...this.intervals.flatMap(({ startsAt, endsAt }) => [startsAt, endsAt]),
      ...this.sources.flatMap(({ phases }) =>
        phases.flatMap(({ startsAt, stopsAt }) => [startsAt, stopsAt ?? Infinity]),
      ),
    ].reduce((next, moment) => (moment > at ? Math.min(next, moment) : next), Infinity);
  }

  isProcessing(at: number): boolean {
    return (
      this.policy.importing ||
      this.intervals.some(
        (interval) =>
          interval.reason === 'processing' && interval.startsAt <= at && at < interval.endsAt,
      )
    );
  }

  overdue(at: number): OverdueBill | null {
    const strangers = strangersAt(this.customer, this.sources, this.policy, at);
    const own = this.sources.filter((source) => !strangers.includes(source));
    const bills = own.flatMap(({ id, type, phases }) => {
      const phase = phases.findLast(({ startsAt }) => startsAt <= at);
      return phase?.overdue && at < (phase.stopsAt ?? Infinity)
        ? [{ ...phase.overdue.bill, source: { type, id } }]
        : [];
    });
    const [bill] = bills.sort((a, b) => compareText(a.source.id, b.source.id));
    return bill ? { ...bill, nextAttemptAt: isoOrNull(bill.nextAttemptAt) } : null;
  }
}
