import { compareText, distinct, groupBy, isoFromSeconds, isoOrNull } from '@ledgerhook/platform';
import type { Source } from '../access/source.js';
import { isWindow, type Reason } from '../access/spans.js';
import type { Plan, Policy } from '../policy/policy.js';
import type { AccessWindow, Answer, OverdueBill, SourceRef } from './answers.js';

// As far as a signature's time may differ from ours.
const CLOCK_SKEW_SECONDS_MAX = 300;

interface Held {
  plan: Plan | null;
  quantity: number;
  startsAt: number;
  endsAt: number;
  reason: Reason;
  source: SourceRef;
  estimated: boolean;
  underReview: boolean;
}

type State = Pick<Answer, 'allowed' | 'reason' | 'limit' | 'source' | 'underReview' | 'processing'>;

/** What Stripe has told us has happened, even if our clock has not reached its second yet. */
export function presentMoment(sources: readonly Source[], clockSeconds: number): number {
  const reachable = (at: number): boolean => at <= clockSeconds + CLOCK_SKEW_SECONDS_MAX;
  return sources.reduce(
    (at, { newsAt }) => (reachable(newsAt) ? Math.max(at, newsAt) : at),
    clockSeconds,
  );
}

/** The greater of the highest flat limit and the sum of those by unit, plus the add-ons. */
function limitOf(
  feature: string,
  holdings: { plan: Plan | null; quantity: number }[],
): number | null {
  let flat = 0;
  let byUnit = 0;
  let addOns = 0;
  for (const { plan, quantity } of holdings) {
    const value = plan!.features.get(feature)!;
    if (value === true || value === 'unlimited') return null;
    const amount = typeof value === 'number' ? value : value.perUnit * quantity;
    if (plan!.addOn) addOns += amount;
    else if (typeof value === 'number') flat = Math.max(flat, amount);
    else byUnit += amount;
  }
  return Math.max(flat, byUnit) + addOns;
}

/** For each window, when its source stops giving the feature without a break. */
function unbrokenEnds(windows: Held[]): Map<Held, number> {
  const ends = new Map<Held, number>();
  for (const ofSource of groupBy(windows, (window) => window.source).values()) {
    let run: Held[] = [];
    let end = -Infinity;
    const closeRun = (): void => run.forEach((window) => ends.set(window, end));
    for (const window of ofSource) {
      if (window.startsAt > end) {
        closeRun();
        run = [];
      }
      run.push(window);
      end = Math.max(end, window.endsAt);
    }
    closeRun();
  }
  return ends;
}

function best<T>(items: T[], score: (item: T) => number): T | undefined {
  return items.reduce<T | undefined>(
    (top, item) => (!top || score(item) > score(top) ? item : top),
    undefined,
  );
}

function sameState(a: State, b: State): boolean {
  return (Object.keys(a) as (keyof State)[]).every((key) =>
    key === 'source' ? a.source?.id === b.source?.id : a[key] === b[key],
  );
}

// Of several refusals, these are told before any other; else the latest is.
const URGENCY: Partial<Record<Reason, number>> = {
  suspended: Infinity,
  processing: Number.MAX_VALUE,
};

/** All that one customer holds, has held and will hold, and the answers that follow from it. */
export class Holdings {
  /** In order of start. */
  private readonly spans: Held[];

  constructor(
    private readonly customer: string,
    private readonly sources: readonly Source[],
    private readonly policy: Policy,
  ) {
    this.spans = sources
      .flatMap(({ id, type, spans }) => {
        const source = { type, id };
        return spans.map((span) => ({
          plan: span.plan === null ? null : policy.plan(span.plan),
          quantity: span.quantity,
          startsAt: span.startsAt,
          endsAt: span.endsAt ?? Infinity,
          reason: span.reason,
          source: span.suspension ? { type: 'suspension' as const, id: span.suspension } : source,
          estimated: span.estimated ?? false,
          underReview: span.underReview ?? false,
        }));
      })
      .sort((a, b) => a.startsAt - b.startsAt || compareText(a.source.id, b.source.id));
  }

