import type { Page, PageQuery, Queryable, Transaction } from '@ledgerhook/platform';
import type { BankMatch, ExpectedPayout, Match } from '../matching/match.js';
import type { Totals } from './totals.js';

export type Itemisation = 'pending' | 'itemised' | 'mismatch' | 'unavailable';

export interface Payout extends ExpectedPayout, Match {
  seq: number;
  created: number;
  automatic: boolean;
  failureCode: string | null;
  itemisation: Itemisation;
  itemisationNote: string | null;
  totals: Totals | null;
}

const SELECT = `SELECT seq, id, account, status, amount, currency, created, automatic,
  to_char(arrival_date, 'YYYY-MM-DD') AS "arrivalDate", failure_code AS "failureCode", trace_id AS "traceId",
  settled_line_id AS "settledLineId", bank_match AS "bankMatch", matched_by AS "matchedBy", line_ids AS "lineIds",
  itemisation, itemisation_note AS "itemisationNote", totals
  FROM ledgerhook.payouts`;

export async function hasNews(database: Queryable): Promise<boolean> {
  return (await database.query('SELECT FROM ledgerhook.payout_news LIMIT 1')).length > 0;
}

/** Copies the payouts that the mirror has written since. An automatic one falls due for itemising once it is paid. */
export async function absorbNews(tx: Transaction, now: Date): Promise<void> {
  await tx.query(
    `WITH news AS (DELETE FROM ledgerhook.payout_news RETURNING payout_id)
     INSERT INTO ledgerhook.payouts (id, account, status, amount, currency, created, arrival_date,
       automatic, failure_code, trace_id, itemise_at)
     SELECT id, account, status, fact.amount, lower(fact.currency), coalesce(fact.created, as_of),
       (to_timestamp(fact."arrivalDate") AT TIME ZONE 'UTC')::date, fact.automatic, fact."failureCode",
       links ->> 'traceId', CASE WHEN status = 'paid' AND fact.automatic THEN $1::timestamptz END
     FROM ledgerhook.stripe_objects, json_to_record(facts) AS fact(amount bigint, currency text,
       created bigint, "arrivalDate" bigint, automatic boolean, "failureCode" text)
     WHERE id = ANY(ARRAY(SELECT payout_id FROM news))
     ON CONFLICT (id) DO UPDATE SET status = excluded.status, amount = excluded.amount,
       currency = excluded.currency, created = excluded.created, arrival_date = excluded.arrival_date,
       automatic = excluded.automatic, failure_code = excluded.failure_code, trace_id = excluded.trace_id,
       itemise_at = CASE WHEN payouts.itemisation = 'pending' AND excluded.itemise_at IS NOT NULL
         THEN coalesce(payouts.itemise_at, excluded.itemise_at) END`,
    [now],
  );
}

export function loadPayouts(tx: Transaction): Promise<Payout[]> {
  return tx.query(SELECT);
}

/** Newest first. */
export async function findPayouts(
  database: Queryable,
  { limit, cursor }: PageQuery,
  bankMatch?: BankMatch,
): Promise<Page<Payout>> {
  const rows = await database.query<Payout>(
    `${SELECT} WHERE ($1::text IS NULL OR bank_match = $1)
       AND ($2::bigint IS NULL OR (created, seq) < (SELECT created, seq FROM ledgerhook.payouts WHERE seq = $2))
     ORDER BY created DESC, seq DESC LIMIT $3`,
    [bankMatch, cursor, limit + 1],
  );
  return {
    data: rows.slice(0, limit),
    nextCursor: rows.length > limit ? String(rows[limit - 1]!.seq) : null,
  };
}

export async function saveMatches(
  tx: Transaction,
  matches: (Match & { id: string })[],
): Promise<void> {
  if (matches.length === 0) return;
  await tx.query(
    `UPDATE ledgerhook.payouts SET bank_match = "bankMatch", matched_by = "matchedBy", line_ids = "lineIds"
     FROM json_to_recordset($1) AS match(id text, "bankMatch" text, "matchedBy" text, "lineIds" json)
     WHERE payouts.id = match.id`,
    [JSON.stringify(matches)],
  );
}

export async function setSettledLine(
  tx: Transaction,
  id: string,
  lineId: number | null,
): Promise<void> {
  await tx.query('UPDATE ledgerhook.payouts SET settled_line_id = $2 WHERE id = $1', [id, lineId]);
}
