import type { Queryable, Transaction } from '@ledgerhook/platform';
import type { Destination } from './destinations.js';

// A route sends one type of message to one destination. A start that does not list a route only
// gives it notice (`closes_at`), since a process with another policy file may still be running.

export type StoredDestination = Destination & { id: number };

export const IS_LISTED = `EXISTS (SELECT FROM ledgerhook.routes
  WHERE routes.destination_id = deliveries.destination_id AND is_open)`;

const OURS = 'SELECT * FROM json_to_recordset($1) AS route(type text, id integer)';

function routesOf(destinations: readonly StoredDestination[]): string {
  return JSON.stringify(
    destinations.flatMap(({ id, types }) => types.map((type) => ({ type, id }))),
  );
}

/** Opens the routes of these destinations, and gives every other route notice. */
export async function installDestinations(
  tx: Transaction,
  destinations: readonly Destination[],
  closesAt: Date,
): Promise<StoredDestination[]> {
  // Two starts with different files would take the rows in different orders.
  await tx.query('LOCK TABLE ledgerhook.routes IN SHARE ROW EXCLUSIVE MODE');
  const stored: StoredDestination[] = [];
  for (const destination of destinations) {
    const [row] = await tx.query<{ id: number }>(
      `INSERT INTO ledgerhook.destinations (url_digest, redacted_url, secret_env)
       VALUES ($1, $2, $3)
       ON CONFLICT (url_digest) DO UPDATE SET secret_env = excluded.secret_env RETURNING id`,
      [destination.urlDigest, destination.redactedUrl, destination.secretEnv],
    );
    stored.push({ ...destination, id: row!.id });
  }
  await tx.query('UPDATE ledgerhook.routes SET closes_at = $1 WHERE closes_at IS NULL', [closesAt]);
  await tx.query(
    `INSERT INTO ledgerhook.routes (type, destination_id) ${OURS}
     ON CONFLICT (type, destination_id) DO UPDATE SET is_open = true, closes_at = NULL`,
    [routesOf(stored)],
  );
  return stored;
}

/** Puts off the closing of those of our routes that another process has given notice. */
export async function keepRoutesOpen(
  database: Queryable,
  destinations: readonly StoredDestination[],
  closesAt: Date,
): Promise<void> {
  if (destinations.length === 0) return;
  await database.query(
    `UPDATE ledgerhook.routes SET is_open = true, closes_at = $2
     WHERE closes_at IS NOT NULL AND (type, destination_id) IN (${OURS})`,
    [routesOf(destinations), closesAt],
  );
}

export async function closeLapsedRoutes(database: Queryable, now: Date): Promise<void> {
  await database.query(
    'UPDATE ledgerhook.routes SET is_open = false WHERE is_open AND closes_at <= $1',
    [now],
  );
}

export function findRemoved(database: Queryable): Promise<{ id: number; redactedUrl: string }[]> {
  return database.query(
    `SELECT id, redacted_url AS "redactedUrl" FROM ledgerhook.destinations
     WHERE id NOT IN (SELECT destination_id FROM ledgerhook.routes WHERE is_open)`,
  );
}

export async function hasFailedSince(
  database: Queryable,
  id: number,
  since: Date,
): Promise<boolean> {
  const rows = await database.query(
    'SELECT FROM ledgerhook.destinations WHERE id = $1 AND failing_since <= $2',
    [id, since],
  );
  return rows.length > 0;
}