  answer(feature: string, at: number, quantity = 1): Answer {
    const bears = (span: Held): boolean =>
      span.reason === 'processing' || !!span.plan?.features.has(feature);
    const spans = this.spans.filter((span) => span.endsAt > at && bears(span));
    const ends = unbrokenEnds(spans.filter(isWindow));
    const moments = distinct(spans.flatMap((span) => [span.startsAt, span.endsAt]))
      .filter((moment) => moment > at && moment < Infinity)
      .sort((a, b) => a - b);

    let active: Held[] = [];
    let next = 0;
    const stateAt = (moment: number): State => {
      while (next < spans.length && spans[next]!.startsAt <= moment) active.push(spans[next++]!);
      active = active.filter((span) => span.endsAt > moment);
      return this.stateOf(feature, quantity, active, ends);
    };
    const state = stateAt(at);
    let validUntil: number | null = null;
    let endsAt: number | null = null;
    for (const moment of moments) {
      const later = stateAt(moment);
      if (!sameState(state, later)) validUntil ??= moment;
      if (state.allowed && !later.allowed) endsAt = moment;
      if (validUntil !== null && (!state.allowed || endsAt !== null)) break;
    }
    return {
      customer: this.customer,
      feature,
      allowed: state.allowed,
      reason: state.reason,
      limit: state.limit,
      endsAt: isoOrNull(endsAt),
      source: state.source,
      underReview: state.underReview,
      processing: state.processing,
      validUntil: isoOrNull(validUntil),
    };
  }

  features(at: number): Record<string, Answer> {
    const names = this.policy.document
      ? [...this.policy.features]
      : distinct(this.spans.map((span) => (span.endsAt > at ? span.plan?.name : null))).sort(
          compareText,
        );
    return Object.fromEntries(names.map((name) => [name, this.answer(name, at)]));
  }

  windowsFrom(at: number): AccessWindow[] {
    return this.spans
      .filter((span) => span.endsAt > at && isWindow(span))
      .map(({ plan, quantity, startsAt, endsAt, reason, source, estimated }) => ({
        plan: plan!.name,
        quantity,
        startsAt: isoFromSeconds(startsAt),
        endsAt: isoOrNull(endsAt),
        reason,
        source,
        estimated,
      }));
  }

  /** The next moment at which any window opens or lapses. */
  nextBoundary(at: number): number | null {
    let next = Infinity;
    for (const { startsAt, endsAt } of this.spans.filter(isWindow)) {
      if (endsAt > at) next = Math.min(next, startsAt > at ? startsAt : endsAt);
    }
    return next === Infinity ? null : next;
  }

  isProcessing(at: number): boolean {
    return this.spans.some(
      (span) => span.reason === 'processing' && span.startsAt <= at && at < span.endsAt,
    );
  }

  overdue(at: number): OverdueBill | null {
    const bills = this.sources.flatMap(({ id, type, terms }) => {
      const term = terms.findLast(({ startsAt }) => startsAt <= at);
      return term?.overdue && at < (term.stopsAt ?? Infinity)
        ? [{ ...term.overdue.bill, source: { type, id } }]
        : [];
    });
    const [bill] = bills.sort((a, b) => compareText(a.source.id, b.source.id));
    return bill ? { ...bill, nextAttemptAt: isoOrNull(bill.nextAttemptAt) } : null;
  }

  private stateOf(
    feature: string,
    quantity: number,
    active: Held[],
    ends: Map<Held, number>,
  ): State {
    const processing = active.some((span) => span.reason === 'processing');
    const about = active.filter(({ plan }) => plan === null || plan.features.has(feature));
    const windows = about.filter(isWindow);
    const { defaultPlan } = this.policy;
    const holdings = defaultPlan?.features.has(feature)
      ? [...windows, { plan: defaultPlan, quantity: 1 }]
      : windows;
    if (holdings.length === 0) {
      const lapse = best(about, (span) => URGENCY[span.reason] ?? span.startsAt);
      const reason = lapse?.reason ?? 'not_entitled';
      return {
        allowed: false,
        reason,
        limit: null,
        source: lapse?.source ?? null,
        underReview: lapse?.underReview ?? false,
        processing,
      };
    }
    const limit = limitOf(feature, holdings);
    const allowed = limit === null || quantity <= limit;
    const longest = best(windows, (window) => ends.get(window)!);
    const reason = allowed ? (longest?.reason ?? 'default') : 'over_limit';
    return {
      allowed,
      reason,
      limit,
      source: longest?.source ?? null,
      underReview: windows.some((window) => window.underReview),
      processing,
    };
  }
}
