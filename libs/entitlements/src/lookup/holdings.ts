import { compareText, distinct, isoFromSeconds, isoOrNull } from '@ledgerhook/platform';
import { extendedBy } from '../access/extensions.js';
import type { Source } from '../access/source.js';
import { isWindow } from '../access/spans.js';
import type { Policy } from '../policy/policy.js';
import type { AccessWindow, Answer, OverdueBill } from './answers.js';
import { FeatureSweep, type Held, type State } from './feature-sweep.js';

// As far as a signature's time may differ from ours.
const CLOCK_SKEW_SECONDS_MAX = 300;

/** What Stripe has told us has happened, even if our clock has not reached its second yet. */
export function presentMoment(sources: readonly Source[], clockSeconds: number): number {
  const reachable = (at: number): boolean => at <= clockSeconds + CLOCK_SKEW_SECONDS_MAX;
  return sources.reduce(
    (at, { newsAt }) => (reachable(newsAt) ? Math.max(at, newsAt) : at),
    clockSeconds,
  );
}

function sameState(a: State, b: State): boolean {
  return (Object.keys(a) as (keyof State)[]).every((key) =>
    key === 'source' ? a.source?.id === b.source?.id : a[key] === b[key],
  );
}

/** All that one customer holds, has held and will hold, and the answers that follow from it. */
export class Holdings {
  /** In order of start. */
  private readonly spans: Held[];

  constructor(
    private readonly customer: string,
    private readonly sources: readonly Source[],
    private readonly policy: Policy,
  ) {
    const extended = sources.map(extendedBy);
    const rivalled = new Set(extended);
    this.spans = sources
      .flatMap(({ id, type, spans }, index) => {
        const source = { type, id };
        const over = rivalled.has(id) ? id : extended[index];
        const rival = over ? { over, id } : null;
        return spans.map((span) => ({
          plan: span.plan === null ? null : policy.plan(span.plan),
          quantity: span.quantity,
          rival,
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
    const { importing } = this.policy;
    const sweep = new FeatureSweep(feature, this.spans, this.policy.defaultPlan, at);
    const state = sweep.stateAt(at, quantity);
    let validUntil: number | null = null;
    let endsAt: number | null = null;
    for (const moment of sweep.moments) {
      const later = sweep.stateAt(moment, quantity);
      if (!sameState(state, later)) validUntil ??= moment;
      if (state.allowed && !later.allowed) endsAt = moment;
      if (validUntil !== null && (!state.allowed || endsAt !== null)) break;
    }
    return {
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
    return (
      this.policy.importing ||
      this.spans.some(
        (span) => span.reason === 'processing' && span.startsAt <= at && at < span.endsAt,
      )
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
}
