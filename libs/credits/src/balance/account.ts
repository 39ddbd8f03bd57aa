import type { Settlement } from '@ledgerhook/client';
import type { Interval, Policy, Source, Suspension } from '@ledgerhook/entitlements';
import type { Message } from '@ledgerhook/outbox';
import type { Entry } from '../ledger/entry.js';
import type { OpenReservation, Reservations } from './reservations.js';

/** Credits that were given together, as spending sees them. */
export interface SpendableLot {
  id: number;
  key: string;
  name: string;
  holder: string;
  /** Below zero, it is a debt. */
  remaining: number;
  expiresAt: number | null;
}

/**
 * The use of one allowance, in the interval that it was last used in. That interval is known by
 * `lastUsedAt` and not by a key, since late evidence can move its start.
 */
export interface AllowanceUse {
  holder: string;
  name: string;
  every: Interval;
  used: number;
  lastUsedAt: number;
  /** What earlier intervals left over, before the cap on rollover. */
  carried: number;
  overage: number;
  /** What was used during a trial, which the customer's other trials count too. */
  trialUsed: number;
}

/** What the last `credits.low` message said of a balance. */
export interface LowBalanceNotice {
  customer: string;
  name: string;
  level: number;
}

/** A spend or a reservation under its idempotency key, with what a repeat is told again. */
export interface SpendRecord {
  customer: string;
  key: string;
  name: string;
  amount: number;
  balance: number | null;
  overage: number;
  reservation: string | null;
  expiresAtMs: number | null;
}

/** All that decides one customer's balances. It stays valid as time passes, until the next write. */
export interface Account {
  /** The id that the request named. */
  requestedAs: string;
  /** The id that the credits belong to. */
  customer: string;
  ids: string[];
  policy: Policy;
  sources: Source[];
  suspensions: Suspension[];
  lots: SpendableLot[];
  uses: AllowanceUse[];
  reservations: Reservations;
  notices: LowBalanceNotice[];
}

/** What was done to an account in memory, and has yet to be written. */
export class AccountChanges {
  readonly entries: Entry[] = [];
  /** By the id of the lot. */
  readonly draws = new Map<number, number>();
  readonly uses = new Set<AllowanceUse>();
  /** By idempotency key. */
  readonly requests = new Map<string, SpendRecord>();
  readonly reservations: OpenReservation[] = [];
  readonly settlements: Settlement[] = [];
  readonly notices: LowBalanceNotice[] = [];
  readonly messages: Message[] = [];
}
