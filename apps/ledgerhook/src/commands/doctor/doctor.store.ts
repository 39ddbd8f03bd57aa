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

export async function loadUnmappedPrices(database: Database): Promise<string[]> {
  const alerts = await database.query<{ subject: string }>(
    `SELECT subject FROM ledgerhook.alerts WHERE kind = 'unmapped_price' AND resolved_at IS NULL ORDER BY subject`,
  );
  return alerts.map(({ subject }) => subject);
}
