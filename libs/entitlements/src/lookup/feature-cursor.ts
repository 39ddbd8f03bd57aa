import { distinct, flatMap, groupBy } from '@ledgerhook/platform';
import { latestLimits } from '../access/custom-limits.js';
import type { CustomFeature, CustomLimits } from '../access/phases.js';
import { givesAccess, type Reason } from '../access/windows.js';
import type { Answer, SourceRef } from './answers.js';
import { Limit, type PlanQuantity } from './limit.js';

/** A window, or a time in which a plan is refused. `endsAt` is Infinity if it has no end. */
export interface PlanInterval extends PlanQuantity {
  startsAt: number;
  endsAt: number;
  reason: Reason;
  /** Null for the default plan. */
  source: SourceRef | null;
  /** In place of a plan. */
  limits?: CustomLimits;
  estimated: boolean;
  underReview: boolean;
}

export type FeatureState = Pick<
  Answer,
  'allowed' | 'reason' | 'limit' | 'source' | 'underReview' | 'processing'
>;

// If several refusals apply, a lookup reports one of these first, and otherwise the latest.
const REFUSAL_PRIORITY: Partial<Record<Reason, number>> = {
  suspended: Infinity,
  processing: Number.MAX_VALUE,
};

/** For each window, when its source stops giving the feature without a break. */
function unbrokenEnds(windows: PlanInterval[]): Map<PlanInterval, { end: number }> {
  const runs = new Map<PlanInterval, { end: number }>();
  for (const ofSource of groupBy(windows, (window) => window.source).values()) {
    let run = { end: -Infinity };
    for (const window of ofSource) {
      if (window.startsAt > run.end) run = { end: -Infinity };
      run.end = Math.max(run.end, window.endsAt);
      runs.set(window, run);
    }
  }
  return runs;
}

function concerns({ plan, limits, reason }: PlanInterval, feature: string): boolean {
  if (limits) return Object.hasOwn(limits.features, feature);
  return reason === 'processing' || !!plan?.features.has(feature);
}

function customState(
  value: CustomFeature,
  quantity: number,
): Pick<FeatureState, 'allowed' | 'reason' | 'limit'> {
  if (value === false) return { allowed: false, reason: 'not_entitled', limit: null };
  const limit = typeof value === 'number' ? value : null;
  const allowed = limit === null || quantity <= limit;
  return { allowed, reason: allowed ? 'grant' : 'over_limit', limit };
}

/** Moves forward in time over one feature's windows. Each is added once and removed once. */
export class FeatureCursor {
  /** The times after `from` at which a window starts or ends, in order. */
  readonly moments: number[];
  private readonly starting: PlanInterval[];
  private readonly ending: PlanInterval[];
  private readonly runs: Map<PlanInterval, { end: number }>;
  private readonly limit: Limit;
  private readonly refusals = new Set<PlanInterval>();
  private readonly custom = new Map<CustomLimits, PlanInterval>();
  private longest: PlanInterval | undefined;
  private processing = 0;
  private underReview = 0;

  /** `intervals` are in order of start. */
  constructor(
    private readonly feature: string,
    intervals: PlanInterval[],
    from: number,
  ) {
    const relevant = intervals.filter(
      (interval) => interval.endsAt > from && concerns(interval, feature),
    );
    this.starting = relevant.toReversed();
    this.ending = relevant
      .filter(({ endsAt }) => endsAt < Infinity)
      .sort((a, b) => b.endsAt - a.endsAt);
    this.runs = unbrokenEnds(relevant.filter(givesAccess));
    this.moments = distinct(flatMap(relevant, ({ startsAt, endsAt }) => [startsAt, endsAt]))
      .filter((moment) => moment > from && moment < Infinity)
      .sort((a, b) => a - b);
    this.limit = new Limit(feature);
  }

  /** Each call's moment must be later than the last one's. */
  stateAt(moment: number, quantity: number): FeatureState {
    while ((this.starting.at(-1)?.startsAt ?? Infinity) <= moment)
      this.count(this.starting.pop()!, 1);
    while ((this.ending.at(-1)?.endsAt ?? Infinity) <= moment) this.count(this.ending.pop()!, -1);
    const processing = this.processing > 0;
    if (this.custom.size > 0) {
      const limits = latestLimits(this.custom.keys())!;
      const { source } = this.custom.get(limits)!;
      return {
        ...customState(limits.features[this.feature]!, quantity),
        source,
        underReview: false,
        processing,
      };
    }
    if (this.limit.planCount === 0) {
      const {
        reason = 'not_entitled',
        source = null,
        underReview = false,
      } = this.firstRefusal() ?? {};
      return { allowed: false, reason, limit: null, source, underReview, processing };
    }
    const limit = this.limit.value;
    const allowed = limit === null || quantity <= limit;
    const window = this.longest && this.longest.endsAt > moment ? this.longest : undefined;
    const reason = allowed ? (window?.reason ?? 'default') : 'over_limit';
    return {
      allowed,
      reason,
      limit,
      source: window?.source ?? null,
      underReview: this.underReview > 0,
      processing,
    };
  }

  private count(interval: PlanInterval, sign: 1 | -1): void {
    if (interval.reason === 'processing') this.processing += sign;
    if (interval.limits && givesAccess(interval)) {
      if (sign > 0) this.custom.set(interval.limits, interval);
      // The same limits may have started again, after a suspension.
      else if (this.custom.get(interval.limits) === interval) this.custom.delete(interval.limits);
    } else if (givesAccess(interval)) {
      this.limit.count(interval, sign);
      if (interval.underReview) this.underReview += sign;
      if (sign > 0 && interval.source && (!this.longest || this.outlasts(interval, this.longest)))
        this.longest = interval;
    } else if (sign < 0) {
      this.refusals.delete(interval);
    } else if (!interval.plan || interval.plan.features.has(this.feature)) {
      this.refusals.add(interval);
    }
  }

  private outlasts(a: PlanInterval, b: PlanInterval): boolean {
    const [endOfA, endOfB] = [this.runs.get(a)!.end, this.runs.get(b)!.end];
    return endOfA === endOfB ? a.endsAt > b.endsAt : endOfA > endOfB;
  }

  private firstRefusal(): PlanInterval | undefined {
    const priority = (interval: PlanInterval): number =>
      REFUSAL_PRIORITY[interval.reason] ?? interval.startsAt;
    let first: PlanInterval | undefined;
    for (const interval of this.refusals)
      if (!first || priority(interval) > priority(first)) first = interval;
    return first;
  }
}
