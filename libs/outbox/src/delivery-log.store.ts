import type { Queryable, Transaction } from '@ledgerhook/platform';
import type { StoredMessage } from './delivery/envelope.js';
import type { Attempt, DeliveryState } from './delivery/retries.js';
import { IS_LISTED } from './destinations/destinations.store.js';

const GROUPS_MAX = 100;

const DESTINATION = `json_build_object('id', destination_id, 'url', redacted_url, 'secretEnv', secret_env,
  'removed', NOT ${IS_LISTED}) AS destination`;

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
       ${DESTINATION}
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

const startAgain = (
  at: string,
): string => `UPDATE ledgerhook.deliveries SET state = 'pending', failures = 0, reason = NULL,
  next_attempt_at = ${at}, finished_at = NULL, lease = NULL`;

/** Leaves alone a delivery whose call is under way. */
export async function replayOne(tx: Transaction, id: number, now: Date): Promise<void> {
  await tx.query(
    `${startAgain('$1')} WHERE id = $2 AND (lease IS NULL OR next_attempt_at <= $1) AND ${IS_LISTED}`,
    [now, id],
  );
}

/** What is left out does not narrow the choice. */
export interface DeadFilter {
  destination?: number;
  cause?: string;
}

export interface DeliveryGroup extends Pick<DeliveryRow, 'destination'> {
  cause: string;
  count: number;
  firstAt: Date;
  lastAt: Date;
}

/** Largest first. A delivery's reason names no id, so it is its cause as it stands. */
export function groupDeadDeliveries(database: Queryable): Promise<DeliveryGroup[]> {
  return database.query(
    `SELECT cause, count, "firstAt", "lastAt", ${DESTINATION} FROM (
       SELECT destination_id, reason AS cause, count(*), min(finished_at) AS "firstAt", max(finished_at) AS "lastAt"
       FROM ledgerhook.deliveries WHERE state = 'dead' GROUP BY 1, 2 ORDER BY 3 DESC LIMIT ${GROUPS_MAX}
     ) deliveries JOIN ledgerhook.destinations ON destinations.id = destination_id ORDER BY count DESC, cause`,
  );
}

const REPLAYABLE = `state = 'dead' AND ($1::integer IS NULL OR destination_id = $1)
  AND ($2::text IS NULL OR reason = $2) AND ${IS_LISTED}`;

async function countOf(database: Queryable, statement: string, values: unknown[]): Promise<number> {
  const [row] = await database.query<{ count: number }>(
    `WITH chosen AS (${statement}) SELECT count(*) FROM chosen`,
    values,
  );
  return row!.count;
}

export function countReplayable(
  database: Queryable,
  { destination, cause }: DeadFilter,
): Promise<number> {
  return countOf(database, `SELECT FROM ledgerhook.deliveries WHERE ${REPLAYABLE}`, [
    destination,
    cause,
  ]);
}

export function replayDead(
  tx: Transaction,
  { destination, cause }: DeadFilter,
  now: Date,
): Promise<number> {
  return countOf(tx, `${startAgain('$3')} WHERE ${REPLAYABLE} RETURNING 1`, [
    destination,
    cause,
    now,
  ]);
}

export function discardDead(tx: Transaction, destination: number): Promise<number> {
  return countOf(
    tx,
    `DELETE FROM ledgerhook.deliveries WHERE state = 'dead' AND destination_id = $1 RETURNING 1`,
    [destination],
  );
}
