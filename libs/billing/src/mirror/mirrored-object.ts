import { compareText, flatMap } from '@ledgerhook/platform';
import type { Facts, FactsByType, Links, Metadata, ObjectType } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import type { Evidence, Observation } from '../order/evidence.js';
import { isFinal } from '../order/lifecycles.js';
import type { Rule } from '../order/tie.js';
import { indexAfter, replayPoint, stepAt, timelineOf, type Step } from '../order/timeline.js';

/** Our copy of one Stripe object. Checking `type` narrows `facts`. */
export type MirroredObject<Type extends ObjectType = ObjectType> = {
  [T in Type]: MirrorRecord & { type: T; facts: FactsByType[T] };
}[Type];

/** What we store about an object of any type. */
export interface MirrorRecord {
  id: string;
  account: string;
  links: Links;
  /** The second of the newest evidence. */
  asOf: number;
  rule: Rule;
  /**
   * The newest fetch that agreed with `facts`. It joins the history only when later evidence
   * disagrees, so that nightly fetches do not make the history grow.
   */
  confirmation: Pick<Evidence, 'id' | 'second' | 'read'> | null;
  /** When an event first said that its payment failed. The object itself does not show this. */
  failedAt: number | null;
  /** To apply evidence newer than this second, the history before it need not be loaded. */
  replayFrom: number | null;
  /** For a subscription: invoices from up to this second bear on its access. */
  troubledUntil: number | null;
  /** For an invoice or a checkout: its credits have been given, if it had any. */
  credited: boolean;
  /** When we last fetched it from Stripe, by our own clock. */
  fetchedAtMs: number | null;
  /** The version of its last `changed` message. */
  version: number;
}

export type EvidenceOutcome = 'applied' | 'unchanged' | 'stale' | 'refused' | 'repeated';

/** What one piece of evidence did when it came. */
export interface Transition {
  objectId: string;
  evidence: Evidence;
  outcome: EvidenceOutcome;
  rule: Rule;
  statusBefore: string | null;
  statusAfter: string;
}

export interface Change {
  before: MirroredObject | undefined;
  after: MirroredObject;
  observations: Observation[];
  verdicts: { outcome: EvidenceOutcome; rule: Rule }[];
  transitions: Transition[];
  /** The object's states from `replayedFrom` on, or all of them if that is null. */
  steps: Step[];
  replayedFrom: number | null;
}

const SHORT_HISTORY_MAX = 16;

const FAILURES = new Set([
  'invoice.payment_failed',
  'checkout.session.async_payment_failed',
  'payment_intent.payment_failed',
  'charge.failed',
]);

/** For `filter` and `find`: `objects.filter(is('invoice'))`. */
export function is<Type extends ObjectType>(
  type: Type,
): (object: MirroredObject | undefined) => object is Extract<MirroredObject, { type: Type }> {
  return (object): object is Extract<MirroredObject, { type: Type }> => object?.type === type;
}

export function metadataOf(object: MirroredObject | undefined): Metadata | undefined {
  return object && 'metadata' in object.facts ? object.facts.metadata : undefined;
}

/** The second from which the history is needed to apply these observations; null for all of it. */
export function historyNeededFrom(
  { replayFrom }: MirroredObject,
  observations: Observation[],
): number | null {
  return replayFrom !== null && observations.every(({ evidence }) => evidence.second > replayFrom)
    ? replayFrom
    : null;
}

export function confirmationOf({ confirmation, facts }: MirroredObject): Evidence[] {
  return confirmation ? [{ ...confirmation, kind: 'read', facts, previous: null, links: {} }] : [];
}

function outcomeOf(evidence: Evidence, before: Facts | undefined, steps: Step[]): EvidenceOutcome {
  const last = steps.at(-1)!;
  const own = steps.find((step) => step.evidence.includes(evidence));
  if (own?.rule === 'final_status') return 'refused';
  if (!equal(before, last.facts)) return 'applied';
  return equal(evidence.facts, last.facts) ||
    (own === last && last.decisive.some(({ id }) => id === evidence.id))
    ? 'unchanged'
    : 'stale';
}

/** The rule of the evidence's own second. For a late event, that is not the object's last second. */
function ownRule(type: ObjectType, evidence: Evidence, steps: Step[], all: Evidence[]): Rule {
  const own = steps.find((step) => step.evidence.includes(evidence));
  if (own || evidence.read) return own?.rule ?? 'read';
  // Only the recent part of a long history was worked through.
  return stepAt(type, all, evidence.second).rule;
}

export function gatheredLinks(
  known: Links | undefined,
  evidence: Pick<Evidence, 'id' | 'second' | 'links'>[],
): Links {
  const ordered = evidence.toSorted((a, b) => a.second - b.second || compareText(a.id, b.id));
  const links = { ...known };
  for (const sighting of ordered) {
    const { recurrences, products } = links;
    Object.assign(links, sighting.links);
    // An invoice may bill a price that its subscription has left since.
    if (recurrences) links.recurrences = { ...recurrences, ...links.recurrences };
    // An older fetch of a schedule knows nothing of the prices that were added since.
    if (products) links.products = { ...products, ...links.products };
  }
  return links;
}

