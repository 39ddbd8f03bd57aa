import type { Database, Queryable, Transaction } from '@ledgerhook/platform';
import { Column, Entity, In, IsNull, PrimaryColumn, type EntityManager } from 'typeorm';
import type { Cursor, Scope } from './plan.js';
import type { Progress } from './progress.js';

export const RUN_STATES = ['running', 'completed', 'partial', 'failed'] as const;

@Entity('reconciliations')
export class Reconciliation {
  @PrimaryColumn('bigint') id!: number;
  @Column('text') scope!: Scope;
  @Column('boolean', { name: 'dry_run' }) dryRun!: boolean;
  @Column('text', { nullable: true }) customer!: string | null;
  @Column('text') state!: (typeof RUN_STATES)[number];
  /** Null until its turn comes. */
  @Column('json', { nullable: true }) progress!: Progress | null;
  @Column('timestamptz', { name: 'requested_at' }) requestedAt!: Date;
  @Column('timestamptz', { name: 'finished_at', nullable: true }) finishedAt!: Date | null;
}

export type RunRequest = Pick<Reconciliation, 'scope' | 'dryRun' | 'customer'>;
export type ClaimedRun = RunRequest & Pick<Reconciliation, 'id' | 'progress'> & { lease: string };

/** Another worker has taken the run over. */
export class LeaseLost extends Error {}

/** The same request, while one is still waiting or (for an import) under way, joins that one. */
export async function insertRun(
  tx: Transaction,
  { scope, dryRun, customer }: RunRequest,
  now: Date,
): Promise<number> {
  const [run] = await tx.query<{ id: number }>(
    `WITH same AS (
       SELECT id FROM ledgerhook.reconciliations WHERE state = 'running' AND (progress IS NULL OR scope = 'import')
         AND scope = $1 AND dry_run = $2 AND customer IS NOT DISTINCT FROM $3 LIMIT 1
     ), added AS (
       INSERT INTO ledgerhook.reconciliations (scope, dry_run, customer, state, requested_at, not_before)
       SELECT $1, $2, $3, 'running', $4, 'epoch' WHERE NOT EXISTS (SELECT FROM same) RETURNING id
     )
     SELECT id FROM same UNION ALL SELECT id FROM added`,
    [scope, dryRun, customer, now],
  );
  return run!.id;
}

/**
 * Runs take turns over all processes. Those of one customer have a line of their own and go first,
 * since somebody is waiting for them and a full run can take hours.
 */
export async function claimRun(
  database: Database,
  lease: string,
  now: Date,
  until: Date,
): Promise<ClaimedRun | undefined> {
  const [run] = await database.query<ClaimedRun>(
    `UPDATE ledgerhook.reconciliations SET lease = $1, not_before = $3
     WHERE id = (
       SELECT id FROM (
         SELECT DISTINCT ON (customer IS NULL) id, customer, not_before FROM ledgerhook.reconciliations
         WHERE state = 'running' ORDER BY customer IS NULL, id
       ) front WHERE not_before <= $2 ORDER BY customer IS NULL LIMIT 1
     ) AND state = 'running' AND not_before <= $2
     RETURNING id, scope, dry_run AS "dryRun", customer, progress, lease`,
    [lease, now, until],
  );
  return run;
}

export async function extendLease(
  database: Database,
  { id, lease }: ClaimedRun,
  until: Date,
): Promise<void> {
  await database.query(
    'UPDATE ledgerhook.reconciliations SET not_before = $3 WHERE id = $1 AND lease = $2',
    [id, lease, until],
  );
}

/** Ends the lease. It commits with the page's effects, or undoes them if the lease was lost. */
export async function saveRun(
  tx: Transaction,
  { id, lease, scope }: ClaimedRun,
  progress: Progress,
  next: { notBefore: Date } | { state: Reconciliation['state']; at: Date },
): Promise<void> {
  const ends = 'state' in next;
  const saved = await tx.query(
    `UPDATE ledgerhook.reconciliations SET progress = $3, scope = $4, state = $5, finished_at = $6, not_before = $7, lease = NULL
     WHERE id = $1 AND lease = $2 RETURNING id`,
    [
      id,
      lease,
      JSON.stringify(progress),
      scope,
      ends ? next.state : 'running',
      ends ? next.at : null,
      ends ? next.at : next.notBefore,
    ],
  );
  if (saved.length === 0) throw new LeaseLost();
}

async function lastEnded(
  manager: EntityManager,
  scopes: Scope[],
  states: Reconciliation['state'][],
): Promise<Date | null> {
  const where = { state: In(states), scope: In(scopes), dryRun: false, customer: IsNull() };
  const run = await manager.findOne(Reconciliation, {
    select: { id: true, finishedAt: true },
    where,
    order: { id: 'DESC' },
  });
  return run?.finishedAt ?? null;
}

export function lastReconciledAt(manager: EntityManager): Promise<Date | null> {
  return lastEnded(manager, ['recent', 'full', 'import'], ['completed']);
}

/** A partial one counts, or a permission that is missing would make every night's run a full one. */
export function lastFullAt(manager: EntityManager): Promise<Date | null> {
  return lastEnded(manager, ['full', 'import'], ['completed', 'partial']);
}

export async function loadCursors(
  database: Queryable,
  account: string,
): Promise<Map<string, Cursor>> {
  const rows = await database.query<Cursor & { name: string }>(
    'SELECT name, through, after FROM ledgerhook.reconciliation_cursors WHERE account = $1',
    [account],
  );
  return new Map(rows.map((row) => [row.name, row]));
}

export async function saveCursor(
  tx: Transaction,
  account: string,
  name: string,
  { through, after }: Cursor,
): Promise<void> {
  await tx.query(
    `INSERT INTO ledgerhook.reconciliation_cursors (account, name, through, after) VALUES ($1, $2, $3, $4)
     ON CONFLICT (account, name) DO UPDATE SET through = excluded.through, after = excluded.after`,
    [account, name, through, after],
  );
}

export async function installedAt(database: Queryable): Promise<Date> {
  const [row] = await database.query<{ at: Date }>(
    'SELECT installed_at AS at FROM ledgerhook.installation',
  );
  return row!.at;
}

/** True for the one caller that gets this night. */
export async function takeNight(tx: Transaction, dueAt: Date): Promise<boolean> {
  const taken = await tx.query(
    'UPDATE ledgerhook.installation SET scheduled_through = $1 WHERE scheduled_through < $1 RETURNING 1',
    [dueAt],
  );
  return taken.length > 0;
}
