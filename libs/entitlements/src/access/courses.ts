import type { Plan } from '../policy/policy.js';
import type { Reason } from './spans.js';
import type { ReversalKind, Term, TermItem } from './terms.js';

/** Each reason holds until its moment, from where the one before it left off. */
export type Course = [reason: Reason, until: number][];

function leg(reason: Reason, until = Infinity): Course[0] {
  return [reason, until];
}

/** The access rules: what one item of a term gives under its plan, if no news comes. */
export function courseOf(term: Term, item: TermItem, plan: Plan): Course {
  const isPaused = plan.access.collectionPaused === 'paid_period' && isRecurring(term);
  const pausedAfter = (isPaused && item.pausedAfter) || Infinity;
  return cutShort(collectedCourseOf(term, item, plan), pausedAfter, 'paused');
}

export function isRecurring({ standing }: Term): boolean {
  return standing === 'trial' || standing === 'subscribed' || standing === 'overdue';
}

function collectedCourseOf(term: Term, item: TermItem, { access, duration }: Plan): Course {
  const { overdue, stopsAt } = term;
  const standing = item.debitFailedAt === null ? 'subscribed' : term.standing;
  switch (standing) {
    case 'trial':
    case 'subscribed':
      return [
        leg(standing, item.through),
        leg('renewing', item.through + access.renewalLeeway),
        leg('expired'),
      ];
    case 'overdue': {
      const grace = overdue!.invoiced ? access.invoicedGrace : access.grace;
      const graceEndsAt = (item.debitFailedAt ?? overdue!.graceFrom ?? -Infinity) + grace;
      return [
        leg('subscribed', item.paidThrough ?? -Infinity),
        leg('grace', graceEndsAt),
        leg('payment_failed'),
      ];
    }
    case 'purchase':
      return [leg('purchase', item.through + duration), leg('expired')];
    case 'processing':
      return [leg('processing', stopsAt ?? Infinity), leg('expired')];
    default:
      return [leg(standing)];
  }
}

export function cutShort(course: Course, at: number, reason: Reason): Course {
  if (at === Infinity) return course;
  return [...course.map(([held, until]) => leg(held, Math.min(until, at))), leg(reason)];
}

/** Why what a payment bought is taken back, or null where the plan lets it stay. */
export function reasonToTakeBack(
  kind: ReversalKind,
  { access }: Plan,
  recurring: boolean,
): Reason | null {
  switch (kind) {
    case 'refund':
      return !recurring || access.subscriptionRefund === 'revoke' ? 'refunded' : null;
    case 'dispute_open':
      return access.openDispute === 'suspend' ? 'disputed' : null;
    case 'dispute_lost':
      return 'disputed';
    case 'unpaid':
      return 'payment_failed';
  }
}

/** The reversals that take something from an item at a moment, and when the next one's grace ends. */
export function reversalsAt(
  moment: number,
  term: Term,
  item: TermItem,
  { plan, until }: { plan: Plan; until: number },
): { upheld: { reason: Reason; instead: TermItem | null }[]; graceEndsAt: number } {
  const upheld = [];
  let graceEndsAt = Infinity;
  for (const { kind, instead, graceFrom = -Infinity } of item.reversals ?? []) {
    const reason = reasonToTakeBack(kind, plan, isRecurring(term));
    // A plan that is only kept for a while gives no grace beyond that.
    const holdsFrom = Math.min(graceFrom + plan.access.grace, until);
    if (holdsFrom > moment) graceEndsAt = Math.min(graceEndsAt, holdsFrom);
    else if (reason) upheld.push({ reason, instead });
  }
  return { upheld, graceEndsAt };
}
