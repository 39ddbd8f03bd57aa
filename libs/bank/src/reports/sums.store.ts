import type { Queryable } from '@ledgerhook/platform';
import type { Period } from '../days.js';
import type { Sum } from './report.js';

/** `until` is the first second after it. */
export interface Span extends Period {
  since: number;
  until: number;
  account: string;
}

function summed(rows: string): string {
  return `SELECT figure, currency, sum(amount)::bigint AS amount FROM (${rows}) AS entry(figure, currency, amount)
    WHERE currency IS NOT NULL AND amount IS NOT NULL GROUP BY figure, currency`;
}

/** In transit is what had left Stripe by the end of the period, and was due at the bank after it or is still under way. */
export function sumPayouts(
  database: Queryable,
  { from, to, until, account }: Span,
): Promise<Sum[]> {
  return database.query(
    summed(`WITH own AS (
        SELECT payouts.*, coalesce(line.day, arrival_date) AS day FROM ledgerhook.payouts
        LEFT JOIN ledgerhook.bank_lines AS line ON bank_match = 'matched' AND line.id = (line_ids ->> 0)::bigint
        WHERE account = $4 AND status <> 'canceled'
      ), placed AS (SELECT *, day BETWEEN $1 AND $2 AS within, status = 'paid' OR bank_match = 'matched' AS arrived FROM own)
      SELECT 'payouts', currency, amount FROM placed WHERE within AND arrived
      UNION ALL SELECT 'inTransit', currency, amount FROM placed
        WHERE created < $3 AND status <> 'failed' AND (day > $2 OR NOT arrived)
      UNION ALL SELECT 'failedPayouts', currency, amount FROM placed WHERE within AND status = 'failed'
      UNION ALL SELECT 'missingAtBank', currency, amount FROM placed WHERE within AND bank_match = 'missing'
      UNION ALL SELECT 'unmatchedDeposits', currency, amount
        FROM ledgerhook.unmatched_deposits JOIN ledgerhook.bank_lines ON id = line_id
        WHERE day BETWEEN $1 AND $2 AND $4 = ''`),
    [from, to, until, account],
  );
}

/** Paid invoices for which Stripe collected nothing, or of whose payment it shows none. */
export function sumPaidOutside(
  database: Queryable,
  { since, until, account }: Span,
): Promise<Sum[]> {
  return database.query(
    // Each `->>` would parse the facts anew.
    summed(`SELECT 'paidOutsideStripe', currency, total
      FROM ledgerhook.stripe_objects AS invoice,
        json_to_record(facts) AS fact(currency text, total bigint, "paidAt" bigint, "amountPaid" bigint)
      WHERE type = 'invoice' AND status = 'paid' AND account = $3
        AND "paidAt" BETWEEN $1 AND $2::bigint - 1 AND total > 0
        AND ("amountPaid" = 0 OR (
          coalesce(payment_intent_id, charge_id) IS NULL AND NOT EXISTS (
            SELECT FROM ledgerhook.stripe_objects AS payment
            WHERE payment.invoice_id = invoice.id AND payment.status IN ('paid', 'succeeded')
              AND coalesce(payment.payment_intent_id, payment.charge_id) IS NOT NULL)))`),
    [since, until, account],
  );
}

/** What events tell of the period: each object as it stands now, in the currency that the customer paid in. */
export function sumMirrored(database: Queryable, { since, until, account }: Span): Promise<Sum[]> {
  return database.query(
    summed(`SELECT CASE type WHEN 'charge' THEN 'gross' WHEN 'refund' THEN 'refunds' ELSE 'disputes' END,
        currency, amount * CASE type WHEN 'charge' THEN 1 ELSE -1 END
      FROM ledgerhook.stripe_objects,
        json_to_record(facts) AS fact(currency text, amount bigint, captured boolean, created bigint)
      WHERE type IN ('charge', 'refund', 'dispute') AND account = $3 AND CASE type
          WHEN 'charge' THEN status = 'succeeded' AND captured
          WHEN 'refund' THEN status NOT IN ('failed', 'canceled')
          WHEN 'dispute' THEN status NOT IN ('won', 'prevented') AND status NOT LIKE 'warning%'
        END AND created BETWEEN $1 AND $2::bigint - 1`),
    [since, until, account],
  );
}
