import {
  byId,
  findPage,
  type Clock,
  type Database,
  type Page,
  type PageQuery,
  type Queryable,
  type Transaction,
} from '@ledgerhook/platform';
import { In, IsNull, Raw, type FindOptionsWhere } from 'typeorm';
import type { DeliveryAttempt } from './delivery/reply.js';
import { webhookId } from './delivery/request.js';
import { findDestinations, type DestinationView } from './destinations/destinations.store.js';
import type { MessageType } from './messages.js';
import { Delivery, MessageRecord, type DeliveryState } from './outbox.entity.js';

// What an operator sees of the deliveries, and does with them.

const GROUPS_MAX = 100;

export interface DeliveryView {
  id: number;
  webhookId: string;
  type: MessageType;
  data: object;
  createdAt: Date;
  destination: DestinationView;
  state: DeliveryState;
  /** Why it is dead or still pending. */
  reason: string | null;
  attempts: DeliveryAttempt[];
  nextAttemptAt: Date | null;
  finishedAt: Date | null;
}

/** The dead deliveries of one destination that have the same cause. */
export interface DeliveryGroup {
  destination: DestinationView;
  cause: string;
  count: number;
  firstAt: Date;
  lastAt: Date;
}

async function viewsOf(database: Queryable, deliveries: Delivery[]): Promise<DeliveryView[]> {
  const id = In(deliveries.map(({ messageId }) => messageId));
  const messages = byId(await database.repository(MessageRecord).findBy({ id }));
  const destinations = byId(await findDestinations(database));
  return deliveries.flatMap(
    ({
      messageId,
      destinationId,
      failures: _failures,
      lease: _lease,
      bulkReplayAt: _bulkReplayAt,
      ...shown
    }) => {
      const message = messages.get(messageId);
      // It may have been pruned since the deliveries were read.
      if (!message?.data) return [];
      const { type, data, createdAt } = message;
      const destination = destinations.get(destinationId)!;
      return { ...shown, webhookId: webhookId(message), type, data, createdAt, destination };
    },
  );
}

export async function listDeliveries(
  database: Database,
  query: PageQuery & { state?: DeliveryState; destination?: number },
): Promise<Page<DeliveryView>> {
  const { state, destination } = query;
  const filter = { ...(state && { state }), ...(destination && { destinationId: destination }) };
  const { data, nextCursor } = await findPage(database, Delivery, query, filter);
  return { data: await viewsOf(database, data), nextCursor };
}

export async function findDelivery(tx: Transaction, id: number): Promise<DeliveryView | undefined> {
  return (await viewsOf(tx, await tx.repository(Delivery).findBy({ id })))[0];
}

/** Makes these deliveries pending again, with all their attempts, and returns how many there were. */
export async function replay(
  tx: Transaction,
  clock: Clock,
  where: FindOptionsWhere<Delivery> | FindOptionsWhere<Delivery>[],
  marks: Pick<Delivery, 'bulkReplayAt'> = {},
): Promise<number> {
  const { affected } = await tx.repository(Delivery).update(where, {
    ...marks,
    state: 'pending',
    failures: 0,
    reason: null,
    nextAttemptAt: () => clock.inSql(),
    finishedAt: null,
    lease: null,
  });
  return affected!;
}

// A delivery that a worker is sending just now has a lease.
const WAITING = `FROM ledgerhook.deliveries WHERE state = 'pending' AND lease IS NULL AND destination_id = ANY($1)`;

export async function countWaiting(tx: Transaction, destinationIds: number[]): Promise<number> {
  const [row] = await tx.query<{ count: number }>(`SELECT count(*) ${WAITING}`, [destinationIds]);
  return row!.count;
}

/** Makes the pending deliveries due at once, with all their attempts. Those that are due keep their order. */
export async function sendNow(
  tx: Transaction,
  clock: Clock,
  destinationIds: number[],
): Promise<number> {
  const [row] = await tx.query<{ count: number }>(
    `WITH hurried AS (
       UPDATE ledgerhook.deliveries
       SET next_attempt_at = least(next_attempt_at, ${clock.inSql()}), failures = 0, bulk_replay_at = $2
       WHERE id = ANY(ARRAY(SELECT id ${WAITING} FOR UPDATE SKIP LOCKED)) RETURNING id
     ) SELECT count(*) FROM hurried`,
    [destinationIds, clock.now()],
  );
  return row!.count;
}

/** Matches the delivery unless a worker is sending it just now. */
export function unlessInFlight(clock: Clock, id: number): FindOptionsWhere<Delivery>[] {
  return [
    { id, lease: IsNull() },
    { id, nextAttemptAt: Raw((leaseEnd) => `${leaseEnd} <= ${clock.inSql()}`) },
  ];
}

/** Largest first. */
export async function groupDeadDeliveries(database: Queryable): Promise<DeliveryGroup[]> {
  const groups = await database.query<Omit<DeliveryGroup, 'destination'> & { id: number }>(
    `SELECT destination_id AS id, reason AS cause, count(*), min(finished_at) AS "firstAt", max(finished_at) AS "lastAt"
     FROM ledgerhook.deliveries WHERE state = 'dead' GROUP BY 1, 2 ORDER BY 3 DESC, 2 LIMIT ${GROUPS_MAX}`,
  );
  const destinations = byId(await findDestinations(database));
  return groups.map(({ id, ...group }) => ({ ...group, destination: destinations.get(id)! }));
}

/** Counts deliveries, so a message for two destinations counts twice. */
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

export interface DeliveryStats {
  destinationId: number;
  url: string;
  /** These deliveries carry alerts about other destinations. */
  isAboutDeliveries: boolean;
  pending: number;
  dead: number;
  waitingSince: Date | null;
  lastDeadAt: Date | null;
}

/** Reads only the index of undelivered rows, so its cost does not grow with the history. */
export function loadDeliveryStats(database: Queryable): Promise<DeliveryStats[]> {
  return database.query(
    `SELECT destination_id AS "destinationId", redacted_url AS url, is_about_deliveries AS "isAboutDeliveries",
       pending, dead, last_dead AS "lastDeadAt",
       (SELECT created_at FROM ledgerhook.outbox_events WHERE id = first) AS "waitingSince"
     FROM (
       SELECT destination_id, is_about_deliveries, count(*) FILTER (WHERE state = 'pending') AS pending,
         count(*) FILTER (WHERE state = 'dead') AS dead, max(finished_at) AS last_dead,
         min(message_id) FILTER (WHERE state = 'pending') AS first
       FROM ledgerhook.deliveries WHERE state <> 'delivered' GROUP BY 1, 2
     ) undelivered JOIN ledgerhook.destinations ON destinations.id = destination_id`,
  );
}
