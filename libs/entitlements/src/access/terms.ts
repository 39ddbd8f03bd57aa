import equal from 'fast-deep-equal';
import { GRACE_SECONDS_MAX } from '../policy/policy-schema.js';

export interface Priced {
  price: string;
  product: string | null;
  lookupKey: string | null;
  /** An operator's grant names its plan, and has no price. */
  plan?: string;
  /** Its invoice did not show whether it has a lookup key. Until a read does, it keeps its plan. */
  unkeyed?: { lastPlan: string | null };
}

/** `unpaid` is a payment that was taken off its invoice again, or a debit that failed. */
export type ReversalKind = 'refund' | 'dispute_open' | 'dispute_lost' | 'unpaid';

/** The payment for an item came back, or may. The plan's rules say whether that ends it. */
export interface Reversal {
  kind: ReversalKind;
  /** Where the payment bought only an increase: the item without it. */
  instead: TermItem | null;
  /** The payment failed at this moment, and what it was for stays for the plan's grace. */
  graceFrom?: number;
}

export interface TermItem extends Priced {
  quantity: number;
  /** The end of its trial or period. For a one-time purchase, when it was paid. */
  through: number;
  /** The invoice line of a one-time purchase. */
  line?: string;
  reversals?: Reversal[];
  /** In an overdue term: this much of it was paid for before the trouble. */
  paidThrough?: number;
  /** In a term that a failed debit made overdue: when its own failed, or null where none has. */
  debitFailedAt?: number | null;
  /** Collection is paused, and this is the end of the period in which the pause began. */
  pausedAfter?: number;
}

export interface Bill {
  amount: number | null;
  currency: string | null;
  nextAttemptAt: number | null;
  payUrl: string | null;
}

export interface Overdue {
  /** Null where there is no grace. */
  graceFrom: number | null;
  invoiced: boolean;
  /** What had been paid for before an unpaid change replaced it. It returns after the grace. */
  replaced: TermItem[];
  bill: Bill;
}

/**
 * How a source of access stood from one moment until its next term, in Unix seconds. Terms know
 * neither Stripe's statuses nor the policy, so a new policy needs nothing but them.
 */
export interface Term {
  startsAt: number;
  /** No event showed this change, so its time is a guess. */
  estimated: boolean;
  standing:
    | 'trial'
    | 'subscribed'
    | 'overdue'
    | 'purchase'
    | 'grant'
    | 'processing'
    | 'payment_failed'
    | 'paused'
    | 'canceled'
    | 'expired';
  items: TermItem[];
  /** A scheduled cancellation; or, while processing, when the payment can no longer succeed. */
  stopsAt: number | null;
  overdue?: Overdue;
  /** One of the source's payments is in dispute. */
  underReview?: true;
  /** Known only from an invoice, whose lines may lack the lookup keys of their prices. */
  provisional?: true;
}

/**
 * Replaces what `stored` says from `from` on, and joins neighbours that say the same. A term from
 * before `completeFrom` is no neighbour: others that were set aside may lie between.
 */
export function spliceTerms(
  stored: Term[],
  from: number | null,
  incoming: Term[],
  completeFrom = -Infinity,
): Term[] {
  const terms = stored.filter((term) => from !== null && term.startsAt < from);
  for (const term of incoming) {
    while ((terms.at(-1)?.startsAt ?? -Infinity) >= term.startsAt) terms.pop();
    const last = terms.at(-1);
    const isJoined =
      last &&
      last.startsAt >= completeFrom &&
      equal(last, { ...term, startsAt: last.startsAt, estimated: last.estimated });
    if (!isJoined) terms.push(term);
  }
  return terms;
}

function samePrices(a: Term, b: Term): boolean {
  return (
    a.items.length === b.items.length &&
    a.items.every((item, i) => item.price === b.items[i]?.price)
  );
}

/**
 * Sets aside the terms that answers from `keepFrom` on do not need, so that the cost of a lookup
 * does not grow with the years. Those around a change of price stay while a grace could last,
 * since a move to a price with no plan keeps the plan before it.
 */
export function setAsideOldTerms(
  terms: Term[],
  keepFrom: number,
): { kept: Term[]; past: Term[]; completeFrom: number | null } {
  const first = terms.findLastIndex((term) => term.startsAt <= keepFrom);
  if (first <= 0) return { kept: terms, past: [], completeFrom: null };

  const completeFrom = terms[first]!.startsAt;
  const movedAt = (index: number): boolean =>
    index > 0 &&
    terms[index]!.startsAt > completeFrom - GRACE_SECONDS_MAX &&
    !samePrices(terms[index - 1]!, terms[index]!);
  const needed = terms.map((_, index) => index >= first || movedAt(index) || movedAt(index + 1));
  return {
    kept: terms.filter((_, index) => needed[index]),
    past: terms.filter((_, index) => !needed[index]),
    completeFrom,
  };
}
