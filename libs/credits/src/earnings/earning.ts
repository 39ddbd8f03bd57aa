import type { Priced, ReversalKind } from '@ledgerhook/entitlements';

/** The time that a subscription's invoice line bills, or gives back. */
export interface BilledPeriod {
  invoice: string;
  /** A proration of 0, as under a full coupon, may not show which way it goes. */
  direction: 'charge' | 'credit' | 'unknown';
  start: number;
  end: number;
  /** The start of the whole period: one price interval before `end`. */
  wholeStart: number;
  isProration: boolean;
  /** The customer was charged nothing for it. */
  isFree: boolean;
  /** The subscription had this price and quantity just after the change. Set only where the direction is unknown. */
  isHeld: boolean;
}

/** What one paid line of an invoice or a checkout bills, as it stands now. */
export interface Earning {
  /** The same whichever event shows it. Its lots have this key too. */
  key: string;
  sourceId: string;
  payer: string;
  item: Priced & { quantity: number };
  /** Null for a one-time purchase. */
  period: BilledPeriod | null;
  paidAt: number;
  /** When its subscription ended. */
  endedAt: number | null;
  /** The reversals in force that cover its whole payment. */
  reversals: ReversalKind[];
  /** From 0 to 1. */
  refundedShare: number;
  /** False if an earlier event has shown it, or if it was paid before an import's cutoff. */
  isNew: boolean;
}

export interface Gift {
  name: string;
  /** For a whole period, or for the whole purchase. */
  amount: number;
  isPerUnit: boolean;
  expiresAt: number | null;
}

/** The credits that the policy gave for this price when it first named it. No later policy changes them. */
export interface Award {
  plan: string;
  gives: Gift[];
  /** Null for an earning of release 0.1.0 that has not been seen since. */
  takenBackBy: ReversalKind[] | null;
}

export interface StoredEarning extends Omit<Earning, 'isNew'> {
  /** Null while no plan names its price. */
  award: Award | null;
  /** Release 0.1.0 gave it. Only a full reversal takes credits back, and only the unspent ones. */
  isLegacy?: true;
}

export interface EndedSubscription {
  id: string;
  endedAt: number;
}
