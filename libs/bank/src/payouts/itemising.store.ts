import type { Queryable, Transaction } from '@ledgerhook/platform';
import type { Itemisation } from './payouts.store.js';
import type { Totals } from './totals.js';

/** How far the reading of a payout's balance transactions has come. */
export interface Progress {
  /** The payout's own row, which Stripe lists among them. */
  ownTransaction: string | null;
  after: string | null;
  totals: Totals;
}

export interface DuePayout {
  id: string;
  account: string;
  amount: number | null;
  created: number;
  progress: Progress | null;
  postponements: number;
  leasedUntil: Date;
}

export interface Advance {
  itemisation: Itemisation;
  note: string | null;
  progress: Progress | null;
  totals: Totals | null;
  postponements: number;
  /** Null once there is nothing more to ask. */
  dueAt: Date | null;
}

export async function claimPayout(
  database: Queryable,
  now: Date,
  leasedUntil: Date,
): Promise<DuePayout | undefined> {
  const [due] = await database.query<DuePayout>(
    `UPDATE ledgerhook.payouts SET itemise_at = $2
     WHERE id = (SELECT id FROM ledgerhook.payouts WHERE itemise_at <= $1
       ORDER BY created DESC LIMIT 1 FOR UPDATE SKIP LOCKED)
     RETURNING id, account, amount, created, progress, postponements, itemise_at AS "leasedUntil"`,
    [now, leasedUntil],
  );
  return due;
}

/** Does nothing if the lease was lost, or a slow worker could put the count back a page. */
export async function saveAdvance(
  tx: Transaction,
  { id, leasedUntil }: DuePayout,
  advance: Advance,
): Promise<void> {
  const { itemisation, note, progress, totals, postponements, dueAt } = advance;
  await tx.query(
    `WITH saved AS (
       UPDATE ledgerhook.payouts SET itemisation = $3, itemisation_note = $4, progress = $5, totals = $6,
         postponements = $7, itemise_at = $8
       WHERE id = $1 AND itemise_at = $2 RETURNING id, itemisation)
     INSERT INTO ledgerhook.payout_news SELECT id FROM saved WHERE itemisation = 'mismatch'`,
    [id, leasedUntil, itemisation, note, progress, totals, postponements, dueAt],
  );
}
