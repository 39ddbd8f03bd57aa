import { compareText, distinct } from '@ledgerhook/platform';
import type { Source } from '../access/source.js';
import type { Policy } from '../policy/policy.js';
import type { Answer, Entitlements } from './answers.js';
import { Holdings, presentMoment } from './holdings.js';

const ANSWERS_KEPT_MAX = 64;

/** One customer's access as it was loaded. Time may pass over it; only news makes it stale. */
export class CustomerView {
  private readonly holdings: Holdings;
  private readonly answers = new Map<string, { answer: Answer; from: number; until: number }>();

  constructor(
    readonly customer: string,
    readonly version: number,
    readonly sources: Source[],
    readonly policy: Policy,
  ) {
    this.holdings = new Holdings(customer, sources, policy);
  }

  present(clockMs: number): number {
    return presentMoment(this.sources, clockMs / 1000);
  }

  covers(at: number): boolean {
    return this.sources.every(({ completeFrom }) => completeFrom === null || at >= completeFrom);
  }

  answer(feature: string, at: number, quantity?: number): Answer {
    if (quantity !== undefined) return this.holdings.answer(feature, at, quantity);
    const kept = this.answers.get(feature);
    if (kept && kept.from <= at && at < kept.until) return kept.answer;
    const answer = this.holdings.answer(feature, at);
    const until = answer.validUntil === null ? Infinity : Date.parse(answer.validUntil) / 1000;
    if (kept || this.answers.size < ANSWERS_KEPT_MAX)
      this.answers.set(feature, { answer, from: at, until });
    return answer;
  }

  entitlements(at: number): Entitlements {
    const { customer, version, holdings } = this;
    const features = holdings.features(at);
    const changes = distinct(Object.values(features).map((answer) => answer.validUntil));
    return {
      customer,
      at: new Date(Math.round(at * 1000)).toISOString(),
      version,
      processing: holdings.isProcessing(at),
      validUntil: changes.sort(compareText)[0] ?? null,
      features,
      windows: holdings.windowsFrom(at),
      overdue: holdings.overdue(at),
    };
  }
}
