import { DAY_SECONDS, type Queryable } from '@ledgerhook/platform';
import { startOf, type Period } from '../days.js';
import type { MonthEntry } from './month.js';
import type { Sum } from './report.js';

/** A period both as days and in Unix seconds. `until` is the first second after the period. */
export interface ReportRange extends Period {
  since: number;
  until: number;
  account: string;
}

export function rangeOf({ from, to }: Period, account: string): ReportRange {
  return { from, to, since: startOf(from), until: startOf(to) + DAY_SECONDS, account };
}

// A payout counts on the day on which it reached the bank. It is in transit if it left Stripe by
// the end of the period, and arrived after the period or has not arrived yet.
const ENTRIES = `WITH own AS (
    SELECT payouts.*, coalesce(line.day, arrival_date) AS day FROM ledgerhook.payouts
    LEFT JOIN ledgerhook.bank_lines AS line ON bank_match = 'matched' AND line.id = (line_ids ->> 0)::bigint
    WHERE payouts.account = $4 AND status <> 'canceled'
  ), placed AS (SELECT *, day BETWEEN $1 AND $2 AS within, status = 'paid' OR bank_match = 'matched' AS arrived FROM own),
  entry(figure, currency, amount, id, day) AS (SELECT 'payouts', currency, amount, id, day FROM placed WHERE within AND arrived
  UNION ALL SELECT 'inTransit', currency, amount, id, coalesce(day, $2) FROM placed
    WHERE created < $3 AND status <> 'failed' AND (day > $2 OR NOT arrived)
  UNION ALL SELECT 'failedPayouts', currency, amount, id, day FROM placed WHERE within AND status = 'failed'
  UNION ALL SELECT 'missingAtBank', currency, amount, id, day FROM placed WHERE within AND bank_match = 'missing'
  UNION ALL SELECT 'unmatchedDeposits', currency, amount, 'bank_line_' || id, day
    FROM ledgerhook.unmatched_deposits JOIN ledgerhook.bank_lines ON id = line_id
    WHERE day BETWEEN $1 AND $2 AND $4 = '')
  SELECT figure, currency, amount, id, to_char(day, 'YYYY-MM-DD') AS day FROM entry
  WHERE currency IS NOT NULL AND amount IS NOT NULL`;

export function listPayouts(
  database: Queryable,
  { from, to, until, account }: ReportRange,
): Promise<MonthEntry[]> {
  return database.query(ENTRIES, [from, to, until, account]);
}

export function sumPayouts(
  database: Queryable,
  { from, to, until, account }: ReportRange,
): Promise<Sum[]> {
  return database.query(
    `SELECT figure, currency, sum(amount)::bigint AS amount FROM (${ENTRIES}) AS entry GROUP BY figure, currency`,
    [from, to, until, account],
  );
}
