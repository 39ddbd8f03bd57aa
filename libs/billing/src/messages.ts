import { ownerOf } from '@ledgerhook/customers';
import type { LookupKeys, Policy, Recorded } from '@ledgerhook/entitlements';
import type { Message } from '@ledgerhook/outbox';
import { flatMap, isoOrNull } from '@ledgerhook/platform';
import type { InvoiceFacts, MoneyFacts, SubscriptionFacts } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import { lastMomentOf } from './history.js';
import { metadataOf, type Change } from './mirror/mirrored-object.js';
import type { Batch } from './batch.js';

/** A message whose customer has not been worked out yet. */
export type Draft = Message & { objectId: string; version?: number };

function summary(
  facts: SubscriptionFacts | undefined,
  policy: Policy,
  keys: LookupKeys,
): object | null {
  if (!facts) return null;
  return {
    status: facts.status,
    items: facts.items.map((item) => ({
      plan:
        policy.planFor({ ...item, lookupKey: keys.get(item.price) ?? item.lookupKey })?.name ??
        null,
      price: item.price,
      quantity: item.quantity,
    })),
    cancelAt: isoOrNull(facts.cancelAt),
  };
}

/** A message with the object's whole new state, if a field that applications are told of has changed. */
export function changedMessage(
  { before, after }: Change,
  policy: Policy,
  keys: LookupKeys,
  version: number,
): Draft | null {
  const { id, type } = after;
  const draft = { objectId: id, key: `${id}:${version}`, version };
  if (type === 'subscription') {
    const was = summary(before?.facts as SubscriptionFacts | undefined, policy, keys);
    const now = summary(after.facts as SubscriptionFacts, policy, keys);
    if (equal(was, now)) return null;
    return {
      type: 'subscription.changed',
      data: { id, version, before: was, after: now },
      ...draft,
    };
  }
  if (type !== 'refund' && type !== 'dispute' && type !== 'payout') return null;
  const { status, amount, currency } = after.facts as MoneyFacts;
  if (before?.facts.status === status) return null;
  return { type: `${type}.changed`, data: { id, version, status, amount, currency }, ...draft };
}

/** Each is keyed by what happened, not by the event. The outbox drops repeats, so any sighting may send it. */
export function onceOnlyMessages(
  { after: { id, type, links }, observations }: Change,
  historyBefore: number,
): Draft[] {
  return flatMap(observations, ({ evidence, notices }) => {
    const drafts: Draft[] = [];
    const noticed = (action: string): boolean =>
      notices.some((notice) => notice.action === action && notice.second >= historyBefore);
    if (type === 'invoice') {
      const { status, currency, amountPaid, amountRemaining, attemptCount, nextAttemptAt } =
        evidence.facts as InvoiceFacts;
      const invoice = { id, subscription: links.subscription ?? null, currency };
      if (status === 'paid' && lastMomentOf(evidence) >= historyBefore) {
        drafts.push({
          objectId: id,
          type: 'invoice.paid',
          key: id,
          data: Object.assign({}, invoice, { amount: amountPaid }),
        });
      }
      if (noticed('invoice.payment_failed')) {
        const attempt = {
          amount: amountRemaining,
          attempt: attemptCount,
          nextAttemptAt: isoOrNull(nextAttemptAt),
        };
        drafts.push({
          objectId: id,
          type: 'invoice.payment_failed',
          key: `${id}:${attemptCount}`,
          data: { ...invoice, ...attempt },
        });
      }
    }
    if (noticed('customer.subscription.trial_will_end')) {
      const { trialEnd } = evidence.facts as SubscriptionFacts;
      drafts.push({
        objectId: id,
        type: 'trial.ending',
        key: `${id}:${trialEnd}`,
        data: { id, endsAt: isoOrNull(trialEnd) },
      });
    }
    return drafts;
  });
}

/** An application answers these by asking its customer to pay, so a stranger's do not go to the owner. */
const FOR_THE_PAYER: readonly Message['type'][] = ['invoice.payment_failed', 'trial.ending'];

/** A message belongs to the application's own id where there is one, else to the Stripe customer. */
export function addressed(
  { objectId, type, key, data }: Draft,
  { objects, graph }: Batch,
  { sources, links, strangers }: Recorded,
  policy: Policy,
): Message {
  const object = objects.get(objectId)!;
  const customer = graph.customerOf(object);
  if (customer === undefined) return { type, key, data };
  const related = graph.relatedTo(object);
  const source = related
    .map(({ id, links: own }) => sources.get(own.subscription ?? id))
    .find(Boolean);
  const invoice = related.find((other) => other.type === 'invoice');
  const hints = {
    subscription: invoice?.links.subscriptionMetadata,
    invoice: metadataOf(invoice),
    payerLink: links.get(customer),
    payer: metadataOf(objects.get(customer)),
  };
  const named = source ? source.owner : ownerOf(hints, policy);
  const owner = source && strangers.has(source.id) && FOR_THE_PAYER.includes(type) ? null : named;
  return {
    type,
    key,
    data: Object.assign({}, data, { customer: owner ?? customer, stripeCustomer: customer }),
  };
}
