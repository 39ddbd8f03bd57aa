import { randomBytes } from 'node:crypto';
import { addToGroup, DAY_SECONDS, distinct, HOUR_SECONDS } from '@ledgerhook/platform';
import type { Policy } from '../policy/policy.js';
import { deriveWindows } from './derive.js';
import { ownerOf, type OwnerHints } from '@ledgerhook/customers';
import { suspended, type SourceWindow, type Suspension } from './windows.js';
import { setAsideOldPhases, splicePhases, type Phase, type PhaseItem } from './phases.js';

/** The generation of a source whose windows must be derived again. */
export const NOT_DERIVED = -1;
// Long enough for the events that follow an old one to arrive.
const LATE_REVIEW_SECONDS = 30;
const REVIEW_AGE_SECONDS_MAX = 35 * DAY_SECONDS;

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
  /** The suspensions of its payer and of its owner. */
  suspensions: Suspension[];
  /** When its first phase began. */
  since: number;
  /** Answers about moments before this need the past phases too. */
  completeFrom: number | null;
  /** The second of the newest evidence, by Stripe's clock. */
  lastEventAt: number;
  phases: Phase[];
  /** What its phases give under the policy. */
  windows: SourceWindow[];
  /** The generation of the policy that gave `owner` and `windows`. */
  generation: number;
}

export interface SourceUpdate {
  id: string;
  type: SourceType;
  payer: string;
  /** Hints that are left out stay as they are. */
  ownerHints: OwnerHints;
  /** `phases` replace those from this moment on; null replaces them all. */
  from: number | null;
  phases: Phase[];
  /** The next update starts no earlier than this, unless it replaces everything. */
  keepFrom: number | null;
  lastEventAt: number;
}

/** For what has no id at Stripe, such as `grant_5f0c...`. */
export function newSourceId(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString('hex')}`;
}

/** The id that a source is filed under: the application's own, or else the payer's. */
export function customerOf({ owner, payer }: Pick<Source, 'owner' | 'payer'>): string {
  return owner ?? payer;
}

/** A grant has no evidence, so each change replaces all its phases. */
export function grantUpdate(
  grant: Pick<SourceUpdate, 'id' | 'payer' | 'phases'> & { ownerHints?: OwnerHints },
  lastEventAt: number,
): SourceUpdate {
  return { ownerHints: {}, ...grant, type: 'grant', from: null, keepFrom: null, lastEventAt };
}

/** Every id under which a lookup finds this source. */
export function customerIdsOf({ payer, owner, ownerHints }: Source): string[] {
  return distinct([payer, owner, ownerHints.payerAccount]);
}

/** Lists each source under every one of its customer ids. */
export function sourcesByCustomer(sources: Iterable<Source>): Map<string, Source[]> {
  const byCustomer = new Map<string, Source[]>();
  for (const source of sources)
    for (const id of customerIdsOf(source)) addToGroup(byCustomer, id, source);
  return byCustomer;
}

function withLastPlans(phase: Phase, policy: Policy): Phase {
  const remembered = (item: PhaseItem): PhaseItem =>
    item.unkeyed ? { ...item, unkeyed: { lastPlan: policy.planFor(item)?.name ?? null } } : item;
  return { ...phase, items: phase.items.map(remembered) };
}

/** Gives the source its owner and its windows. */
export function rederived(source: Source, policy: Policy): Source {
  const phases =
    source.type === 'purchase'
      ? source.phases.map((phase) => withLastPlans(phase, policy))
      : source.phases;
  const windows = source.suspensions.reduce(
    suspended,
    deriveWindows(phases, policy, source.completeFrom),
  );
  return {
    ...source,
    phases,
    owner: ownerOf(source.ownerHints, policy),
    windows,
    generation: policy.generation,
  };
}

export function underPolicy(source: Source, policy: Policy): Source {
  return source.generation === policy.generation ? source : rederived(source, policy);
}

/** The source with its new phases, not yet derived, and the phases that it sets aside. */
export function updated(
  stored: Source | undefined,
  update: SourceUpdate,
): { source: Source; past: Phase[] } {
  const { id, type, payer, ownerHints, from, keepFrom, lastEventAt } = update;
  const earlier = from === null ? undefined : stored;
  const phases = splicePhases(
    earlier?.phases ?? [],
    from,
    update.phases,
    earlier?.completeFrom ?? undefined,
  );
  // Only a subscription's list of phases can grow without limit.
  const recent = type === 'subscription' ? (keepFrom ?? phases.at(-2)?.startsAt) : undefined;
  // The last phases may start in the future, at an invoice's due date. The present one must stay.
  const { kept, past, completeFrom } = setAsideOldPhases(
    phases,
    Math.min(recent ?? -Infinity, lastEventAt),
  );
  const source: Source = {
    id,
    type,
    payer,
    owner: null,
    ownerHints: { ...stored?.ownerHints, ...ownerHints },
    suspensions: [],
    since: earlier?.since ?? phases[0]?.startsAt ?? lastEventAt,
    completeFrom: completeFrom ?? earlier?.completeFrom ?? null,
    lastEventAt,
    phases: kept,
    windows: [],
    generation: NOT_DERIVED,
  };
  return { source, past };
}

/**
 * When to ask Stripe about a source. For a renewal that has not shown: an hour into the leeway, or
 * halfway through a short one. For a purchase: now, if the policy has come to need its lookup key.
 */
export function reviewMoment({ phases }: Source, policy: Policy, now: number): number | null {
  const last = phases.at(-1);
  if (last?.standing === 'purchase') {
    return !last.provisional &&
      last.items.some(({ unkeyed, price }) => unkeyed && policy.needsLookupKey(price))
      ? now
      : null;
  }
  if (last?.standing !== 'trial' && last?.standing !== 'subscribed') return null;
  const moments = last.items.flatMap((item) => {
    const leeway = policy.planFor(item)?.access.renewalLeeway;
    const renews = (last.stopsAt ?? Infinity) > item.through && item.pausedAfter === undefined;
    if (leeway === undefined || !renews || item.through + REVIEW_AGE_SECONDS_MAX < now) return [];
    const due = item.through + Math.min(HOUR_SECONDS, Math.ceil(leeway / 2));
    return [due < now ? now + Math.min(LATE_REVIEW_SECONDS, leeway) : due];
  });
  return moments.length > 0 ? Math.min(...moments) : null;
}
