import type { Queryable } from '@ledgerhook/platform';
import type { StoredMessage } from './delivery/envelope.js';
import type { Attempt, DeliveryState } from './delivery/retries.js';
import { IS_LISTED } from './destinations/destinations.store.js';

const BATCH_MAX = 5000;

export interface DeliveryRow extends StoredMessage {
  id: number;
  data: object;
  destination: { id: number; url: string; secretEnv: string; removed: boolean };
  state: DeliveryState;
  reason: string | null;
  attempts: Attempt[];
  nextAttemptAt: Date | null;
  finishedAt: Date | null;
}

export interface DeliveryFilter {
  id?: number;
  state?: DeliveryState;
  destination?: number;
  beforeId?: number;
}

export function findDeliveries(
  database: Queryable,
  { id, state, destination, beforeId }: DeliveryFilter,
  limit: number,
): Promise<DeliveryRow[]> {
  return database.query(
    `SELECT deliveries.id, type, key, data, created_at AS "createdAt", state, reason, attempts,
       next_attempt_at AS "nextAttemptAt", finished_at AS "finishedAt",
       json_build_object('id', destination_id, 'url', redacted_url, 'secretEnv', secret_env,
         'removed', NOT ${IS_LISTED}) AS destination
     FROM (
       SELECT * FROM ledgerhook.deliveries
       WHERE ($1::bigint IS NULL OR id = $1) AND ($2::text IS NULL OR state = $2)
         AND ($3::integer IS NULL OR destination_id = $3) AND ($4::bigint IS NULL OR id < $4)
       ORDER BY id DESC LIMIT $5
     ) deliveries
     JOIN ledgerhook.outbox_events message ON message.id = message_id
     JOIN ledgerhook.destinations ON destinations.id = destination_id
     ORDER BY deliveries.id DESC`,
    [id, state, destination, beforeId, limit],
  );
}

const START_AGAIN = `UPDATE ledgerhook.deliveries SET state = 'pending', failures = 0, reason = NULL,
  next_attempt_at = $1, finished_at = NULL, lease = NULL`;

/** Leaves alone a delivery whose call is under way. */
export async function replayOne(database: Queryable, id: number, now: Date): Promise<void> {
  await database.query(
    `${START_AGAIN} WHERE id = $2 AND (lease IS NULL OR next_attempt_at <= $1) AND ${IS_LISTED}`,
    [now, id],
  );
}

/** One batch, in the order of its ids, which it gives. */
export async function replayDead(
  database: Queryable,
  destination: number | undefined,
  afterId: number,
  now: Date,
): Promise<number[]> {
  const rows = await database.query<{ id: number }>(
    `${START_AGAIN} WHERE id = ANY(ARRAY(
       SELECT id FROM ledgerhook.deliveries
       WHERE state = 'dead' AND id > $3 AND ($2::integer IS NULL OR destination_id = $2)
         AND ${IS_LISTED}
       ORDER BY id LIMIT ${BATCH_MAX} FOR UPDATE SKIP LOCKED
     )) RETURNING id`,
    [now, destination, afterId],
  );
  return rows.map(({ id }) => id).sort((a, b) => a - b);
}

/** One batch. Says how many. */
export async function discardDead(database: Queryable, destination: number): Promise<number> {
  const rows = await database.query(
    `DELETE FROM ledgerhook.deliveries WHERE id = ANY(ARRAY(
       SELECT id FROM ledgerhook.deliveries WHERE state = 'dead' AND destination_id = $1
       LIMIT ${BATCH_MAX} FOR UPDATE SKIP LOCKED
     )) RETURNING id`,
    [destination],
  );
  return rows.length;
}
