import type { Transaction } from '@ledgerhook/platform';
import { HAS_PAYLOAD, type SeqRange } from './payloads.store.js';

/**
 * A dead event is not among them, because it has not been applied yet. It looks past the range to the
 * end of its batches, since a batch whose key is missing can only be removed whole.
 */
export async function seqsFinishedBefore(
  tx: Transaction,
  { after, through }: SeqRange,
  time: Date,
  { withPayloadOnly }: { withPayloadOnly: boolean },
): Promise<number[]> {
  const rows = await tx.query<{ seq: number }>(
    `SELECT seq FROM ledgerhook.stripe_events event
     WHERE seq > $1 AND seq <= (
         SELECT greatest($2, max(member)) FROM ledgerhook.batch_payloads, unnest(seqs) member
         WHERE batch_id = ANY(ARRAY(SELECT DISTINCT batch_id FROM ledgerhook.stripe_events
           WHERE seq > $1 AND seq <= $2 AND is_payload_in_batch AND received_at < $3)))
       AND (NOT $4 OR ${HAS_PAYLOAD}) AND received_at < $3
       AND (SELECT state <> 'dead' AND finished_at < $3 FROM ledgerhook.inbox WHERE seq = event.seq)`,
    [after, through, time, withPayloadOnly],
  );
  return rows.map(({ seq }) => seq);
}

/** Deletes all that the inbox holds about those of the events that have no payload left. */
export async function deleteEvents(tx: Transaction, seqs: number[]): Promise<void> {
  if (seqs.length === 0) return;
  await tx.query(
    `WITH gone AS (
       DELETE FROM ledgerhook.stripe_events WHERE seq = ANY($1) AND NOT ${HAS_PAYLOAD}
       RETURNING seq, event_id, account, batch_id
     ), states AS (DELETE FROM ledgerhook.event_states WHERE seq = ANY(ARRAY(SELECT seq FROM gone))),
     inspections AS (DELETE FROM ledgerhook.events_to_inspect WHERE seq = ANY(ARRAY(SELECT seq FROM gone))),
     mentions AS (DELETE FROM ledgerhook.event_mentions WHERE seq = ANY(ARRAY(SELECT seq FROM gone))),
     duplicates AS (
       DELETE FROM ledgerhook.duplicate_deliveries WHERE event_id = ANY(ARRAY(SELECT event_id FROM gone))
         AND (event_id, account) IN (SELECT event_id, account FROM gone)
     )
     DELETE FROM ledgerhook.batch_results WHERE batch_id = ANY(ARRAY(SELECT batch_id FROM gone))
       AND NOT EXISTS (SELECT FROM ledgerhook.stripe_events
         WHERE seq = ANY(ARRAY(SELECT jsonb_object_keys(results)::bigint)) AND seq NOT IN (SELECT seq FROM gone))`,
    [seqs],
  );
}

/** Those of these objects about which the inbox holds no event. */
export async function objectsWithoutEvents(tx: Transaction, ids: string[]): Promise<string[]> {
  const rows = await tx.query<{ id: string }>(
    `SELECT unnest($1::text[]) COLLATE "C" AS id
     EXCEPT SELECT object_id FROM ledgerhook.stripe_events WHERE object_id = ANY($1)`,
    [ids],
  );
  return rows.map(({ id }) => id);
}