function firstFailure(known: number | null, observations: Observation[]): number | null {
  const failures = flatMap(observations, ({ notices }) =>
    notices.filter(({ action }) => FAILURES.has(action)),
  );
  return failures.reduce((first, { second }) => Math.min(first ?? second, second), known);
}

/**
 * The second from which the history decides the state after `fresh`; null for all of it. It spares
 * each event of a batch from working through a long history. Evidence from before the replay point can
 * change the present state only if it is a fetch, or if a final status is involved.
 */
function recentFrom(
  point: number | null,
  fresh: Evidence,
  type: ObjectType,
  state: Facts | undefined,
): number | null {
  if (point === null || fresh.second > point) return point;
  const isFinality = isFinal(type, fresh.facts) || isFinal(type, state!);
  return fresh.second === point || fresh.read || isFinality ? null : point;
}

function insert(sorted: Evidence[], evidence: Evidence): Evidence[] {
  sorted.splice(indexAfter(sorted, evidence.second), 0, evidence);
  return sorted;
}

/** Adds one object's new evidence to its `history`, piece by piece, and says what each piece did. */
export function absorb(
  before: MirroredObject | undefined,
  history: Evidence[],
  observations: Observation[],
): Change {
  const { objectId, type, account } = observations[0]!;
  const evidence = history.toSorted((a, b) => a.second - b.second);
  const transitions: Transition[] = [];
  let confirming = before ? confirmationOf(before) : [];
  let steps: Step[] | null = null;
  let point: number | null = null;
  let state = before && { facts: before.facts, rule: before.rule };

  const seen = new Set(history.map(({ id }) => id));
  const verdicts = observations.map(({ evidence: fresh }): Change['verdicts'][0] => {
    if (state && seen.has(fresh.id)) return { outcome: 'repeated', rule: state.rule };
    seen.add(fresh.id);
    const agrees = equal(state?.facts, fresh.facts);
    if (state && agrees && fresh.read && state.rule !== 'provisional') {
      if (fresh.read.order > (confirming[0]?.read!.order ?? -Infinity)) confirming = [fresh];
      steps = null;
      return { outcome: 'unchanged', rule: 'read' };
    }
    if (!agrees) {
      for (const read of confirming.splice(0)) {
        const { status } = read.facts;
        insert(evidence, read);
        transitions.push({
          objectId,
          evidence: read,
          outcome: 'unchanged',
          rule: 'read',
          statusBefore: status,
          statusAfter: status,
        });
      }
    }
    insert(evidence, fresh);
    const all = confirming[0] ? insert([...evidence], confirming[0]) : evidence;
    const from =
      all.length > SHORT_HISTORY_MAX ? recentFrom(point, fresh, type, state?.facts) : null;
    const recent = timelineOf(type, from === null ? all : all.slice(indexAfter(all, from - 1)));
    steps = from === null ? recent : null;
    if (all.length >= SHORT_HISTORY_MAX) point = replayPoint(recent, confirming[0]?.id) ?? from;
    const { facts, rule: lastRule } = recent.at(-1)!;
    const rule = ownRule(type, fresh, recent, all);
    const outcome = outcomeOf(fresh, state?.facts, recent);
    const statusBefore = state?.facts.status ?? null;
    transitions.push({
      objectId,
      evidence: fresh,
      outcome,
      rule,
      statusBefore,
      statusAfter: facts.status,
    });
    state = { facts, rule: lastRule };
    return { outcome, rule };
  });

  steps ??= timelineOf(type, [...evidence, ...confirming]);
  const last = steps.at(-1)!;
  const [read] = confirming;
  const replayedFrom = before ? historyNeededFrom(before, observations) : null;
  const after: MirrorRecord & { type: ObjectType; facts: Facts } = {
    id: objectId,
    account,
    type,
    facts: last.facts,
    links: gatheredLinks(before?.links, [...evidence, ...confirming]),
    asOf: last.second,
    rule: last.rule,
    confirmation: read ? { id: read.id, second: read.second, read: read.read } : null,
    failedAt: firstFailure(before?.failedAt ?? null, observations),
    // A subscription's point also depends on its invoices, and moves when its phases are derived.
    replayFrom:
      type === 'subscription'
        ? (before?.replayFrom ?? null)
        : (replayPoint(steps, read?.id) ?? replayedFrom),
    troubledUntil: before?.troubledUntil ?? null,
    credited: before?.credited ?? false,
    fetchedAtMs:
      observations.findLast((seen) => seen.evidence.read)?.evidence.read!.order ??
      before?.fetchedAtMs ??
      null,
    version: before?.version ?? 0,
  };
  // All evidence about one id has the facts of its type, which the compiler cannot know.
  const merged = after as MirroredObject;
  return { before, after: merged, observations, verdicts, transitions, steps, replayedFrom };
}

export function changesFacts({ before, after }: Change): boolean {
  return (
    !equal(before?.facts, after.facts) ||
    before?.failedAt !== after.failedAt ||
    !equal(before.links, after.links)
  );
}
