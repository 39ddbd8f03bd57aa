import type { Queryable, Transaction } from '@ledgerhook/platform';
import { In, IsNull, LessThanOrEqual, Not } from 'typeorm';
import { DestinationRecord, Route } from '../outbox.entity.js';
import type { Destination } from './destinations.js';

/** How long a route stays open after the last process stopped listing it. */
export const ROUTE_GRACE_MS = 10 * 60_000;

/** What a policy stores of a destination. */
export type RoutedDestination = Omit<Destination, 'target'>;
export type StoredDestination = Destination & { id: number };

export interface DestinationView {
  id: number;
  /** The scheme, host and port alone: the rest may hold secrets. */
  url: string;
  /** As the policy file gives it. */
  name: string | null;
  /** Its place in the policy file's list when it was last there, counted from 1. Null for Slack. */
  position: number | null;
  secretEnv: string;
  /** It is no longer in the policy file. */
  removed: boolean;
}

/** Opens the routes of these destinations, and schedules every other route to close. */
export async function installDestinations(
  tx: Transaction,
  destinations: readonly RoutedDestination[],
  now: Date,
): Promise<void> {
  // A worker that keeps its routes open would lock the rows in another order.
  await tx.query('LOCK TABLE ledgerhook.routes IN SHARE ROW EXCLUSIVE MODE');
  const closesAt = new Date(now.getTime() + ROUTE_GRACE_MS);
  await tx.repository(Route).update({ closesAt: IsNull() }, { closesAt });
  for (const { types, name = null, position = null, ...destination } of destinations) {
    const stored = tx.repository(DestinationRecord);
    await stored.upsert({ ...destination, name, position }, ['urlDigest']);
    const { id } = await stored.findOneByOrFail({ urlDigest: destination.urlDigest });
    const open = { destinationId: id, isOpen: true, closesAt: null };
    const routes = types.map((type) => ({ ...open, type }));
    await tx.repository(Route).upsert(routes, ['type', 'destinationId']);
  }
}

/** Adds their stored ids. Each has one, since a policy's destinations are stored when it is installed. */
export async function withIds(
  database: Queryable,
  listed: readonly Destination[],
): Promise<StoredDestination[]> {
  const rows = await database.repository(DestinationRecord).find();
  const idOf = new Map(rows.map((row) => [row.urlDigest, row.id]));
  return listed.map((destination) => ({ ...destination, id: idOf.get(destination.urlDigest)! }));
}

/** Postpones the closing of these destinations' routes, if a new policy has scheduled it. It opens none again. */
export async function keepRoutesOpen(
  database: Queryable,
  destinations: readonly StoredDestination[],
  now: Date,
): Promise<void> {
  if (destinations.length === 0) return;
  const routes = destinations.map(({ id, types }) => ({
    destinationId: id,
    type: In(types),
    isOpen: true,
    closesAt: Not(IsNull()),
  }));
  const closesAt = new Date(now.getTime() + ROUTE_GRACE_MS);
  await database.repository(Route).update(routes, { closesAt });
}

export async function closeExpiredRoutes(database: Queryable, now: Date): Promise<void> {
  await database
    .repository(Route)
    .update({ isOpen: true, closesAt: LessThanOrEqual(now) }, { isOpen: false });
}

/** Every destination that was ever listed. There are only a few. */
export function findDestinations(database: Queryable): Promise<DestinationView[]> {
  return database.query(
    `SELECT id, redacted_url AS url, name, position, secret_env AS "secretEnv",
       id NOT IN (SELECT destination_id FROM ledgerhook.routes WHERE is_open) AS removed
     FROM ledgerhook.destinations`,
  );
}

/** Records the start or the end of a destination's failures. */
export async function markFailing(
  database: Queryable,
  id: number,
  since: Date | null,
): Promise<void> {
  const unmarked = { id, failingSince: since ? IsNull() : Not(IsNull()) };
  await database.repository(DestinationRecord).update(unmarked, { failingSince: since });
}

export function hasFailedSince(database: Queryable, id: number, since: Date): Promise<boolean> {
  return database
    .repository(DestinationRecord)
    .existsBy({ id, failingSince: LessThanOrEqual(since) });
}
