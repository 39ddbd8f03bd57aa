import { causeIn, type Database, type Transaction } from '@ledgerhook/platform';
import { START_AGAIN } from './processing/inbox.store.js';

export const SET_ASIDE_STATES = ['dead', 'ignored'] as const;

export interface SetAside {
  state: (typeof SET_ASIDE_STATES)[number];
  /** Left out, every cause. */
  cause?: string;
}

export interface EventGroup {
  cause: string;
  count: number;
  firstAt: Date;
  lastAt: Date;
  /** The newest of them. */
  example: { id: string; account: string | null; type: string };
}

const GROUPS_MAX = 100;

const CHOSEN = `state = $1 AND ($2::text IS NULL OR ${causeIn('reason')} = $2)`;

/** Largest first. */
export function groupDeadEvents(database: Database): Promise<EventGroup[]> {
  return database.query(
    `WITH by_reason AS (
       SELECT reason, count(*), min(finished_at) AS first_at, max(finished_at) AS last_at, max(seq) AS seq
       FROM ledgerhook.event_states WHERE state = 'dead' GROUP BY reason
     ), by_cause AS (
       SELECT ${causeIn('reason')} AS cause, sum(count)::bigint AS count, min(first_at) AS "firstAt", max(last_at) AS "lastAt", max(seq) AS seq
       FROM by_reason GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ${GROUPS_MAX}
     )
     SELECT cause, count, "firstAt", "lastAt", json_build_object('id', event_id, 'account', nullif(account, ''), 'type', type) AS example
     FROM by_cause JOIN ledgerhook.stripe_events USING (seq) ORDER BY count DESC, cause`,
  );
}

export async function countSetAside(
  database: Database,
  { state, cause }: SetAside,
): Promise<number> {
  const [row] = await database.query<{ count: number }>(
    `SELECT count(*) FROM ledgerhook.event_states WHERE ${CHOSEN}`,
    [state, cause],
  );
  return row!.count;
}

/** They fall due now and not at the epoch, so that new events go ahead of them. */
export async function requeueSetAside(
  tx: Transaction,
  { state, cause }: SetAside,
  now: Date,
): Promise<number> {
  const [row] = await tx.query<{ count: number }>(
    `WITH requeued AS (
       UPDATE ledgerhook.event_states SET ${START_AGAIN}, next_attempt_at = $3 WHERE ${CHOSEN} RETURNING 1
     ) SELECT count(*) FROM requeued`,
    [state, cause, now],
  );
  return row!.count;
}
