import { observedByEvent, type FetchRequest, type Observation } from '@ledgerhook/billing';
import { errorText } from '@ledgerhook/platform';
import type { Settings } from '@ledgerhook/settings';
import {
  readEvent,
  readSnapshots,
  UnreadablePayload,
  type ObjectType,
  type StripeEvent,
} from '@ledgerhook/stripe';
import { reasonToIgnore } from '../admission.js';
import type { Unavailable } from '../payloads/payload-keys.js';
import type { Attempt } from '../stored-event.js';
import {
  awaitingFetch,
  dead,
  failed,
  ignored,
  processed,
  type Conclusion,
  type Contents,
  type PendingEvent,
} from './conclusions.js';

/** What to do for an event. It is worked out before any lock is taken. */
export type EventPlan = { event: PendingEvent; fetchRequest?: FetchRequest } & (
  { observations: Observation[] } | { conclusion: Conclusion }
);

function fetchRequestFor(
  { objectId, objectType, account }: StripeEvent,
  reason: FetchRequest['reason'],
): FetchRequest | undefined {
  return objectId === null
    ? undefined
    : { objectId, type: objectType as ObjectType, account, reason };
}

function planThin(event: PendingEvent, thin: StripeEvent, canFetch: boolean): EventPlan {
  const fetchRequest = fetchRequestFor(thin, 'thin_event');
  if (!fetchRequest)
    return { event, conclusion: dead(event, 'The event lacks related_object.id.') };
  if (canFetch) return { event, fetchRequest, conclusion: awaitingFetch(event) };
  const error = 'A thin event holds no data, and reading it from Stripe needs STRIPE_SECRET_KEY.';
  return { event, conclusion: dead(event, error) };
}

export function contentsOf(
  event: StripeEvent,
  { object, previous }: NonNullable<StripeEvent['data']>,
): Contents {
  const snapshots = readSnapshots(event.objectType as ObjectType, object, {
    type: event.type,
    previous,
  });
  const hidesRefunds =
    event.hidesRefunds && event.type === 'charge.refunded' && snapshots.length === 1;
  return {
    observations: observedByEvent(event, snapshots),
    fetchRequest: hidesRefunds ? fetchRequestFor(event, 'hidden_refunds') : undefined,
  };
}

export function planEvent(event: PendingEvent, payload: Buffer, settings: Settings): EventPlan {
  let parsed: StripeEvent | undefined;
  try {
    parsed = readEvent(payload.toString());
    // Intake checked this too, but the settings may have changed since.
    const ignoreReason = reasonToIgnore(parsed, settings);
    if (ignoreReason) return { event, conclusion: ignored(event, ignoreReason) };
    if (!parsed.data) return planThin(event, parsed, settings.stripeKey !== null);
    const { observations, fetchRequest } = contentsOf(parsed, parsed.data);
    const { reconciliationId, wasMissed } = event;
    const foundBy = reconciliationId
      ? { reconciliationId, isDifference: wasMissed, historyBefore: null }
      : undefined;
    return {
      event,
      fetchRequest,
      observations: foundBy
        ? observations.map((observation) => ({ foundBy, ...observation }))
        : observations,
    };
  } catch (error) {
    if (!(error instanceof UnreadablePayload))
      return { event, conclusion: failed(event, errorText(error)) };
    // A retry would read the same bytes, but Stripe's API may have the missing field.
    return {
      event,
      fetchRequest: parsed && fetchRequestFor(parsed, 'unreadable_event'),
      conclusion: dead(event, error.message),
    };
  }
}

/** A missing key is retried, since another process may have it. A removed payload changes nothing. */
export function concludeWithoutPayload(
  event: PendingEvent,
  { cause, reason }: Unavailable,
  earlierAttempts: Attempt[],
): Conclusion {
  if (cause !== 'removed') return failed(event, reason);
  const rule = earlierAttempts.findLast((attempt) => attempt.rule)?.rule;
  if (!rule) return ignored(event, 'payload_removed');
  const caveat = `${reason} Its facts are in already; to read Stripe afresh, reconcile the customer.`;
  return processed(event, { outcome: 'repeated', rule, caveat });
}
