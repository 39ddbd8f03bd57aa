import type { AlertChanges } from '@ledgerhook/alerts';
import type { ObjectType } from '@ledgerhook/stripe';
import type { Change, MirroredObject } from '../mirror/mirrored-object.js';
import { isKnownStatus } from '../order/lifecycles.js';
import { isTruncated } from '../order/truncation.js';

export const FETCH_REASONS = [
  'thin_event',
  'unreadable_event',
  'incomplete_list',
  'hidden_refunds',
  'line_items',
  'lookup_keys',
  'price_interval',
  'unlinked_payment',
  'failed_payment',
  'renewal_overdue',
  'unknown_status',
  'unsettled_tie',
  'missing_link',
  'own_action',
  'upgrade',
] as const;
export type FetchReason = (typeof FETCH_REASONS)[number];

/** Asks for an object to be fetched from Stripe, because its events leave a question open. */
export interface FetchRequest {
  objectId: string;
  type: ObjectType;
  account: string;
  reason: FetchReason;
  /** A fetch in or before this second cannot help. */
  after?: number;
}

export type FetchKey = Pick<FetchRequest, 'objectId' | 'reason'>;

function lacksList({ type, facts }: MirroredObject): boolean {
  return type !== 'customer' && isTruncated(facts);
}

export function needsItsList({ after, observations }: Change): boolean {
  return (
    observations.some(({ partial }) => partial) && (after.type === 'charge' || lacksList(after))
  );
}

export function fetchesNeededAfter(
  change: Change,
  isMirrored: (id: string) => boolean,
): FetchRequest[] {
  const { id: objectId, type, account, facts, links, rule } = change.after;
  const about = (reason: FetchReason): FetchRequest => ({ objectId, type, account, reason });
  const fetchRequests: FetchRequest[] = [];
  // A fetch would only bring the same unknown status again.
  const byEvent = change.observations.some(({ evidence }) => !evidence.read);
  if (needsItsList(change)) fetchRequests.push(about('incomplete_list'));
  if (byEvent && !isKnownStatus(type, facts)) fetchRequests.push(about('unknown_status'));
  if (rule === 'provisional')
    fetchRequests.push({ ...about('unsettled_tie'), after: change.after.asOf });
  if (links.subscription && !isMirrored(links.subscription)) {
    fetchRequests.push({
      objectId: links.subscription,
      type: 'subscription',
      account,
      reason: 'missing_link',
    });
  }
  return fetchRequests;
}

export function fetchesSettledBy({ before, after }: Change): FetchKey[] {
  const reasons: FetchReason[] = [];
  if (!before && ['subscription', 'invoice', 'customer'].includes(after.type))
    reasons.push('missing_link');
  if (before?.rule === 'provisional' && after.rule !== 'provisional') reasons.push('unsettled_tie');
  if (before && lacksList(before) && !lacksList(after)) reasons.push('incomplete_list');
  return reasons.map((reason) => ({ objectId: after.id, reason }));
}

export function statusAlerts(changes: Change[]): AlertChanges {
  const unknown = (object: MirroredObject | undefined): boolean =>
    !!object && !isKnownStatus(object.type, object.facts);
  return {
    raised: changes
      .filter(({ after }) => unknown(after))
      .map(({ after: { id, facts, links } }) => ({
        kind: 'unknown_status',
        subject: id,
        customer: links.customer ?? null,
        message: `${id} has the status "${facts.status}", which this version does not know.`,
      })),
    resolved: changes
      .filter(({ before, after }) => unknown(before) && !unknown(after))
      .map(({ after }) => ({ kind: 'unknown_status', subject: after.id })),
  };
}
