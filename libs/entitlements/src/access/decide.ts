import { hash } from 'node:crypto';
import { nextVersion, PRIORITY, type Message } from '@ledgerhook/outbox';
import { distinct, flatMap } from '@ledgerhook/platform';
import equal from 'fast-deep-equal';
import { lastSilentLoss } from '../downtime/silent-loss.js';
import type { Answer } from '../lookup/answers.js';
import { AccessTimeline, presentMoment } from '../lookup/access-timeline.js';
import type { Policy } from '../policy/policy.js';
import type { CustomerAccess, Decision } from './decisions.store.js';
import { customerIdsOf, customerOf, type Source } from './source.js';
import { givesAccess, windowsAt, type SourceWindow } from './windows.js';

const LOOK_AGAIN_SECONDS = 10;

export interface SourceChange {
  before: Source | undefined;
  after: Source;
  evidence: readonly string[];
  isHistory?: boolean;
}

/** Whether the source's windows or its customer changed. Setting old phases aside changes neither. */
export function changesAccess({ before, after }: SourceChange): boolean {
  const from = Math.max(before?.completeFrom ?? -Infinity, after.completeFrom ?? -Infinity);
  const windows = (source: Source | undefined): SourceWindow[] =>
    source?.windows.filter((window) => givesAccess(window) && (window.endsAt ?? Infinity) > from) ??
    [];
  const given = windows(after);
  if (!equal(windows(before), given)) return true;
  // A new policy may give other features for the same windows.
  return (
    given.length > 0 &&
    (before?.owner !== after.owner ||
      before.payer !== after.payer ||
      before.generation !== after.generation)
  );
}

/** All customer ids of a source, old and new. */
export function customersOf({ before, after }: SourceChange): string[] {
  return distinct([...customerIdsOf(after), ...(before ? customerIdsOf(before) : [])]);
}

// The reason is left out: a period that runs on into its leeway changes nothing for an application.
function digestOf(features: Record<string, Answer>): string {
  const held = Object.values(features)
    .filter((answer) => answer.allowed)
    .map(({ feature, limit, endsAt, underReview }) => [feature, limit, endsAt, underReview]);
  return hash('sha1', JSON.stringify(held), 'base64');
}

const defaultDigests = new WeakMap<Policy, string>();

function defaultDigest(policy: Policy): string {
  if (!defaultDigests.has(policy))
    defaultDigests.set(policy, digestOf(new AccessTimeline('', [], policy).features(0)));
  return defaultDigests.get(policy)!;
}

/** Whether the change removes a plan, or some units of one, that the source gave at this moment. */
function mayTakeAway({ before, after }: SourceChange, at: number): boolean {
  const held = (source: Source | undefined): SourceWindow[] =>
    source ? windowsAt(source, at) : [];
  const kept = before?.owner === after.owner ? held(after) : [];
  return !held(before).every(({ plan, quantity }) =>
    kept.some((window) => window.plan === plan && window.quantity >= quantity),
  );
}

/** Whether the source gives the same plans now as before the change, as after an ordinary renewal. */
function givesTheSameNow({ before, after }: SourceChange, at: number): boolean {
  if (
    !before ||
    before.owner !== after.owner ||
    before.payer !== after.payer ||
    before.generation !== after.generation
  )
    return false;
  if (after.phases.some(({ limits }) => limits)) return false;
  const held = (source: Source): Set<string> =>
    new Set(windowsAt(source, at).map(({ plan, quantity }) => `${quantity} ${plan}`));
  return equal(held(before), held(after));
}

export interface Decided {
  access: CustomerAccess;
  decision?: Decision;
  message?: Message;
  /** A message is held back until Stripe has been asked for the events that we may have missed. */
  awaitsStripe?: boolean;
}

/**
 * One customer's access after `changes`, or with none after time has passed: its version, its
 * record, and a message if it differs from what the last one told. From `missedSince` on, events may
 * have been missed.
 */
export function decideAccess(
  customer: string,
  stored: CustomerAccess | undefined,
  sources: readonly Source[],
  changes: readonly SourceChange[],
  policy: Policy,
  now: Date,
  missedSince: number | null = null,
): Decided {
  const unchanged = stored ?? { id: customer, version: 0, announced: null, nextChangeAt: null };
  const version = nextVersion(unchanged.version, now);
  const causes = changes.filter(changesAccess);
  if (changes.length > 0 && causes.length === 0) return { access: unchanged };

  // Records and messages use the application's id, or the Stripe customer's where there is none.
  const isAddressed =
    sources.some((source) => customerOf(source) === customer) ||
    causes.some(
      ({ before, after }) =>
        (before?.owner ?? (before?.payer === after.payer ? null : before?.payer)) === customer,
    );
  const versioned = { ...unchanged, version: causes.length > 0 ? version : unchanged.version };
  if (!isAddressed && unchanged.announced === null)
    return { access: { ...versioned, nextChangeAt: null } };

  const at = presentMoment(sources, now.getTime() / 1000);
  const timeline = new AccessTimeline(customer, sources, policy);
  const features = timeline.features(at);
  const digest = digestOf(features);
  const ofDefaultPlan = defaultDigest(policy);
  const isChanged = digest !== (unchanged.announced ?? ofDefaultPlan);
  const nextChangeAt = timeline.nextBoundary(at);
  // If messages went out under a Stripe id before its owner was known, that id still gets one when access ends.
  const isDue = isAddressed
    ? isChanged || causes.length > 0
    : isChanged && digest === ofDefaultPlan;
  if (!isDue) return { access: { ...versioned, nextChangeAt } };

  // A record lists only the sources that changed. Otherwise 1,000 purchases would write 1,000 records of all of them.
  const concerned = causes.length > 0 ? new Set(causes.map(({ after }) => after.id)) : null;
  const decision = {
    customer,
    version,
    generation: policy.generation,
    evidence: distinct(flatMap(causes, (change) => change.evidence)),
    windows: timeline
      .windowsFrom(-Infinity)
      .filter(({ source, endsAt }) => concerned?.has(source.id) ?? endsAt !== null),
  };
  const access = {
    id: customer,
    version,
    announced: digest === ofDefaultPlan && !isAddressed ? null : digest,
    nextChangeAt,
  };
  if (!isChanged) return { access: { ...access, announced: unchanged.announced }, decision };
  if (causes.length > 0 && causes.every(({ isHistory }) => isHistory)) return { access, decision };
  // A running import or reconciliation may still bring a payment, so a message about a loss waits.
  const takesAway = (): boolean => causes.some((change) => mayTakeAway(change, at));
  const awaitsStripe =
    missedSince !== null && lastSilentLoss(sources, at) > missedSince && !takesAway();
  if (awaitsStripe || (policy.importing && (causes.length === 0 || takesAway()))) {
    const later = {
      announced: unchanged.announced,
      nextChangeAt: Math.floor(at) + LOOK_AGAIN_SECONDS,
    };
    return causes.length === 0
      ? { access: { ...unchanged, ...later }, awaitsStripe }
      : { access: { ...access, ...later }, decision, awaitsStripe };
  }
  const data = { customer, version, features };
  const onlyMovesEnd = causes.length > 0 && causes.every((change) => givesTheSameNow(change, at));
  const priority = onlyMovesEnd ? PRIORITY.accessEndMoved : PRIORITY.accessChanged;
  return {
    access,
    decision,
    message: {
      type: 'entitlements.changed',
      key: `${customer}:${version}`,
      data,
      priority,
      subject: customer,
    },
  };
}
