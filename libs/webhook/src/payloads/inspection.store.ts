import { UNSWEPT_IDS } from '@ledgerhook/billing';
import type { Queryable, Transaction } from '@ledgerhook/platform';
import { firstToRewrite, HAS_PAYLOAD } from './payloads.store.js';

// The queue of events whose payloads an erasure must look into.

const SCAN_AT_ONCE = 5000;
const QUEUED = 'ledgerhook.events_to_inspect JOIN ledgerhook.stripe_events USING (seq)';
const IS_WHOLE = `${HAS_PAYLOAD} AND NOT is_erased`;
const UNSCANNED = 'ledgerhook.erasure_progress WHERE queued_through < owed_through';

/** Key ids are hex digits, so they are safe in SQL. */
function isReadable(keyIds: string[]): string {
  return `(payload_key IS NULL OR payload_key = ANY('{${keyIds.join(',')}}'))`;
}

/** Events under a key that we lack stay in the queue until the key is back. */
export function dueInspections(keyIds: string[]): string {
  return firstToRewrite(`SELECT seq FROM ${QUEUED} WHERE ${isReadable(keyIds)}`);
}

export const DUE_SCAN = `SELECT queued_through AS seq FROM ${UNSCANNED}`;

/** Queues the events that are known to mention these ids, and extends the scan through `lastSeq`. */
export async function queueEventsOf(
  tx: Transaction,
  ids: string[],
  lastSeq: number,
): Promise<void> {
  await tx.query(
    `WITH extended AS (
       INSERT INTO ledgerhook.erasure_progress AS stored (queued_through, owed_through) VALUES (0, $2)
       ON CONFLICT (only_row) DO UPDATE SET owed_through = greatest(stored.owed_through, $2)
     )
     INSERT INTO ledgerhook.events_to_inspect
     SELECT seq FROM ledgerhook.stripe_events
     WHERE ${IS_WHOLE} AND (customer_id = ANY($1) OR object_id = ANY($1)
       OR seq = ANY(ARRAY(SELECT seq FROM ledgerhook.event_mentions WHERE id = ANY($1))))
     ON CONFLICT DO NOTHING`,
    [ids, lastSeq],
  );
}

/**
 * Queues the next events that name no customer, since only their payloads say whose they are. It
 * leaves out invoice payments: nearly every batch has one, and they hold only ids and amounts.
 */
export async function continueScan(tx: Transaction): Promise<boolean> {
  const ranges = await tx.query(
    `WITH next AS MATERIALIZED (
       SELECT queued_through AS after, least(owed_through, queued_through + ${SCAN_AT_ONCE}) AS through
       FROM ${UNSCANNED}
     ), queued AS (
       INSERT INTO ledgerhook.events_to_inspect
       SELECT seq FROM ledgerhook.stripe_events
       WHERE seq > (SELECT after FROM next) AND seq <= (SELECT through FROM next)
         AND customer_id IS NULL AND type <> 'invoice_payment.paid' AND ${IS_WHOLE}
       ON CONFLICT DO NOTHING
     )
     UPDATE ledgerhook.erasure_progress SET queued_through = through FROM next RETURNING true`,
  );
  return ranges.length > 0;
}

/** Keeps the ids that the events mention, so that a later erasure need not read them again. */
export async function finishInspection(
  tx: Transaction,
  seqs: number[],
  mentions: { id: string; seq: number }[],
): Promise<void> {
  await tx.query(
    `WITH done AS (DELETE FROM ledgerhook.events_to_inspect WHERE seq = ANY($1))
     INSERT INTO ledgerhook.event_mentions
     SELECT * FROM json_to_recordset($2) AS mention(id text, seq bigint) ON CONFLICT DO NOTHING`,
    [seqs, JSON.stringify(mentions)],
  );
}

export interface ErasureBacklog {
  /** Ids and events that a worker has yet to go through; 0 when done. */
  pending: number;
  /** Events that cannot be inspected until a missing key is back. */
  awaitingKey: number;
}

/** In one statement, because work moves between ids and events, and two could miss it. */
export async function countBacklog(database: Queryable, keyIds: string[]): Promise<ErasureBacklog> {
  const [row] = await database.query<ErasureBacklog>(
    `SELECT count(*) FILTER (WHERE ${isReadable(keyIds)})
         + (SELECT count(*) FROM (${UNSWEPT_IDS}) unswept)
         + coalesce((SELECT owed_through - queued_through FROM ${UNSCANNED}), 0) AS pending,
       count(*) FILTER (WHERE NOT ${isReadable(keyIds)}) AS "awaitingKey"
     FROM ${QUEUED}`,
  );
  return row!;
}
