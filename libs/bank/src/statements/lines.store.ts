import type { Page, PageQuery, Queryable, Transaction } from '@ledgerhook/platform';
import type { BankLine } from '../matching/match.js';
import type { KnownLine, StoredLine } from './overlap.js';
import { shownText } from './shown-text.js';
import type { Coverage, Format, StatementLine } from './statement.js';

const LINE = `id, to_char(day, 'YYYY-MM-DD') AS day, amount, currency, text`;

/** The stored lines that have the day and amount of one of these. */
export function loadBookedAlike(tx: Transaction, lines: StatementLine[]): Promise<StoredLine[]> {
  // OFFSET 0 keeps it to index lookups: in mid-import the planner takes the table for empty.
  return tx.query(
    `SELECT line.* FROM (SELECT DISTINCT * FROM unnest($1::text[], $2::bigint[], $3::date[])) AS booked(c, a, d),
       LATERAL (SELECT ${LINE}, fingerprints FROM ledgerhook.bank_lines
         WHERE currency = c AND amount = a AND day = d OFFSET 0) AS line
     ORDER BY id`,
    [
      lines.map(({ currency }) => currency),
      lines.map(({ amount }) => amount),
      lines.map(({ day }) => day),
    ],
  );
}

export async function insertLines(
  tx: Transaction,
  lines: KnownLine[],
  statementId: number,
): Promise<void> {
  if (lines.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.bank_lines (statement_id, day, amount, currency, text, fingerprints)
     SELECT $2, * FROM json_to_recordset($1)
       AS line(day date, amount bigint, currency text, text text, fingerprints json)`,
    [JSON.stringify(lines), statementId],
  );
}

export async function amendLines(tx: Transaction, lines: StoredLine[]): Promise<void> {
  if (lines.length === 0) return;
  await tx.query(
    `UPDATE ledgerhook.bank_lines SET text = line.text, fingerprints = line.fingerprints
     FROM json_to_recordset($1) AS line(id bigint, text text, fingerprints json)
     WHERE bank_lines.id = line.id`,
    [JSON.stringify(lines)],
  );
}

export async function insertStatement(
  tx: Transaction,
  format: Format,
  covers: Coverage[],
  now: Date,
): Promise<number> {
  const [row] = await tx.query<{ id: number }>(
    `INSERT INTO ledgerhook.bank_statements (format, covers, imported_at) VALUES ($1, $2, $3) RETURNING id`,
    [format, JSON.stringify(covers), now],
  );
  return row!.id;
}

export async function loadCoverage(tx: Transaction): Promise<Coverage[]> {
  const rows = await tx.query<{ covers: Coverage[] }>(
    'SELECT covers FROM ledgerhook.bank_statements',
  );
  return rows.flatMap(({ covers }) => covers);
}

/** Only those that can matter: of a payout's amount, naming Stripe, or chosen by an operator. */
export function loadLinesToMatch(tx: Transaction): Promise<BankLine[]> {
  return tx.query(
    `SELECT ${LINE}, names_stripe AS "namesStripe" FROM ledgerhook.bank_lines WHERE id IN (
       SELECT id FROM ledgerhook.bank_lines
         WHERE (currency, amount) IN (SELECT currency, amount FROM ledgerhook.payouts)
       UNION SELECT id FROM ledgerhook.bank_lines WHERE names_stripe
       UNION SELECT settled_line_id FROM ledgerhook.payouts)`,
  );
}

export type LineView = Omit<BankLine, 'namesStripe'>;

const shown = (line: LineView): LineView => ({ ...line, text: shownText(line.text) });

export async function loadLines(database: Queryable, ids: number[]): Promise<LineView[]> {
  const lines = await database.query<LineView>(
    `SELECT ${LINE} FROM ledgerhook.bank_lines WHERE id = ANY($1)`,
    [ids],
  );
  return lines.map(shown);
}

export async function replaceUnmatched(tx: Transaction, ids: number[]): Promise<void> {
  await tx.query(
    `WITH gone AS (DELETE FROM ledgerhook.unmatched_deposits WHERE line_id IN (
       SELECT line_id FROM ledgerhook.unmatched_deposits EXCEPT SELECT unnest($1::bigint[])))
     INSERT INTO ledgerhook.unmatched_deposits SELECT unnest($1::bigint[]) ON CONFLICT DO NOTHING`,
    [ids],
  );
}

export async function findUnmatched(
  database: Queryable,
  { limit, cursor }: PageQuery,
): Promise<Page<LineView>> {
  const rows = await database.query<LineView>(
    `SELECT ${LINE} FROM ledgerhook.unmatched_deposits JOIN ledgerhook.bank_lines ON id = line_id
     WHERE line_id < $1 ORDER BY line_id DESC LIMIT $2`,
    [cursor ?? Number.MAX_SAFE_INTEGER, limit + 1],
  );
  return {
    data: rows.slice(0, limit).map(shown),
    nextCursor: rows.length > limit ? String(rows[limit - 1]!.id) : null,
  };
}
