import type { Transaction } from '@ledgerhook/platform';
import { Any } from 'typeorm';
import type { Format } from '../reading/statement.js';
import { insertCopies, LINE } from './lines.store.js';
import { replayWithout, type OwnedLine } from './replay.js';
import { ImportedStatement, LineCopy } from './statement.entity.js';

const BOOKINGS_AT_ONCE = 5000;

/** The days and amounts on which this statement overlaps another, as a cursor named `shared`. */
async function openSharedBookings(tx: Transaction, statementId: number): Promise<void> {
  await tx.query(
    `DECLARE shared CURSOR FOR SELECT DISTINCT currency, amount, to_char(day, 'YYYY-MM-DD') AS day
     FROM ledgerhook.bank_line_copies AS copy JOIN ledgerhook.bank_lines AS line ON id = line_id
     WHERE $1 IN (copy.statement_id, line.statement_id)`,
    [statementId],
  );
}

async function mergeAgain(
  tx: Transaction,
  removedId: number,
  bookings: object[],
  formats: Map<number, Format>,
): Promise<void> {
  const lines = await tx.query<OwnedLine>(
    `SELECT ${LINE}, account, fingerprints, statement_id AS "statementId" FROM ledgerhook.bank_lines
     JOIN json_to_recordset($1) AS booking(currency text, amount bigint, day date) USING (currency, amount, day)
     ORDER BY id`,
    [JSON.stringify(bookings)],
  );
  const ids = lines.map(({ id }) => id);
  const copies = await tx.repository(LineCopy).findBy({ lineId: Any(ids) });
  await tx.repository(LineCopy).delete({ lineId: Any(ids) });
  const replay = replayWithout(removedId, { lines, copies }, formats);

  const newIds = new Map<number, number>();
  for (const { id } of replay.lines.filter((line) => line.id < 0)) {
    const [next] = await tx.query<{ id: number }>(
      `SELECT nextval(pg_get_serial_sequence('ledgerhook.bank_lines', 'id')) AS id`,
    );
    newIds.set(id, next!.id);
  }
  const storedId = (id: number): number => newIds.get(id) ?? id;
  // The lines that the replay does not keep are handed to the removed statement, and go with it.
  const kept = new Set(replay.lines.map(({ id }) => id));
  await tx.query('UPDATE ledgerhook.bank_lines SET statement_id = $2 WHERE id = ANY($1)', [
    ids.filter((id) => !kept.has(id)),
    removedId,
  ]);
  await tx.query(
    `INSERT INTO ledgerhook.bank_lines (id, statement_id, account, day, amount, currency, text, fingerprints)
     OVERRIDING SYSTEM VALUE SELECT * FROM json_to_recordset($1) AS line(id bigint, "statementId" bigint,
       account text, day date, amount bigint, currency text, text text, fingerprints json)
     ON CONFLICT (id) DO UPDATE SET statement_id = excluded.statement_id, account = excluded.account,
       text = excluded.text, fingerprints = excluded.fingerprints`,
    [JSON.stringify(replay.lines.map((line) => ({ ...line, id: storedId(line.id) })))],
  );
  await insertCopies(
    tx,
    replay.copies.map((copy) => ({ ...copy, lineId: storedId(copy.lineId) })),
  );
}

/** Afterwards the statement has only the lines that no other statement holds. */
export async function handOverSharedLines(
  tx: Transaction,
  statementId: number,
  formats: Map<number, Format>,
): Promise<void> {
  await openSharedBookings(tx, statementId);
  for (;;) {
    const bookings = await tx.query<object>(`FETCH ${BOOKINGS_AT_ONCE} FROM shared`);
    if (bookings.length === 0) break;
    await mergeAgain(tx, statementId, bookings, formats);
  }
  await tx.query('CLOSE shared');
}

/** The later statements that may or may not hold some of this one's lines. */
export async function findGuessedHolders(tx: Transaction, statementId: number): Promise<number[]> {
  const rows = await tx.query<{ id: number }>(
    `SELECT DISTINCT holder.id FROM ledgerhook.bank_statements AS holder
     JOIN ledgerhook.bank_line_copies AS copy ON copy.statement_id = holder.id
     JOIN ledgerhook.bank_lines AS line ON line.id = line_id
     WHERE has_guessed_copies AND line.statement_id = $1 ORDER BY 1`,
    [statementId],
  );
  return rows.map(({ id }) => id);
}

/** Deletes the statement, its lines and the matches that operators made with them. Counts the lines. */
export async function deleteStatement(tx: Transaction, statementId: number): Promise<number> {
  await tx.query(
    `UPDATE ledgerhook.payouts SET settled_line_id = NULL FROM ledgerhook.bank_lines AS line
     WHERE line.id = settled_line_id AND statement_id = $1`,
    [statementId],
  );
  const [removed] = await tx.query<{ count: number }>(
    `WITH gone AS (DELETE FROM ledgerhook.bank_lines WHERE statement_id = $1 RETURNING 1)
     SELECT count(*) FROM gone`,
    [statementId],
  );
  await tx.repository(ImportedStatement).delete({ id: statementId });
  await tx.query(
    `UPDATE ledgerhook.bank_statements SET imported = own.count
     FROM (SELECT statement_id, count(*) FROM ledgerhook.bank_lines WHERE statement_id > $1 GROUP BY 1) AS own
     WHERE id = statement_id`,
    [statementId],
  );
  return removed!.count;
}
