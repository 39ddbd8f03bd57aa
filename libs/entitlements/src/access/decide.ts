import { hash } from 'node:crypto';
import { nextVersion, type Message } from '@ledgerhook/outbox';
import { distinct } from '@ledgerhook/platform';
import equal from 'fast-deep-equal';
import { Holdings, presentMoment, type Answer } from '../lookup/answers.js';
import type { Policy } from '../policy/policy.js';
import type { CustomerAccess, Decision } from './decisions.store.js';
import type { Source } from './source.js';
import { isWindow, type Span } from './spans.js';

export interface SourceChange {
  before: Source | undefined;
  after: Source;
  evidence: readonly string[];
}

/** Whether other windows are given, or to someone else. Setting old terms aside changes neither. */
export function changesAccess({ before, after }: SourceChange): boolean {
  const from = Math.max(before?.completeFrom ?? -Infinity, after.completeFrom ?? -Infinity);
  const windows = (source: Source | undefined): Span[] =>
    source?.spans.filter((span) => isWindow(span) && (span.endsAt ?? Infinity) > from) ?? [];
  const given = windows(after);
  if (!equal(windows(before), given)) return true;
  // A new policy may give other features for the same windows.
  return (
    given.length > 0 && (before?.owner !== after.owner || before.generation !== after.generation)
  );
}

/** Both ids of a source, old and new. */
export function customersOf({ before, after }: SourceChange): string[] {
  return distinct([after.payer, after.owner, before?.owner]);
}

// The reason is left out: a period that runs on into its leeway is no news to an application.
function digestOf(features: Record<string, Answer>): string {
  const held = Object.values(features)
    .filter((answer) => answer.allowed)
    .map(({ feature, limit, endsAt, underReview }) => [feature, limit, endsAt, underReview]);
  return hash('sha1', JSON.stringify(held), 'base64');
}

/** The new version of one customer's access, its record, and a message if it differs by now. */
export function decideAccess(
  customer: string,
  stored: CustomerAccess | undefined,
  sources: readonly Source[],
  changes: readonly SourceChange[],
  policy: Policy,
  now: Date,
): { access: CustomerAccess; decision?: Decision; message?: Message } {
  const version = nextVersion(stored?.version ?? 0, now);
  const access = { id: customer, version, announced: stored?.announced ?? null };
  // Records and messages go by the application's id; the Stripe customer stands in for want of one.
  const isAddressed = changes.some(
    ({ before, after }) => (after.owner ?? after.payer) === customer || before?.owner === customer,
  );
  if (!isAddressed) return { access };

  const at = presentMoment(sources, now.getTime() / 1000);
  const holdings = new Holdings(customer, sources, policy);
  const decision = {
    customer,
    version,
    generation: policy.generation,
    evidence: distinct(changes.flatMap((change) => change.evidence)),
    windows: holdings.windowsFrom(-Infinity),
  };
  const features = holdings.features(at);
  const announced = digestOf(features);
  const told = access.announced ?? digestOf(new Holdings(customer, [], policy).features(at));
  if (announced === told) return { access, decision };

  const data = { customer, version, features };
  const message: Message = { type: 'entitlements.changed', key: `${customer}:${version}`, data };
  return { access: { ...access, announced }, decision, message };
}
