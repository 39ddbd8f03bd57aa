import { compareText, distinct } from '@ledgerhook/platform';
import type { Source } from '../access/source.js';
import type { Policy } from '../policy/policy.js';
import type { Answer, Entitlements } from './answers.js';
import { AccessTimeline, presentMoment, type AnswerRange } from './access-timeline.js';

// With no policy file, any name is a feature.
const UNNAMED_FEATURES_KEPT_MAX = 64;
const RANGES_PER_FEATURE_MAX = 4;

/** All of `Entitlements` that stays the same from one moment to the next. */
export type Holdings = Omit<Entitlements, 'at'>;

export const isoOfMoment = (at: number): string => new Date(Math.round(at * 1000)).toISOString();

/** One customer's access as it was loaded. It answers for any time, and stays right until a write. */
export class CustomerView {
  /** How many answers it keeps, for a cache that bounds its memory. */
  answerCount = 0;
  onGrowth: (() => void) | undefined;
  private readonly timeline: AccessTimeline;
  private readonly answers = new Map<string, AnswerRange[]>();
  private kept: { holdings: Holdings; from: number; until: number } | undefined;

  constructor(
    readonly customer: string,
    readonly version: number,
    readonly sources: Source[],
    readonly policy: Policy,
  ) {
    this.timeline = new AccessTimeline(customer, sources, policy);
  }

  present(clockMs: number): number {
    return presentMoment(this.sources, clockMs / 1000);
  }

  /** False if the answer for this time needs older history than was loaded. */
  covers(at: number): boolean {
    return this.sources.every(({ completeFrom }) => completeFrom === null || at >= completeFrom);
  }

  /** Gives the same object for as long as the answer stays the same. */
  answer(feature: string, at: number, quantity = 1): Answer {
    const ranges = this.answers.get(feature) ?? [];
    for (const { answer, from, until, quantityMin, quantityMax } of ranges)
      if (from <= at && at < until && quantityMin <= quantity && quantity <= quantityMax)
        return answer;
    const range = this.timeline.answerRange(feature, at, quantity);
    if (!this.policy.document && this.answers.size >= UNNAMED_FEATURES_KEPT_MAX)
      return range.answer;
    this.answers.set(feature, [range, ...ranges].slice(0, RANGES_PER_FEATURE_MAX));
    if (ranges.length < RANGES_PER_FEATURE_MAX) this.grow(1);
    return range.answer;
  }

  everyAnswer(at: number, quantity?: number): Answer[] {
    return this.timeline.featureNames(at).map((feature) => this.answer(feature, at, quantity));
  }

  entitlements(at: number): Entitlements {
    return { ...this.holdings(at), at: isoOfMoment(at) };
  }

  /** Gives the same object for as long as they stay the same. */
  holdings(at: number): Holdings {
    const { customer, version, timeline, kept } = this;
    if (kept && kept.from <= at && at < kept.until) return kept.holdings;
    const features = Object.fromEntries(this.everyAnswer(at).map((one) => [one.feature, one]));
    const changes = distinct(Object.values(features).map((answer) => answer.validUntil));
    const holdings = {
      customer,
      version,
      processing: timeline.isProcessing(at),
      validUntil: changes.sort(compareText)[0] ?? null,
      features,
      windows: timeline.windowsFrom(at),
      overdue: timeline.overdue(at),
    };
    this.kept = { holdings, from: at, until: timeline.steadyUntil(at) };
    if (!kept) this.grow(1 + holdings.windows.length);
    return holdings;
  }

  private grow(answers: number): void {
    this.answerCount += answers;
    this.onGrowth?.();
  }
}
