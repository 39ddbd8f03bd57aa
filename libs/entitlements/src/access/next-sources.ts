import { byId, distinct, flatMap, groupBy } from '@ledgerhook/platform';
import equal from 'fast-deep-equal';
import type { Policy } from '../policy/policy.js';
import { withLookupKeys, type LookupKeys } from './lookup-keys.js';
import { followingOwner, ownerOf, withContext, type OwnerHints } from '@ledgerhook/customers';
import { requeuedPasses } from './passes.js';
import {
  customerIdsOf,
  NOT_DERIVED,
  rederived,
  updated,
  type Source,
  type SourceUpdate,
} from './source.js';
import type { PastPhase } from './sources.store.js';
import type { Suspension } from './windows.js';
import { isPlainGrant } from './extensions.js';

// The pure steps from a batch's updates to its sources. `AccessWriter` loads what each step needs.

/** What changed in a payer's sources or metadata, and the evidence that showed it. */
export interface CustomerUpdate {
  id: string;
  /** Left undefined, it stays as it was. */
  metadata: OwnerHints['payer'];
  /** The payer's `acct_` id, if Stripe has shown one. */
  account?: string;
  sources: SourceUpdate[];
  evidence: string[];
  /** It all happened before the import's cutoff, and sends no message. */
  isHistory?: boolean;
}

/** Has a payer's stored sources derived again, with no change of their own. */
export function emptyUpdate(payer: string, evidence: string[]): CustomerUpdate {
  return { id: payer, metadata: undefined, sources: [], evidence };
}

export interface Drafts {
  drafts: Map<string, Source>;
  /** The phases that were set aside. */
  past: PastPhase[];
  /** The sources whose stored past phases no longer hold. */
  rewritten: string[];
}

export function withUpdates(
  stored: ReadonlyMap<string, Source>,
  updates: readonly CustomerUpdate[],
): Drafts {
  const result: Drafts = { drafts: new Map(stored), past: [], rewritten: [] };
  for (const update of flatMap(updates, ({ sources }) => sources)) {
    const before = stored.get(update.id);
    const { source, past } = updated(before, update);
    // A checkout becomes a source only once we know what it sold.
    if (!before && source.phases.length === 0) continue;
    result.drafts.set(update.id, source);
    result.past.push(...past.map((phase) => ({ sourceId: update.id, phase })));
    if (update.from === null && before?.completeFrom != null) result.rewritten.push(update.id);
  }
  return result;
}

/** Adds changes of sources that follow from the updates, and so have the same evidence. */
export function withSources(
  updates: readonly CustomerUpdate[],
  sources: readonly SourceUpdate[],
): CustomerUpdate[] {
  const updateOf = byId(updates);
  const evidence = distinct(flatMap(updates, (update) => update.evidence));
  for (const source of sources) {
    const { payer: id } = source;
    const update = updateOf.get(id) ?? emptyUpdate(id, evidence);
    updateOf.set(id, { ...update, sources: [...update.sources, source] });
  }
  return [...updateOf.values()];
}

/** The `acct_` id of each payer that has one. */
export function accountsOf(
  drafts: ReadonlyMap<string, Source>,
  updateOf: ReadonlyMap<string, CustomerUpdate>,
): Map<string, string> {
  const accounts = new Map<string, string>();
  for (const { payer, ownerHints } of drafts.values()) {
    const account = updateOf.get(payer)!.account ?? ownerHints.payerAccount;
    if (account) accounts.set(payer, account);
  }
  return accounts;
}

/** Gives each draft its owner and the lookup keys of its prices. One that changes must be derived again. */
export function withOwners(
  drafts: ReadonlyMap<string, Source>,
  updateOf: ReadonlyMap<string, CustomerUpdate>,
  { links, keys }: { links: ReadonlyMap<string, string>; keys: LookupKeys },
  policy: Policy,
): Source[] {
  const accounts = accountsOf(drafts, updateOf);
  const withOwner = (draft: Source, hints: OwnerHints): Source => {
    const parent = drafts.get(draft.ownerHints.parent ?? '')?.ownerHints;
    const payer = {
      metadata: updateOf.get(draft.payer)!.metadata,
      account: accounts.get(draft.payer),
    };
    const ownerHints = withContext({ ...draft, ownerHints: hints }, payer, parent, links);
    const owner = ownerOf(ownerHints, policy);
    const phases = draft.phases.map((phase) => withLookupKeys(phase, keys));
    const isAsStored =
      draft.generation === policy.generation &&
      draft.owner === owner &&
      equal(draft.ownerHints, ownerHints) &&
      equal(draft.phases, phases);
    return isAsStored ? draft : { ...draft, ownerHints, owner, phases, generation: NOT_DERIVED };
  };
  const sources = [...drafts.values()].map((draft) => withOwner(draft, draft.ownerHints));
  if (!sources.some(isPlainGrant)) return sources;
  const purchasesOf = groupBy(sources, ({ type, payer }) => (type === 'grant' ? null : payer));
  return sources.map((source) => {
    if (!isPlainGrant(source)) return source;
    const givenAt = Math.min(source.since, source.lastEventAt);
    const purchases = purchasesOf.get(source.payer) ?? [];
    return withOwner(source, followingOwner(source.ownerHints, givenAt, purchases, policy));
  });
}

export function withWindows(
  source: Source,
  suspensionsOf: ReadonlyMap<string, Suspension[]>,
  policy: Policy,
): Source {
  const suspensions = flatMap(customerIdsOf(source), (id) => suspensionsOf.get(id) ?? []);
  return source.generation === policy.generation && equal(source.suspensions, suspensions)
    ? source
    : rederived({ ...source, suspensions }, policy);
}

/** All the steps at once, where nothing is stored and no operator has acted. */
export function sourcesFrom(
  updates: readonly CustomerUpdate[],
  keys: LookupKeys,
  policy: Policy,
): Source[] {
  const whole = updates.map((update) => ({
    ...update,
    sources: update.sources.map((source) => ({ ...source, keepFrom: -Infinity })),
  }));
  const { drafts } = withUpdates(new Map(), whole);
  const sources = withOwners(drafts, byId(updates), { links: new Map(), keys }, policy).map(
    (source) => withWindows(source, new Map(), policy),
  );
  return [...byId([...sources, ...requeuedPasses(sources, policy)]).values()];
}
