import { Columns, type Clock, type Queryable, type Transaction } from '@ledgerhook/platform';
import { dropSuperseded } from './delivery/deliveries.store.js';
import type { OutgoingMessage } from './delivery/request.js';
import { ONCE_ONLY_TYPES, PRIORITY, type Message } from './messages.js';

const PRUNE_AT_ONCE = 1000;

const keyOf = ({ type, key }: Message): string => `${type}:${key}`;

const MESSAGES = new Columns<Message>({
  key: ['text', keyOf],
  type: ['text', (message) => message.type],
  data: ['json', (message) => message.data],
});

/**
 * Inserts each new message, with one delivery for every destination that takes its type now, and
 * returns those destinations' ids. Creating the deliveries here means that no reader has to follow
 * the messages' ids, which commit out of order.
 */
export async function insertMessages(
  tx: Transaction,
  clock: Clock,
  messages: readonly Message[],
  now: Date,
  failingDestinationId: number | null = null,
): Promise<number[]> {
  const extrasByKey = Object.fromEntries(
    messages
      .filter(({ priority, subject }) => priority !== undefined || subject !== undefined)
      .map((message) => [keyOf(message), { priority: message.priority, subject: message.subject }]),
  );
  const rows = await tx.query<{ destination_id: number }>(
    `WITH written AS (
       INSERT INTO ledgerhook.outbox_events (created_at, ${MESSAGES.names})
       SELECT $1, * FROM (${MESSAGES.select(4)}) message
       ON CONFLICT (key) DO NOTHING RETURNING id, type, $3::jsonb -> key AS extras
     ),
     queued AS (
       INSERT INTO ledgerhook.deliveries (message_id, destination_id, next_attempt_at, is_about_deliveries,
         priority, subject)
       SELECT id, destination_id, ${clock.inSql()}, $2::integer IS NOT NULL,
         coalesce((extras ->> 'priority')::smallint, ${PRIORITY.other}), extras ->> 'subject'
       FROM written JOIN ledgerhook.routes USING (type)
       WHERE is_open AND destination_id IS DISTINCT FROM $2 ORDER BY id RETURNING destination_id
     )
     SELECT DISTINCT destination_id FROM queued`,
    [now, failingDestinationId, JSON.stringify(extrasByKey), ...MESSAGES.parametersOf(messages)],
  );
  if (rows.length > 0) await dropSuperseded(tx, messages);
  return rows.map((row) => row.destination_id);
}

/** Those above `through` that are not among `ids`, oldest first. It has no limit, so it is only for the sandbox. */
export function loadMessagesExcept(
  database: Queryable,
  { through, ids }: { through: number; ids: readonly number[] },
): Promise<(OutgoingMessage & { id: number })[]> {
  return database.query(
    `SELECT id, type, key, created_at AS "createdAt", data::text AS "dataJson"
     FROM ledgerhook.outbox_events WHERE id > $1 AND id <> ALL($2) ORDER BY id`,
    [through, ids],
  );
}

export interface PrunePosition {
  /** As PostgreSQL prints it, which is finer than a Date. */
  createdAt: string;
  id: number;
}

/**
 * Prunes one batch of old messages, except those with a delivery that is pending, dead or recent.
 * A once-only message keeps its key. Returns where the next batch starts, or null at the end.
 */
export async function pruneMessages(
  tx: Transaction,
  before: Date,
  after: PrunePosition | null,
): Promise<PrunePosition | null> {
  const old = await tx.query<PrunePosition>(
    `SELECT created_at::text AS "createdAt", id FROM ledgerhook.outbox_events
     WHERE data IS NOT NULL AND created_at < $1 AND (created_at, id) > ($2, $3)
     ORDER BY created_at, id LIMIT ${PRUNE_AT_ONCE} FOR UPDATE SKIP LOCKED`,
    [before, after?.createdAt ?? '-infinity', after?.id ?? 0],
  );
  if (old.length === 0) return null;
  const ids = old.map(({ id }) => id);
  await tx.query(
    `DELETE FROM ledgerhook.deliveries
     WHERE message_id = ANY($1) AND state = 'delivered' AND finished_at < $2`,
    [ids, before],
  );
  await tx.query(
    `WITH done AS (
       SELECT unnest($1::bigint[]) AS id
       EXCEPT SELECT message_id FROM ledgerhook.deliveries WHERE message_id = ANY($1)
     ),
     emptied AS (
       UPDATE ledgerhook.outbox_events SET data = NULL
       WHERE id = ANY(ARRAY(SELECT id FROM done)) AND type = ANY($2)
     )
     DELETE FROM ledgerhook.outbox_events
     WHERE id = ANY(ARRAY(SELECT id FROM done)) AND type <> ALL($2)`,
    [ids, ONCE_ONLY_TYPES],
  );
  return old.at(-1)!;
}
