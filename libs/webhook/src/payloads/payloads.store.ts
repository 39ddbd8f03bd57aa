import type { Queryable, Transaction } from '@ledgerhook/platform';
import { payloadName } from './packed-payloads.js';
import { DAMAGED, REMOVED, type PayloadKeys, type Unavailable } from './payload-keys.js';

// A payload is stored in one value with the others of its batch. Release 0.1.0 stored it in its
// event's own row, where it stays.

export const HAS_PAYLOAD = '(is_payload_in_batch OR payload IS NOT NULL)';

interface StoredBatch {
  id: number;
  keyId: string | null;
  value: Buffer;
  /** Those of its events that were asked for. */
  events: [seq: number, eventId: string, account: string][];
}

interface OwnRow {
  seq: number;
  eventId: string;
  keyId: string | null;
  value: Buffer | null;
}

function loadBatches(database: Queryable, seqs: number[]): Promise<StoredBatch[]> {
  return database.query(
    `SELECT batch_id AS id, min(payload_key) AS "keyId",
       (SELECT payloads FROM ledgerhook.batch_payloads WHERE batch_id = event.batch_id) AS value,
       json_agg(json_build_array(seq, event_id, account)) AS events
     FROM ledgerhook.stripe_events event WHERE seq = ANY($1) AND is_payload_in_batch GROUP BY batch_id`,
    [seqs],
  );
}

/** Gives each event's body as it came, or why it cannot be read. */
export async function loadPayloads(
  database: Queryable,
  keys: PayloadKeys,
  seqs: number[],
): Promise<Map<number, Buffer | Unavailable>> {
  const payloads = new Map<number, Buffer | Unavailable>();
  if (seqs.length === 0) return payloads;
  for (const { keyId, value, events } of await loadBatches(database, seqs)) {
    const bodies = keys.openBatch(value, keyId);
    for (const [seq, eventId, account] of events) {
      const body = 'cause' in bodies ? bodies : bodies.get(payloadName(eventId, account));
      // A copy, so that one small body does not keep its whole batch in memory.
      payloads.set(seq, Buffer.isBuffer(body) ? Buffer.from(body) : (body ?? DAMAGED));
    }
  }
  const others = seqs.filter((seq) => !payloads.has(seq));
  if (others.length === 0) return payloads;
  const rows = await database.query<OwnRow>(
    `SELECT seq, event_id AS "eventId", payload_key AS "keyId", payload AS value
     FROM ledgerhook.stripe_events WHERE seq = ANY($1)`,
    [others],
  );
  // Retention may have deleted an event since the caller found it.
  for (const seq of others) payloads.set(seq, REMOVED);
  for (const { seq, eventId, keyId, value } of rows)
    payloads.set(seq, keys.open(eventId, value, keyId));
  return payloads;
}

/** SQL for the first seqs of `query`: as many as can be rewritten together, 200 or 8 MiB. */
export function firstToRewrite(query: string): string {
  return `SELECT seq FROM (
      SELECT seq, sum((SELECT bytes FROM ledgerhook.inbox WHERE seq = first.seq)) OVER (ORDER BY seq) AS bytes
      FROM (${query} ORDER BY seq LIMIT 200) first
    ) totals WHERE bytes <= ${8 * 1024 * 1024}`;
}

/**
 * Stores these events' batches again under the current key, with these bodies, or without them where
 * they are null. Gives the seqs that it has dealt with, which leave out batches that it cannot open.
 */
async function rewriteBatches(
  tx: Transaction,
  keys: PayloadKeys,
  seqs: number[],
  bodyOf: (seq: number) => Buffer | null,
): Promise<number[]> {
  const batches = (await loadBatches(tx, seqs)).flatMap(({ id, keyId, value, events }) => {
    const bodies = keys.openBatch(value, keyId);
    if ('cause' in bodies) return [];
    for (const [seq, eventId, account] of events) {
      const body = bodyOf(seq);
      if (body) bodies.set(payloadName(eventId, account), body);
      else bodies.delete(payloadName(eventId, account));
    }
    return { id, value: keys.sealBatch(bodies), seqs: events.map(([seq]) => seq) };
  });
  const rewritten = batches.flatMap((batch) => batch.seqs);
  await tx.query(
    `WITH batch AS (
       UPDATE ledgerhook.batch_payloads
       SET payloads = new.value, seqs = ARRAY(SELECT unnest(seqs) EXCEPT SELECT unnest($3::bigint[]))
       FROM unnest($1::bigint[], $2::bytea[]) AS new(id, value) WHERE batch_id = new.id RETURNING seqs
     )
     UPDATE ledgerhook.stripe_events SET payload_key = $4
     WHERE seq = ANY(ARRAY(SELECT unnest(seqs) FROM batch)) AND payload_key IS DISTINCT FROM $4`,
    [
      batches.map(({ id }) => id),
      batches.map(({ value }) => value),
      rewritten.filter((seq) => !bodyOf(seq)),
      keys.currentId,
    ],
  );
  return rewritten;
}

