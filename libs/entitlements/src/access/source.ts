import { HOUR_SECONDS } from '@ledgerhook/platform';
import type { Policy } from '../policy/policy.js';
import { deriveSpans } from './derive.js';
import { ownerOf, type OwnerHints } from './owner.js';
import { suspended, type Span, type Suspension } from './spans.js';
import { setAsideOldTerms, spliceTerms, type Term } from './terms.js';

export type SourceType = 'subscription' | 'purchase' | 'grant';

/** One thing that gives access. */
export interface Source {
  id: string;
  type: SourceType;
  /** The Stripe customer; for a guest, the checkout; for a grant, the id that it was given to. */
  payer: string;
  /** The application's own id. */
  owner: string | null;
  ownerHints: OwnerHints;
  /** Those of its payer and of its owner. */
  suspensions: Suspension[];
  /** When its first term began. */
  since: number;
  /** Answers about moments before this need the past terms too. */
  completeFrom: number | null;
  /** The second of the newest evidence, by Stripe's clock. */
  newsAt: number;
  terms: Term[];
  spans: Span[];
  /** Of the policy that gave `owner` and `spans`. */
  generation: number;
}

export interface SourceUpdate {
  id: string;
  type: SourceType;
  payer: string;
  /** Hints that are left out stay as they are. */
  ownerHints: OwnerHints;
  /** `terms` replace those from this moment on; null replaces them all. */
  from: number | null;
  terms: Term[];
  /** The next update starts no earlier than this, unless it replaces everything. */
  keepFrom: number | null;
  newsAt: number;
}

/** Gives the source its owner and its spans. */
export function rederived(source: Source, policy: Policy): Source {
  const spans = source.suspensions.reduce(
    suspended,
    deriveSpans(source.terms, policy, source.completeFrom),
  );
  return {
    ...source,
    owner: ownerOf(source.ownerHints, policy),
    spans,
    generation: policy.generation,
  };
}

export function underPolicy(source: Source, policy: Policy): Source {
  return source.generation === policy.generation ? source : rederived(source, policy);
}

/** The source with its new terms, not yet derived, and the terms that it sets aside. */
export function updated(
  stored: Source | undefined,
  update: SourceUpdate,
): { source: Source; past: Term[] } {
  const { id, type, payer, ownerHints, from, keepFrom, newsAt } = update;
  const terms = spliceTerms(stored?.terms ?? [], from, update.terms);
  // Only a subscription gathers terms without end.
  const recent = type === 'subscription' ? (keepFrom ?? terms.at(-2)?.startsAt) : undefined;
  const { kept, past, completeFrom } = setAsideOldTerms(terms, recent ?? -Infinity);
  const earlier = from === null ? undefined : stored;
  const source: Source = {
    id,
    type,
    payer,
    owner: null,
    ownerHints: { ...stored?.ownerHints, ...ownerHints },
    suspensions: [],
    since: earlier?.since ?? terms[0]?.startsAt ?? newsAt,
    completeFrom: completeFrom ?? earlier?.completeFrom ?? null,
    newsAt,
    terms: kept,
    spans: [],
    generation: 0,
  };
  return { source, past };
}

/**
 * When to ask Stripe about a subscription whose renewal has not shown: an hour into the leeway, or
 * halfway through a short one. Null where none is expected, or the leeway has run out already.
 */
export function reviewMoment({ terms }: Source, policy: Policy, now: number): number | null {
  const last = terms.at(-1);
  if (last?.standing !== 'trial' && last?.standing !== 'subscribed') return null;
  const moments = last.items.flatMap((item) => {
    const leeway = policy.planFor(item)?.access.renewalLeeway;
    const renews = (last.stopsAt ?? Infinity) > item.through && item.pausedAfter === undefined;
    if (leeway === undefined || !renews || item.through + leeway <= now) return [];
    return [item.through + Math.min(HOUR_SECONDS, Math.ceil(leeway / 2))];
  });
  return moments.length > 0 ? Math.min(...moments) : null;
}
