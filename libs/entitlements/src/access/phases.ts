import equal from 'fast-deep-equal';
import { GRACE_SECONDS_MAX, type Interval } from '../policy/policy-schema.js';

export interface Priced {
  price: string;
  product: string | null;
  lookupKey: string | null;
  /** An operator's grant names its plan, and has no price. */
  plan?: string;
  /** Its invoice did not show whether it has a lookup key. Until a fetch does, it keeps its plan. */
  unkeyed?: { lastPlan: string | null };
  /** A one-time price of a product that its subscription has. It buys no plan through that product. */
  setupFee?: true;
}

/** `unpaid` is an invoice that is failing, or a payment that was taken off its invoice again. */
export type ReversalKind = 'refund' | 'dispute_open' | 'dispute_lost' | 'unpaid';

/** What is wrong with the invoice for a change. The plan's rules say whether and when that is bad. */
export interface Trouble {
  kind: ReversalKind;
  /** For a failing invoice: when its grace began. Without this, there is no grace. */
  graceFrom?: number;
  /** The invoice was sent rather than charged, so it has the longer grace. */
  invoiced?: true;
}

/** An item as its last change left it. */
export interface PhaseItem extends Priced {
  quantity: number;
  /** The end of its trial or period. For a one-time purchase, when it was paid. */
  through: number;
  /** It is billed by usage, and its quantity is 1. */
  metered?: true;
  /** The invoice line that sold it, where we go by one invoice alone. */
  line?: string;
  /** A pass starts only at this moment, when the passes that were bought before it end. */
  queuedUntil?: number;
  troubles?: Trouble[];
  /** The changes before the last, oldest first. They are kept only while one is in trouble. */
  earlier?: PhaseItem[];
  /** The change began a new period. */
  startsPeriod?: true;
  /** The change cost more than was credited for it, and that was paid or forgiven. */
  paidExtra?: true;
  /** Collection is paused, and this is the end of the period in which the pause began. */
  pausedAfter?: number;
}

export type CustomFeature = boolean | number | 'unlimited';

export interface CustomAllowance {
  amount: number | 'unlimited';
  /** That of the customer's plan, if left out. */
  every?: Interval;
  rollover?: number;
  overage?: number | 'unlimited';
}

/** For one customer, these replace what plans give under the same names. */
export interface CustomLimits {
  features: Record<string, CustomFeature>;
  allowances: Record<string, CustomAllowance>;
  /** It is higher for a grant that was made later. */
  order: number;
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
  bill: Bill;
}

/**
 * How a source of access stood from one moment until its next phase, in Unix seconds. Phases know
 * neither Stripe's statuses nor the policy, so a new policy needs nothing but them.
 */
export interface Phase {
  startsAt: number;
  /** No event showed this change, so its time is a guess. */
  estimated: boolean;
  /** The phase's status, which is ours and not Stripe's. Stored phases have it under this name. */
  standing:
    | 'trial'
    | 'subscribed'
    | 'overdue'
    | 'purchase'
    | 'grant'
    | 'granted_trial'
    | 'processing'
    | 'payment_failed'
    | 'paused'
    | 'canceled'
    | 'expired';
  items: PhaseItem[];
  /** A scheduled cancellation; or, while processing, when the payment can no longer succeed. */
  stopsAt: number | null;
  overdue?: Overdue;
  /** A grant may give these in place of items. */
  limits?: CustomLimits;
  /** One of the source's payments is in dispute. */
  underReview?: true;
  /** Known only from an invoice, whose lines may lack the lookup keys of their prices. */
  provisional?: true;
}

/**
 * Replaces the stored phases from `from` on, and merges neighbours that differ only in their start. A
 * phase before `completeFrom` is never merged, because phases that were set aside may follow it.
 */
export function splicePhases(
  stored: Phase[],
  from: number | null,
  incoming: Phase[],
  completeFrom = -Infinity,
): Phase[] {
  const phases = stored.filter((phase) => from !== null && phase.startsAt < from);
  for (const phase of incoming) {
    while ((phases.at(-1)?.startsAt ?? -Infinity) >= phase.startsAt) phases.pop();
    const last = phases.at(-1);
    const isJoined =
      last &&
      last.startsAt >= completeFrom &&
      equal(last, { ...phase, startsAt: last.startsAt, estimated: last.estimated });
    if (!isJoined) phases.push(phase);
  }
  return phases;
}

function samePrices(a: Phase, b: Phase): boolean {
  return (
    a.items.length === b.items.length &&
    a.items.every((item, i) => item.price === b.items[i]?.price)
  );
}

/**
 * Sets aside the phases that answers from `keepFrom` on do not need, so that the cost of a lookup
 * does not grow with the years. Those around a change of price stay while a grace could last,
 * since a move to a price with no plan keeps the plan before it.
 */
export function setAsideOldPhases(
  phases: Phase[],
  keepFrom: number,
): { kept: Phase[]; past: Phase[]; completeFrom: number | null } {
  const first = phases.findLastIndex((phase) => phase.startsAt <= keepFrom);
  if (first <= 0) return { kept: phases, past: [], completeFrom: null };

  const completeFrom = phases[first]!.startsAt;
  const movedAt = (index: number): boolean =>
    index > 0 &&
    phases[index]!.startsAt > completeFrom - GRACE_SECONDS_MAX &&
    !samePrices(phases[index - 1]!, phases[index]!);
  const needed = phases.map((_, index) => index >= first || movedAt(index) || movedAt(index + 1));
  return {
    kept: phases.filter((_, index) => needed[index]),
    past: phases.filter((_, index) => !needed[index]),
    completeFrom,
  };
}
