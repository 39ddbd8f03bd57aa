import type { Queryable } from '@ledgerhook/platform';
import type { OutgoingMessage } from './envelope.js';
import type { Calls } from './pace.js';
import type { Conclusion, DeliveryRef } from './retries.js';

// A lease is a `next_attempt_at` that was put off, so one that runs out is simply due again. Only
// pending rows have that column set; the queries leave the state out, which keeps the planner on
// the index that is in due order even when its statistics are stale.

const ATTEMPTS_KEPT = 50;
const GIVE_UP_AT_ONCE = 5000;

export type ClaimedDelivery = DeliveryRef & OutgoingMessage;

export interface Claim extends Calls {
  destinationId: number;
  inHand: number[];
  lease: string;
  now: Date;
  until: Date;
}

export function claimDue(database: Queryable, claim: Claim): Promise<ClaimedDelivery[]> {
  const order = claim.newestFirst ? 'next_attempt_at DESC, id DESC' : 'next_attempt_at, id';
  return database.query(
    `WITH claimed AS (
       UPDATE ledgerhook.deliveries SET lease = $4, next_attempt_at = $6
       WHERE id = ANY(ARRAY(
         SELECT id FROM (
           SELECT id, failures, next_attempt_at FROM ledgerhook.deliveries
           WHERE destination_id = $1 AND next_attempt_at <= $5 AND id <> ALL($3::bigint[])
           ORDER BY ${order} LIMIT $7 FOR UPDATE SKIP LOCKED
         ) due ORDER BY failures, ${order} LIMIT $2
       )) RETURNING id, lease, failures, message_id
     )
     SELECT claimed.id, lease, failures, type, key, created_at AS "createdAt",
       data::text AS "dataJson"
     FROM claimed JOIN ledgerhook.outbox_events message ON message.id = message_id
     ORDER BY claimed.id`,
    [
      claim.destinationId,
      claim.count,
      claim.inHand,
      claim.lease,
      claim.now,
      claim.until,
      claim.among,
    ],
  );
}

/** A failure counts only under its own lease. A success counts whoever has the row by now. */
export async function conclude(
  database: Queryable,
  destinationId: number,
  conclusions: readonly Conclusion[],
  now: Date,
): Promise<void> {
  await database.query(
    `WITH ended AS (
       SELECT * FROM json_to_recordset($1) AS ended(id bigint, lease uuid, failures integer,
         state text, "nextAttemptAt" timestamptz, attempt jsonb)
     ),
     health AS (
       UPDATE ledgerhook.destinations
       SET failing_since = CASE WHEN NOT accepted THEN $3::timestamptz END
       FROM (SELECT bool_or(state = 'delivered') AS accepted FROM ended WHERE attempt IS NOT NULL) batch
       WHERE id = $4 AND accepted = (failing_since IS NOT NULL)
     )
     UPDATE ledgerhook.deliveries SET lease = NULL, state = ended.state, failures = ended.failures,
       next_attempt_at = "nextAttemptAt",
       finished_at = CASE WHEN ended.state <> 'pending' THEN $3::timestamptz END,
       reason = CASE WHEN attempt IS NULL THEN reason ELSE attempt ->> 'error' END,
       attempts = CASE WHEN attempt IS NULL THEN attempts
         WHEN jsonb_array_length(attempts) < ${ATTEMPTS_KEPT} THEN attempts || attempt
         ELSE (attempts - 0) || attempt END
     FROM ended WHERE deliveries.id = ANY($2::bigint[]) AND deliveries.id = ended.id
       AND (deliveries.lease = ended.lease OR ended.state = 'delivered')`,
    [JSON.stringify(conclusions), conclusions.map(({ id }) => id), now, destinationId],
  );
}

/** Makes one batch of a destination's pending deliveries dead, and says how many. */
export async function giveUp(
  database: Queryable,
  destinationId: number,
  dueBy: Date | 'infinity',
  reason: string,
  now: Date,
): Promise<number> {
  const dead = await database.query(
    `UPDATE ledgerhook.deliveries
     SET state = 'dead', reason = $3, finished_at = $4, next_attempt_at = NULL, lease = NULL
     WHERE id = ANY(ARRAY(
       SELECT id FROM ledgerhook.deliveries WHERE destination_id = $1 AND next_attempt_at <= $2
       ORDER BY next_attempt_at LIMIT ${GIVE_UP_AT_ONCE} FOR UPDATE SKIP LOCKED
     )) RETURNING id`,
    [destinationId, dueBy, reason, now],
  );
  return dead.length;
}

/** Counts deliveries, so a message that is owed to two destinations counts twice. */
export async function countMessages(
  database: Queryable,
): Promise<{ pending: number; dead: number }> {
  const [counts] = await database.query<{ pending: number; dead: number }>(
    `SELECT count(*) FILTER (WHERE state = 'pending') AS pending,
       count(*) FILTER (WHERE state = 'dead') AS dead
     FROM ledgerhook.deliveries WHERE state <> 'delivered'`,
  );
  return counts!;
}