/** Take the `payloads` lock before loading what you replace, or this could undo an erasure. */
export async function replacePayloads(
  tx: Transaction,
  keys: PayloadKeys,
  bodies: Map<number, Buffer>,
): Promise<void> {
  if (bodies.size === 0) return;
  const seqs = [...bodies.keys()];
  await rewriteBatches(tx, keys, seqs, (seq) => bodies.get(seq)!);
  const rows = await tx.query<Pick<OwnRow, 'seq' | 'eventId'>>(
    `SELECT seq, event_id AS "eventId" FROM ledgerhook.stripe_events WHERE seq = ANY($1) AND payload IS NOT NULL`,
    [seqs],
  );
  await tx.query(
    `UPDATE ledgerhook.stripe_events event SET payload = new.payload, payload_key = $3
     FROM unnest($1::bigint[], $2::bytea[]) AS new(seq, payload) WHERE event.seq = new.seq`,
    [
      rows.map(({ seq }) => seq),
      rows.map(({ seq, eventId }) => keys.seal(eventId, bodies.get(seq)!)),
      keys.currentId,
    ],
  );
}

export async function markPayloadsErased(tx: Transaction, seqs: number[]): Promise<void> {
  await tx.query('UPDATE ledgerhook.stripe_events SET is_erased = true WHERE seq = ANY($1)', [
    seqs,
  ]);
}

/** Needs the `payloads` lock. A batch whose key is missing goes only when all of its payloads do. */
export async function removePayloads(
  tx: Transaction,
  keys: PayloadKeys,
  seqs: number[],
): Promise<void> {
  if (seqs.length === 0) return;
  const REMOVE = `UPDATE ledgerhook.stripe_events
    SET payload = NULL, payload_key = NULL, is_payload_in_batch = false`;
  await tx.query(
    `WITH emptied AS (
       DELETE FROM ledgerhook.batch_payloads WHERE seqs <@ $1 AND batch_id = ANY(ARRAY(
         SELECT batch_id FROM ledgerhook.stripe_events WHERE seq = ANY($1)))
       RETURNING batch_id
     )
     ${REMOVE} WHERE seq = ANY($1) AND (NOT is_payload_in_batch OR batch_id IN (TABLE emptied))`,
    [seqs],
  );
  const takenOut = await rewriteBatches(tx, keys, seqs, () => null);
  await tx.query(`${REMOVE} WHERE seq = ANY($1)`, [takenOut]);
}

export interface SeqRange {
  after: number;
  through: number;
}

/** The first payloads that are not under the current key, and that we have the key to read. */
export async function seqsToReencrypt(
  tx: Transaction,
  { after, through }: SeqRange,
  { currentId, ids }: PayloadKeys,
): Promise<number[]> {
  const rows = await tx.query<{ seq: number }>(
    firstToRewrite(`SELECT seq FROM ledgerhook.stripe_events
      WHERE seq > $1 AND seq <= $2 AND ${HAS_PAYLOAD} AND payload_key IS DISTINCT FROM $3
        AND (payload_key IS NULL OR payload_key = ANY($4))`),
    [after, through, currentId, ids],
  );
  return rows.map(({ seq }) => seq);
}

/** The next events after this seq, or null if there are none. */
export async function rangeAfter(
  database: Queryable,
  after: number,
  events: number,
): Promise<(SeqRange & { isLast: boolean }) | null> {
  const [row] = await database.query<{ through: number | null; count: number }>(
    `SELECT max(seq) AS through, count(*)
     FROM (SELECT seq FROM ledgerhook.stripe_events WHERE seq > $1 ORDER BY seq LIMIT $2) next`,
    [after, events],
  );
  const { through, count } = row!;
  return through === null ? null : { after, through, isLast: count < events };
}

/** One probe of the index for each key. */
export async function keyIdsInUse(database: Queryable): Promise<string[]> {
  const rows = await database.query<{ id: string }>(
    `WITH RECURSIVE used(id) AS (
       SELECT min(payload_key) FROM ledgerhook.stripe_events
       UNION ALL
       SELECT (SELECT min(payload_key) FROM ledgerhook.stripe_events WHERE payload_key > id)
       FROM used WHERE id IS NOT NULL
     ) SELECT id FROM used WHERE id IS NOT NULL`,
  );
  return rows.map(({ id }) => id);
}

export function countPayloads(
  database: Queryable,
): Promise<{ keyId: string | null; isRemoved: boolean; count: number }[]> {
  return database.query(
    `SELECT payload_key AS "keyId", NOT ${HAS_PAYLOAD} AS "isRemoved", count(*)
     FROM ledgerhook.stripe_events GROUP BY 1, 2 ORDER BY 1`,
  );
}
