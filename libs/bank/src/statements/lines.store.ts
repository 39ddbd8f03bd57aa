import {
  findPage,
  type Database,
  type Page,
  type PageQuery,
  type Queryable,
  type Transaction,
} from '@ledgerhook/platform';
import { Any } from 'typeorm';
import type { BankLine } from '../matching/match.js';
import type { KnownLine, StoredLine } from './overlap.js';
import type { Copy } from './replay.js';
import { ImportedLine, ImportedStatement, UnmatchedDeposit } from './statement.entity.js';
import { dayAt, type Day } from '../days.js';
import type { StatementCoverage } from '../matching/coverage.js';
import type { StatementLine } from '../reading/statement.js';

const FREE_LINES_SHOWN = 50;

export const LINE = `id, to_char(day, 'YYYY-MM-DD') AS day, amount, currency, text`;

/** The stored lines that have the same currency, day and amount as any of these lines. */
export function loadBookedAlike(tx: Transaction, lines: StatementLine[]): Promise<StoredLine[]> {
  // OFFSET 0 forces index lookups. During a first import, the planner thinks the table is empty.
  return tx.query(
    `SELECT line.* FROM (SELECT DISTINCT * FROM unnest($1::text[], $2::bigint[], $3::date[])) AS booked(c, a, d),
       LATERAL (SELECT ${LINE}, account, fingerprints FROM ledgerhook.bank_lines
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
    `INSERT INTO ledgerhook.bank_lines (statement_id, account, day, amount, currency, text, fingerprints)
     SELECT $2, * FROM json_to_recordset($1)
       AS line(account text, day date, amount bigint, currency text, text text, fingerprints json)`,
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

export async function insertCopies(tx: Transaction, copies: Copy[]): Promise<void> {
  if (copies.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.bank_line_copies (line_id, statement_id, account, text)
     SELECT * FROM json_to_recordset($1) AS copy("lineId" bigint, "statementId" bigint, account text, text text)`,
    [JSON.stringify(copies)],
  );
}

export async function loadCoverage(tx: Transaction): Promise<StatementCoverage[]> {
  const statements = await tx.repository(ImportedStatement).find();
  return statements.flatMap(({ covers, accounts, stripePaysHere, importedAt }) =>
    covers.flatMap(({ account, ...cover }) => {
      if (account !== undefined) return { ...cover, account, stripePaysHere };
      // Release 0.1.0 did not say whose period it is, and accepted one that had not ended.
      const to = [cover.to, dayAt(importedAt.getTime() / 1000)].sort()[0]!;
      return accounts.map((name) => ({ ...cover, to, account: name, stripePaysHere }));
    }),
  );
}

// Banks join words, as in STRIPEPAYMENTS, so the column takes any word that starts with "stripe".
// That would make "STRIPES CAFE" evidence.
const NAMES_STRIPE = `names_stripe AND text COLLATE "C" ~* '(^|[^a-z])stripe(?![sdry]([^a-z]|$))'`;

/** Only the lines that have a payout's amount, mention Stripe, or were chosen by an operator. */
export function loadLinesToMatch(tx: Transaction): Promise<BankLine[]> {
  return tx.query(
    `SELECT ${LINE}, ${NAMES_STRIPE} AS "namesStripe",
       account || ARRAY(SELECT account FROM ledgerhook.bank_line_copies WHERE line_id = id) AS accounts
     FROM ledgerhook.bank_lines WHERE id IN (
       SELECT id FROM ledgerhook.bank_lines
         WHERE (currency, amount) IN (SELECT currency, amount FROM ledgerhook.payouts)
       UNION SELECT id FROM ledgerhook.bank_lines WHERE names_stripe
       UNION SELECT settled_line_id FROM ledgerhook.payouts)`,
  );
}

/** Newest first. */
export function loadLines(database: Queryable, ids: number[]): Promise<ImportedLine[]> {
  return database.repository(ImportedLine).find({ where: { id: Any(ids) }, order: { id: 'DESC' } });
}

/** The lines that no payout is matched to: first those of this amount or from Stripe, then the nearest. */
export function findFreeLines(
  database: Queryable,
  { currency, amount, day }: Pick<ImportedLine, 'currency' | 'amount' | 'day'>,
  onDay: Day | undefined,
): Promise<ImportedLine[]> {
  return database.query(
    `SELECT ${LINE} FROM ledgerhook.bank_lines AS line
     WHERE currency = $1 AND (amount < 0) = ($2::bigint < 0) AND line.day = coalesce($4, line.day)
       AND id NOT IN (SELECT (line_ids ->> 0)::bigint FROM ledgerhook.payouts WHERE bank_match = 'matched')
     ORDER BY (amount = $2 OR names_stripe) DESC, abs(amount - $2), abs(line.day - $3::date), id
     LIMIT ${FREE_LINES_SHOWN}`,
    [currency, amount, day, onDay ?? null],
  );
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
  database: Database,
  page: PageQuery,
): Promise<Page<ImportedLine>> {
  const { data, nextCursor } = await findPage(database, UnmatchedDeposit, page);
  const ids = data.map(({ id }) => id);
  return { data: await loadLines(database, ids), nextCursor };
}
