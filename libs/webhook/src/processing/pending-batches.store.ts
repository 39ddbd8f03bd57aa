import {
  flatMap,
  sumOf,
  WorkTable,
  type Claim,
  type Clock,
  type Queryable,
  type Transaction,
} from '@ledgerhook/platform';
import type { PendingEvent } from './conclusions.js';

// Each pending event is in exactly one pending batch. Whoever deletes a batch must, in the same
// transaction, finish each of its events or put it in a new batch.

const JOB_EVENTS_MAX = 1000;
const JOB_BYTES_MAX = 16 * 1024 * 1024;
const ISOLATED_BATCHES_MAX = 20;

/** A batch's failures are the workers that died with it. Each costs a process, so few are allowed. */
export const PENDING_BATCHES = new WorkTable<number>({
  table: 'ledgerhook.pending_batches',
  id: { column: 'id', type: 'bigint' },
  dueAt: 'due_at',
  failures: 'crashes',
  leaseMs: 10_000,
  retry: { firstMs: 0, mostMs: 0, failuresMax: 3 },
});

export interface BatchOptions {
  /** It gets a transaction of its own, because one of its events may have caused a failure. */
  isIsolated?: boolean;
  /** It holds the events of one customer who sent too many. A job takes one such batch of each. */
  deferredCustomer?: string | null;
  crashes?: number;
}

export interface NewBatch extends BatchOptions {
  /** In the order of their seqs. */
  events: PendingEvent[];
  dueInMs?: number;
}

export interface ClaimedBatch extends Claim<number>, BatchOptions {
  seqs: number[];
  /** Set while the batch is as intake stored it. */
  receipt: string | null;
}

/**
 * As many batches as one transaction may apply. Each customer's first deferred batch gets the room
 * that is left. While it is claimed the next one waits, so a flood occupies only one worker.
 */
export function dueBatches(clock: Clock): string {
  const columns = 'id, seqs, bytes, due_at, deferred_customer';
  const isWaiting = `due_at <= ${clock.inSql()} AND lease IS NULL AND NOT is_isolated`;
  return `SELECT id FROM (
      SELECT id, row_number() OVER queue AS place, sum(cardinality(seqs)) OVER queue AS events,
        sum(bytes) OVER queue AS bytes
      FROM (
        (SELECT ${columns} FROM ledgerhook.pending_batches
         WHERE deferred_customer IS NULL AND ${isWaiting} ORDER BY due_at, id LIMIT ${JOB_EVENTS_MAX})
        UNION ALL
        SELECT ${columns} FROM (
          SELECT DISTINCT ON (deferred_customer) * FROM ledgerhook.pending_batches
          WHERE deferred_customer IS NOT NULL ORDER BY deferred_customer, id
        ) firsts WHERE ${isWaiting}
      ) due WINDOW queue AS (ORDER BY deferred_customer IS NOT NULL, due_at, id)
    ) totals WHERE place = 1 OR (events <= ${JOB_EVENTS_MAX} AND bytes <= ${JOB_BYTES_MAX})`;
}

/** Isolated batches, and those whose lease ran out. A locked one is still being applied, slowly. */
export function dueIsolatedBatches(clock: Clock): string {
  const where = '(lease IS NOT NULL OR is_isolated)';
  return `${PENDING_BATCHES.due(clock, ISOLATED_BATCHES_MAX, { where })} FOR UPDATE SKIP LOCKED`;
}

export function claimBatches(
  database: Queryable,
  clock: Clock,
  ids: number[],
): Promise<ClaimedBatch[]> {
  return PENDING_BATCHES.claim(
    database,
    clock,
    ids,
    'to_json(seqs) AS seqs, receipt, is_isolated AS "isIsolated", deferred_customer AS "deferredCustomer"',
  );
}

/** Gives the seqs of the batches that were still ours. Another worker may have taken the rest. */
export async function deleteClaimed(tx: Transaction, claims: ClaimedBatch[]): Promise<Set<number>> {
  const rows = await tx.query<{ id: number }>(
    'DELETE FROM ledgerhook.pending_batches WHERE id = ANY($1) AND lease = $2 RETURNING id',
    [claims.map(({ id }) => id), claims[0]!.lease],
  );
  const deleted = new Set(rows.map(({ id }) => id));
  return new Set(flatMap(claims, ({ id, seqs }) => (deleted.has(id) ? seqs : [])));
}

/** Gives those of the seqs that were waiting in a batch of their own. */
export async function deleteSingles(tx: Transaction, seqs: number[]): Promise<Set<number>> {
  if (seqs.length === 0) return new Set();
  const rows = await tx.query<{ id: number }>(
    'DELETE FROM ledgerhook.pending_batches WHERE id = ANY($1) AND cardinality(seqs) = 1 RETURNING id',
    [seqs],
  );
  return new Set(rows.map(({ id }) => id));
}

export async function insertBatches(
  tx: Transaction,
  clock: Clock,
  batches: NewBatch[],
): Promise<void> {
  if (batches.length === 0) return;
  const rows = batches.map(({ events, ...options }) => ({
    seqs: events.map(({ seq }) => seq),
    bytes: sumOf(events, ({ bytes }) => bytes),
    ...options,
  }));
  await tx.query(
    `INSERT INTO ledgerhook.pending_batches (id, seqs, bytes, due_at, crashes, is_isolated, deferred_customer)
     SELECT seqs[1], seqs, bytes, coalesce(${clock.inSql()} + "dueInMs" * interval '1 ms', 'epoch'),
       coalesce(crashes, 0), "isIsolated" IS TRUE, "deferredCustomer"
     FROM json_to_recordset($1) AS batch(seqs bigint[], bytes bigint, "dueInMs" float8, crashes int,
       "isIsolated" boolean, "deferredCustomer" text)`,
    [JSON.stringify(rows)],
  );
}
