import { Injectable } from '@nestjs/common';
import {
  AccessWriter,
  ownerOf,
  Policies,
  type PayerNews,
  type Policy,
  type Source,
} from '@ledgerhook/entitlements';
import { Alerts, nextVersion, writeMessages, type Message } from '@ledgerhook/outbox';
import { Clock, distinct, groupBy, takeLock, type Transaction } from '@ledgerhook/platform';
import type { Metadata } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import { changedMessage, onceOnlyMessages, type Draft } from './messages.js';
import { appendTransitions, loadHistories } from './mirror/history.store.js';
import {
  absorb,
  historyNeededFrom,
  type Change,
  type MirroredObject,
  type Outcome,
} from './mirror/mirrored-object.js';
import { WorkingSet } from './mirror/working-set.js';
import type { Observation } from './order/evidence.js';
import type { Rule } from './order/tie.js';
import { doubtsAfter, doubtsSettledBy, needsItsList, statusAlerts } from './reads/doubts.js';
import { StripeReads } from './reads/stripe-reads.js';
import { loadSubscriptionEvidence } from './subscriptions/load-evidence.js';
import {
  subscriptionAccess,
  type SubscriptionAccess,
} from './subscriptions/subscription-access.js';

export interface Verdict {
  outcome: Outcome;
  rule: Rule;
  /** A read has been asked for to complete a list. */
  awaitsRead: boolean;
}

function metadataOf(object: MirroredObject | undefined): Metadata | undefined {
  return object && 'metadata' in object.facts ? object.facts.metadata : undefined;
}

/** The one way in for evidence, whether it came by webhook or by a read. */
@Injectable()
export class Billing {
  constructor(
    private readonly access: AccessWriter,
    private readonly policies: Policies,
    private readonly reads: StripeReads,
    private readonly alerts: Alerts,
    private readonly clock: Clock,
  ) {}

  /** Facts, windows and messages all commit with `tx`. Evidence that is already in changes nothing. */
  async apply(
    tx: Transaction,
    observations: readonly Observation[],
  ): Promise<Map<Observation, Verdict>> {
    await takeLock(tx, 'apply');
    const now = this.clock.now();
    const policy = await this.policies.inForce(tx);
    const objects = new WorkingSet(tx);
    const changes = await this.mirror(tx, observations, objects);
    await appendTransitions(
      tx,
      changes.flatMap((change) => change.transitions),
      now,
    );

    const subscriptions = distinct(
      (await loadSubscriptionEvidence(tx, changes, objects)).map(subscriptionAccess),
    );
    for (const { update, marks } of subscriptions) objects.amend(update.id, marks);

    const drafts = changes.flatMap((change) => {
      const changed = changedMessage(change, policy, nextVersion(change.after.version, now));
      if (changed) objects.amend(changed.objectId, { version: changed.version });
      return distinct([changed, ...onceOnlyMessages(change)]);
    });
    await objects.save();

    const sources = await this.access.record(
      tx,
      await this.payerNews(changes, subscriptions, drafts, objects),
      policy,
    );
    await writeMessages(
      tx,
      drafts.map((draft) => addressed(draft, objects, sources, policy)),
      now,
    );
    const alerts = [statusAlerts(changes), ...subscriptions];
    await this.alerts.resolve(
      tx,
      alerts.flatMap(({ resolved }) => resolved),
      now,
    );
    await this.alerts.raise(
      tx,
      alerts.flatMap(({ raised }) => raised),
      now,
    );
    await this.reads.withdraw(tx, changes.flatMap(doubtsSettledBy));
    await this.reads.request(
      tx,
      changes.flatMap((change) => doubtsAfter(change, (id) => !!objects.get(id))),
    );

    const verdicts = new Map<Observation, Verdict>();
    for (const change of changes) {
      const awaitsList = this.reads.possible && needsItsList(change);
      change.observations.forEach((observation, index) =>
        verdicts.set(observation, {
          ...change.verdicts[index]!,
          awaitsRead: awaitsList && observation.partial,
        }),
      );
    }
    return verdicts;
  }

  private async mirror(
    tx: Transaction,
    observations: readonly Observation[],
    objects: WorkingSet,
  ): Promise<Change[]> {
    await objects.load(
      observations.flatMap(({ objectId, evidence: { links } }) => [
        objectId,
        links.customer,
        links.subscription,
      ]),
    );
    const byObject = [...groupBy(observations, (observation) => observation.objectId)];
    const wanted = byObject.flatMap(([id, own]) => {
      const stored = objects.get(id);
      return stored ? [{ id, from: historyNeededFrom(stored, own) }] : [];
    });
    const histories = await loadHistories(tx, wanted);
    return byObject.map(([id, own]) => {
      const change = absorb(objects.get(id), histories.get(id) ?? [], own);
      objects.put(change.after);
      return change;
    });
  }

  /** For each Stripe customer whose access may change, or who is about to be named in a message. */
  private async payerNews(
    changes: Change[],
    subscriptions: SubscriptionAccess[],
    drafts: Draft[],
    objects: WorkingSet,
  ): Promise<PayerNews[]> {
    const updatesOf = groupBy(
      subscriptions.map(({ update }) => update),
      (update) => update.payer,
    );
    const changesOf = groupBy(changes, ({ after }) => after.links.customer ?? null);
    const renamed = changes.filter(
      ({ before, after }) =>
        after.type === 'customer' && !equal(metadataOf(before) ?? {}, metadataOf(after)),
    );
    const payers = distinct([
      ...updatesOf.keys(),
      ...renamed.map(({ after }) => after.id),
      ...drafts.map(({ objectId }) => objects.get(objectId)!.links.customer),
    ]);
    await objects.load(payers);
    return payers.map((id) => ({
      id,
      metadata: metadataOf(objects.get(id)),
      sources: updatesOf.get(id) ?? [],
      evidence:
        changesOf
          .get(id)
          ?.flatMap((change) => change.transitions.map(({ evidence }) => evidence.id)) ?? [],
    }));
  }
}

/** A message belongs to the application's own id where there is one, else to the Stripe customer. */
function addressed(
  { objectId, type, key, data }: Draft,
  objects: WorkingSet,
  sources: Map<string, Source>,
  policy: Policy,
): Message {
  const object = objects.get(objectId)!;
  const { customer, subscription, subscriptionMetadata } = object.links;
  if (customer === undefined) return { type, key, data };
  const source = sources.get(subscription ?? objectId);
  const hints = {
    subscription: subscriptionMetadata,
    invoice: metadataOf(object),
    payer: metadataOf(objects.get(customer)),
  };
  const owner = source ? source.owner : ownerOf(hints, policy);
  return { type, key, data: { ...data, customer: owner ?? customer, stripeCustomer: customer } };
}
