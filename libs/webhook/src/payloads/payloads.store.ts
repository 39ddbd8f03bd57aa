import type { Queryable, Transaction } from '@ledgerhook/platform';
import type { PayloadKeys, StoredPayload } from './payload-keys.js';

export const REWRITE_AT_ONCE = 200;
const REWRITE_BYTES_MAX = 8 * 1024 * 1024;

const SELECT = `SELECT seq, event_id AS "eventId", payload, payload_key AS "keyId"
  FROM ledgerhook.stripe_events`;

export async function findPayload(
  database: Queryable,
  eventId: string,
  account: string | undefined,
): Promise<StoredPayload | undefined> {
  const [row] = await database.query<StoredPayload>(
    `${SELECT} WHERE event_id = $1 AND ($2::text IS NULL OR account = $2) ORDER BY account LIMIT 1`,
    [eventId, account],
  );
  return row;
}

export async function loadPayloads(
  database: Queryable,
  seqs: number[],
): Promise<Map<number, StoredPayload>> {
  if (seqs.length === 0) return new Map();
  const rows = await database.query<StoredPayload>(`${SELECT} WHERE seq = ANY($1)`, [seqs]);
  return new Map(rows.map((row) => [row.seq, row]));
}

/** The first of these, in order, as many as fit in memory together. */
export function loadFirstPayloads(tx: Transaction, seqs: number[]): Promise<StoredPayload[]> {
  return tx.query(
    `${SELECT} WHERE seq = ANY(ARRAY(
       SELECT seq FROM (
         SELECT seq, sum(bytes) OVER (ORDER BY seq) AS bytes FROM ledgerhook.event_states WHERE seq = ANY($1)
       ) sized WHERE bytes <= ${REWRITE_BYTES_MAX}
     )) ORDER BY seq`,
    [seqs],
  );
}

/** Needs the payloads lock from before they were loaded, or it could undo another's rewriting. */
export async function rewritePayloads(
  tx: Transaction,
  keys: PayloadKeys,
  events: readonly { seq: number; eventId: string; plain: Buffer }[],
  { erased }: { erased: boolean },
): Promise<void> {
  if (events.length === 0) return;
  await tx.query(
    `UPDATE ledgerhook.stripe_events event
     SET payload = new.payload, payload_key = $3, is_erased = is_erased OR $4
     FROM unnest($1::bigint[], $2::bytea[]) AS new(seq, payload) WHERE event.seq = new.seq`,
    [
      events.map(({ seq }) => seq),
      events.map(({ eventId, plain }) => keys.seal(eventId, plain)),
      keys.currentId,
      erased,
    ],
  );
}

export interface SeqRange {
  after: number;
  through: number;
}

/** Those that the current key should encrypt and does not, as far as we can read them. */
export async function seqsToReseal(
  tx: Transaction,
  { after, through }: SeqRange,
  { currentId, ids }: PayloadKeys,
): Promise<number[]> {
  const rows = await tx.query<{ seq: number }>(
    `SELECT seq FROM ledgerhook.stripe_events
     WHERE seq > $1 AND seq <= $2 AND payload IS NOT NULL AND payload_key IS DISTINCT FROM $3
       AND (payload_key IS NULL OR payload_key = ANY($4))
     ORDER BY seq LIMIT ${REWRITE_AT_ONCE}`,
    [after, through, currentId, ids],
  );
  return rows.map(({ seq }) => seq);
}

/** A dead event keeps its payload: its facts are not in yet. */
export async function removeExpired(
  tx: Transaction,
  { after, through }: SeqRange,
  finishedBefore: Date,
): Promise<void> {
  await tx.query(
    `UPDATE ledgerhook.stripe_events event SET payload = NULL, payload_key = NULL
     FROM ledgerhook.event_states states
     WHERE event.seq > $1 AND event.seq <= $2 AND states.seq > $1 AND states.seq <= $2
       AND states.seq = event.seq AND payload IS NOT NULL
       AND state IN ('processed', 'ignored') AND finished_at < $3`,
    [after, through, finishedBefore],
  );
}

export async function lastSeq(database: Queryable): Promise<number> {
  const [row] = await database.query<{ seq: number }>(
    'SELECT coalesce(max(seq), 0) AS seq FROM ledgerhook.stripe_events',
  );
  return row!.seq;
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
    `SELECT payload_key AS "keyId", payload IS NULL AS "isRemoved", count(*)
     FROM ledgerhook.stripe_events GROUP BY 1, 2 ORDER BY 1`,
  );
}

/** The rule of its last attempt that was applied; null where none was. */
export async function lastRuleOf(database: Queryable, seq: number): Promise<string | null> {
  const [row] = await database.query<{ rule: string | null }>(
    `SELECT jsonb_path_query_array(attempts, '$[*].rule') ->> -1 AS rule
     FROM ledgerhook.event_states WHERE seq = $1`,
    [seq],
  );
  return row!.rule;
}
