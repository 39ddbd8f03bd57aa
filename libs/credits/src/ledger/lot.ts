import { lotEntry, type Entry, type EntryKind } from './entry.js';

/** Credits that were given together: for a paid period, for a purchase, or by an operator. */
export interface Lot {
  key: string;
  name: string;
  holder: string;
  /** The id whose lock covers it: the Stripe customer, or the id that an operator gave it to. */
  payer: string;
  kind: 'period' | 'purchase' | 'adjustment';
  /** The sum of its entries. Below zero, it is a debt. */
  remaining: number;
  given: number;
  /** The part of `given` that its payment no longer covers. */
  takenBack: number;
  /** The part of `takenBack` that the customer lost. The rest had expired, or was written off. */
  withheld: number;
  expired: number;
  /** What other lots gave to cover a take-back. They get it again if the payment stands after all. */
  borrowed: { from: string; amount: number }[];
  expiresAt: number | null;
  /** When to write its expiry into the ledger. Balances go by `expiresAt`, and do not wait for that. */
  expiryDueAt: number | null;
}

export function emptyLot({
  key,
  name,
  holder,
  payer,
  kind,
  expiresAt,
}: Pick<Lot, 'key' | 'name' | 'holder' | 'payer' | 'kind' | 'expiresAt'>): Lot {
  return {
    key,
    name,
    holder,
    payer,
    kind,
    remaining: 0,
    given: 0,
    takenBack: 0,
    withheld: 0,
    expired: 0,
    borrowed: [],
    expiresAt,
    expiryDueAt: null,
  };
}

export function hasExpired({ expiresAt }: Lot, now: number): boolean {
  return expiresAt !== null && expiresAt <= now;
}

/** Changes lots only through entries, so that each stays the sum of its own. */
export class Postings {
  readonly lots = new Set<Lot>();
  readonly entries: Entry[] = [];

  post(lot: Lot, kind: EntryKind, amount: number, reference: string | null = null): void {
    this.lots.add(lot);
    if (amount === 0) return;
    lot.remaining += amount;
    if (amount > 0) lot.expiryDueAt = lot.expiresAt;
    this.entries.push(lotEntry(lot, kind, amount, reference));
  }

  transfer(from: Lot, to: Lot, amount: number): void {
    this.post(from, 'transferred', -amount, to.key);
    this.post(to, 'transferred', amount, from.key);
  }

  /** All that remains of the lot expires, apart from what is `kept` for reservations. */
  expire(lot: Lot, kept = 0): number {
    const amount = Math.max(0, lot.remaining - kept);
    lot.expired += amount;
    this.post(lot, 'expired', -amount);
    return amount;
  }
}
