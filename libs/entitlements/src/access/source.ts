import { ID_LENGTH_MAX } from '@ledgerhook/platform';
import type { Policy } from '../policy/policy.js';
import { deriveSpans, type Span } from './spans.js';
import { setAsideOldTerms, spliceTerms, type Term } from './terms.js';

type Metadata = Record<string, string>;

export type SourceType = 'subscription';

/** Everything that may hold the application's own id for a purchase. */
export interface OwnerHints {
  subscription?: Metadata;
  checkout?: Metadata;
  invoice?: Metadata;
  payer?: Metadata;
  clientReference?: string | null;
}

/** One thing that gives access, such as a subscription. */
export interface Source {
  id: string;
  type: SourceType;
  /** The Stripe customer. */
  payer: string;
  /** The application's own id. */
  owner: string | null;
  ownerHints: OwnerHints;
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

/** The client reference comes last, since a buyer can set it. */
export function ownerOf(hints: OwnerHints, { customerKey }: Policy): string | null {
  const metadata = [hints.subscription, hints.checkout, hints.invoice, hints.payer];
  const named = customerKey === null ? [] : metadata.map((values) => values?.[customerKey]);
  const usable = (id: unknown): id is string =>
    typeof id === 'string' && id !== '' && id.length <= ID_LENGTH_MAX;
  return [...named, hints.clientReference].find(usable) ?? null;
}

export function rederived(source: Source, policy: Policy): Source {
  return {
    ...source,
    owner: ownerOf(source.ownerHints, policy),
    spans: deriveSpans(source.terms, policy, source.completeFrom),
    generation: policy.generation,
  };
}

export function underPolicy(source: Source, policy: Policy): Source {
  return source.generation === policy.generation ? source : rederived(source, policy);
}

export function updated(
  stored: Source | undefined,
  { id, type, payer, ownerHints, from, keepFrom, newsAt, ...update }: SourceUpdate,
  policy: Policy,
): { source: Source; past: Term[] } {
  const terms = spliceTerms(stored?.terms ?? [], from, update.terms);
  const { kept, past, completeFrom } = setAsideOldTerms(
    terms,
    keepFrom ?? terms.at(-2)?.startsAt ?? -Infinity,
  );
  const source: Source = {
    id,
    type,
    payer,
    owner: null,
    ownerHints: { ...stored?.ownerHints, ...ownerHints },
    completeFrom: completeFrom ?? (from === null ? null : (stored?.completeFrom ?? null)),
    newsAt,
    terms: kept,
    spans: [],
    generation: policy.generation,
  };
  return { source: rederived(source, policy), past };
}
