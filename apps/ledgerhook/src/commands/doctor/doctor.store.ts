import type { Database } from '@ledgerhook/platform';

// What the doctor asks of several libs' tables. It only reads, and only the tables of the first
// migration, since the database may not have been migrated for this version yet.

export interface Backlog {
  overdue: number;
  dead: number;
}

export async function loadBacklog(database: Database, dueBefore: Date): Promise<Backlog> {
  const [backlog] = await database.query<Backlog>(
    `SELECT (SELECT count(*) FROM ledgerhook.event_states WHERE state = 'pending' AND next_attempt_at < $1) AS overdue,
       (SELECT count(*) FROM ledgerhook.event_states WHERE state = 'dead') AS dead`,
    [dueBefore],
  );
  return backlog!;
}

/** False until the migration that brings encryption has run. */
export async function mayHoldEncrypted(database: Database): Promise<boolean> {
  const columns = await database.query(
    `SELECT FROM pg_attribute WHERE attrelid = 'ledgerhook.stripe_events'::regclass AND attname = 'payload_key'`,
  );
  return columns.length > 0;
}

export async function loadUnmappedPrices(database: Database): Promise<string[]> {
  const alerts = await database.query<{ subject: string }>(
    `SELECT subject FROM ledgerhook.alerts WHERE kind = 'unmapped_price' AND resolved_at IS NULL ORDER BY subject`,
  );
  return alerts.map(({ subject }) => subject);
}
