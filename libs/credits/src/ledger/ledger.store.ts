import type { DailyUsage } from '@ledgerhook/client';
import type { Queryable, Transaction } from '@ledgerhook/platform';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { Entry, EntryKind } from './entry.js';
import type { Lot } from './lot.js';

@Entity('credit_entries')
export class CreditEntry implements Entry {
  @PrimaryColumn('bigint') id!: number;
  @Column('timestamptz') at!: Date;
  @Column('text') holder!: string;
  @Column('text') name!: string;
  @Column('text') kind!: EntryKind;

  @Column('text', { nullable: true }) lot!: string | null;
  @Column('bigint') amount!: number;

  @Column('text', { nullable: true }) reference!: string | null;
}

const LOT = `key, name, holder, payer, kind, remaining, given, taken_back AS "takenBack",
  coalesce(withheld, 0) AS withheld, expired, borrowed, expires_at AS "expiresAt", expiry_due_at AS "expiryDueAt"`;

/** Oldest first. With `holders`, the empty lots of other holders are left out. */
export function loadLotsOfPayers(
  tx: Transaction,
  payers: readonly string[],
  holders?: readonly string[],
): Promise<Lot[]> {
  return tx.query(
    `SELECT ${LOT} FROM ledgerhook.credit_lots
     WHERE payer = ANY($1) AND ($2::text[] IS NULL OR remaining <> 0) OR holder = ANY($2) ORDER BY id`,
    [payers, holders ?? null],
  );
}

/** Those with something left or owed first, and among them the newest. */
export function loadLotsOfHolders(
  database: Queryable,
  holders: readonly string[],
  name: string,
  limit: number,
): Promise<Lot[]> {
  return database.query(
    `SELECT ${LOT} FROM ledgerhook.credit_lots WHERE holder = ANY($1) AND name = $2
     ORDER BY remaining = 0, id DESC LIMIT $3`,
    [holders, name, limit],
  );
}

export function lotsDueToExpire(now: number, limit: number): string {
  return `SELECT id FROM ledgerhook.credit_lots WHERE expiry_due_at <= ${now} ORDER BY expiry_due_at LIMIT ${limit}`;
}

export function loadDueLots(
  tx: Transaction,
  ids: readonly number[],
  now: number,
): Promise<(Lot & { id: number })[]> {
  return tx.query(
    `SELECT id, ${LOT} FROM ledgerhook.credit_lots WHERE id = ANY($1) AND expiry_due_at <= $2`,
    [ids, now],
  );
}

/** Needs the locks of the lots' payers. */
export async function saveLots(
  tx: Transaction,
  lots: readonly Lot[],
  entries: readonly Entry[],
  now: Date,
): Promise<void> {
  if (lots.length === 0) return;
  await tx.query(
    `WITH lots AS (
       INSERT INTO ledgerhook.credit_lots (key, name, holder, payer, kind, remaining, given, taken_back,
         withheld, expired, borrowed, expires_at, expiry_due_at)
       SELECT * FROM json_to_recordset($1) AS lot(key text, name text, holder text, payer text, kind text,
         remaining bigint, given bigint, "takenBack" bigint, withheld bigint, expired bigint, borrowed json,
         "expiresAt" bigint, "expiryDueAt" bigint)
       ON CONFLICT (key, name) DO UPDATE SET payer = excluded.payer, remaining = excluded.remaining,
         given = excluded.given, taken_back = excluded.taken_back, withheld = excluded.withheld,
         expired = excluded.expired, borrowed = excluded.borrowed, expiry_due_at = excluded.expiry_due_at
     )
     INSERT INTO ledgerhook.credit_entries (holder, name, kind, lot, amount, reference, at)
     SELECT *, $3 FROM json_to_recordset($2)
       AS entry(holder text, name text, kind text, lot text, amount bigint, reference text)`,
    [JSON.stringify(lots), JSON.stringify(entries), now],
  );
}

export function loadDailyUsage(
  database: Queryable,
  holders: readonly string[],
  name: string,
  from: Date,
  to: Date,
): Promise<DailyUsage[]> {
  return database.query(
    `SELECT (at AT TIME ZONE 'UTC')::date::text AS day, -sum(amount)::float8 AS used,
       coalesce(-sum(amount) FILTER (WHERE kind = 'overage'), 0)::float8 AS overage
     FROM ledgerhook.credit_entries
     WHERE holder = ANY($1) AND name = $2 AND at >= $3 AND at < $4
       AND kind IN ('spent', 'allowance_spent', 'overage')
     GROUP BY 1 ORDER BY 1`,
    [holders, name, from, to],
  );
}
