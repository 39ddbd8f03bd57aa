import { flatMap, type Clock, type Queryable, type Transaction } from '@ledgerhook/platform';
import type { Conclusion, PendingEvent } from './conclusions.js';
import { deleteSingles, insertBatches, type BatchOptions } from './pending-batches.store.js';

const PENDING_EVENT = `seq, customer_id AS "customerId", bytes, failures,
  date_part('epoch', received_at) * 1000 AS "receivedAtMs", result_batch_id AS "resultBatchId",
  reconciliation_id AS "reconciliationId", was_missed AS "wasMissed",
  CASE WHEN result_batch_id IS NULL THEN (SELECT attempts FROM ledgerhook.event_states
    WHERE seq = inbox.seq AND was_replayed) END AS "attemptsBeforeReplay"`;

export function loadPending(database: Queryable, seqs: number[]): Promise<PendingEvent[]> {
  if (seqs.length === 0) return Promise.resolve([]);
  return database.query(
    `SELECT ${PENDING_EVENT} FROM ledgerhook.inbox WHERE seq = ANY($1) ORDER BY seq`,
    [seqs],
  );
}

export interface WaitingEvent extends PendingEvent {
  eventId: string;
  type: string;
  createdAt: Date;
}

export function eventsAwaitingFetch(
  database: Queryable,
  objectId: string,
): Promise<WaitingEvent[]> {
  return database.query(
    `SELECT ${PENDING_EVENT}, event_id AS "eventId", type, created_at AS "createdAt"
     FROM ledgerhook.inbox WHERE object_id = $1 AND state = 'pending' AND outcome = 'awaiting_read'`,
    [objectId],
  );
}

/**
 * For events whose pending batches this transaction has deleted. An event that was simply applied
 * gets an entry in its batch's results, and any other a state row. A retry gets a batch of its own.
 */
export async function conclude(
  tx: Transaction,
  clock: Clock,
  conclusions: Conclusion[],
  retryOptions?: BatchOptions,
): Promise<void> {
  const at = clock.now().toISOString();
  const results: Record<number, Record<number, unknown>> = {};
  const states: object[] = [];
  for (const { event, state, outcome, reason, retryInMs, attempt } of conclusions) {
    if (event.resultBatchId !== null && state === 'processed' && reason === null) {
      (results[event.resultBatchId] ??= {})[event.seq] = [outcome, attempt!.rule, at];
    } else {
      const failures = event.failures + Number(outcome === 'failed');
      const attempts = attempt ? [{ at, ...attempt }] : [];
      states.push({ seq: event.seq, state, outcome, reason, failures, attempts, retryInMs });
    }
  }
  if (states.length < conclusions.length) await addResults(tx, results);
  if (states.length > 0) await saveStates(tx, states, at);
  const retries = flatMap(conclusions, ({ event, retryInMs }) =>
    retryInMs === undefined ? [] : [{ events: [event], dueInMs: retryInMs, ...retryOptions }],
  );
  await insertBatches(tx, clock, retries);
}

/** Needs the apply lock. Gives those that it saved: a worker may have had some of the events since. */
export async function concludeWaiting(
  tx: Transaction,
  clock: Clock,
  conclusions: Conclusion[],
): Promise<Conclusion[]> {
  const waiting = await deleteSingles(
    tx,
    conclusions.map(({ event }) => event.seq),
  );
  const saved = conclusions.filter(({ event }) => waiting.has(event.seq));
  await conclude(tx, clock, saved);
  return saved;
}

async function addResults(tx: Transaction, resultsByBatch: object): Promise<void> {
  await tx.query(
    `INSERT INTO ledgerhook.batch_results AS stored SELECT key::bigint, value FROM jsonb_each($1)
     ON CONFLICT (batch_id) DO UPDATE SET results = stored.results || excluded.results`,
    [JSON.stringify(resultsByBatch)],
  );
}

async function saveStates(tx: Transaction, states: object[], at: string): Promise<void> {
  await tx.query(
    `INSERT INTO ledgerhook.event_states AS stored
       (seq, state, outcome, reason, failures, attempts, next_attempt_at, finished_at)
     SELECT seq, state, outcome, reason, failures, attempts, $2::timestamptz + "retryInMs" * interval '1 ms',
       CASE WHEN state <> 'pending' THEN $2::timestamptz END
     FROM json_to_recordset($1) AS ended(seq bigint, state text, outcome text, reason text,
       failures int, attempts jsonb, "retryInMs" float8)
     ON CONFLICT (seq) DO UPDATE SET state = excluded.state, outcome = excluded.outcome,
       reason = excluded.reason, failures = excluded.failures, attempts = stored.attempts || excluded.attempts,
       next_attempt_at = excluded.next_attempt_at, finished_at = excluded.finished_at`,
    [JSON.stringify(states), at],
  );
}
