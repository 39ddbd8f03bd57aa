import {
  WorkTable,
  type Claim,
  type Clock,
  type Queryable,
  type Release,
  type Transaction,
} from '@ledgerhook/platform';
import {
  Column,
  Entity,
  In,
  IsNull,
  LessThan,
  MoreThan,
  PrimaryColumn,
  PrimaryGeneratedColumn,
} from 'typeorm';
import type { Cursor, Scope } from './plan.js';
import type { Progress } from './progress.js';

@Entity('reconciliations')
export class Reconciliation {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' }) id!: number;
  @Column('text') scope!: Scope;
  @Column('boolean') dryRun!: boolean;
  @Column('text', { nullable: true }) customer!: string | null;
  @Column('text') state!: 'running' | 'completed' | 'partial' | 'failed' | 'canceled';
  /** Null until its turn comes. */
  @Column('json', { nullable: true }) progress!: Progress | null;
  @Column('timestamptz') requestedAt!: Date;
  @Column('timestamptz', { nullable: true }) finishedAt!: Date | null;
}

/** How far one of an account's lists has been read. */
@Entity('reconciliation_cursors')
class StoredCursor {
  @PrimaryColumn('text') account!: string;
  @PrimaryColumn('text') name!: string;
  @Column('bigint') through!: number;
  @Column('text', { nullable: true }) after!: string | null;
}

@Entity('reconciliation_schedule')
class Schedule {
  @PrimaryColumn('boolean') onlyRow!: boolean;
  /** The latest night for which a run was started. */
  @Column('timestamptz') scheduledThrough!: Date;
}

export type RunRequest = Pick<Reconciliation, 'scope' | 'dryRun' | 'customer'>;
export type ClaimedRun = RunRequest &
  Pick<Reconciliation, 'progress' | 'requestedAt'> &
  Claim<number>;

export const RUN_LEASE_MS = 15_000;

// A run is claimed for one page at a time. `failures` counts the outages that this page has met.
export const RUNS = new WorkTable<number>({
  table: 'ledgerhook.reconciliations',
  id: { column: 'id', type: 'bigint' },
  dueAt: 'not_before',
  failures: 'failures',
  leaseMs: RUN_LEASE_MS,
  retry: { firstMs: 500, mostMs: 25_000 },
});

/** Another worker has taken the run over. */
export class LeaseLost extends Error {}

/** Joins an identical run that is still waiting, or an import that is under way. Needs the apply lock. */
export async function insertRun(
  tx: Transaction,
  { scope, dryRun, customer }: RunRequest,
  now: Date,
): Promise<number> {
  const runs = tx.repository(Reconciliation);
  const same = await runs.findBy({
    state: 'running',
    scope,
    dryRun,
    customer: customer ?? IsNull(),
  });
  const joined = same.find(({ progress }) => progress === null || scope === 'import');
  if (joined) return joined.id;
  const { identifiers } = await runs.insert({
    scope,
    dryRun,
    customer,
    state: 'running',
    requestedAt: now,
  });
  return Number(identifiers[0]!.id);
}

/**
 * Over all processes, one run of the whole account and one of a single customer may be under way. The
 * customer's goes first, because somebody is waiting for it and a full run can take hours.
 */
export function dueRunSql(clock: Clock): string {
  const where = `id IN (SELECT min(id) FROM ledgerhook.reconciliations WHERE state = 'running' GROUP BY customer IS NULL)`;
  return RUNS.due(clock, 1, { where, order: 'customer IS NULL' });
}

export async function claimRun(
  database: Queryable,
  clock: Clock,
  id: number,
): Promise<ClaimedRun | undefined> {
  const [run] = await RUNS.claim<ClaimedRun>(
    database,
    clock,
    [id],
    'scope, dry_run AS "dryRun", customer, progress, requested_at AS "requestedAt"',
  );
  return run;
}

/** Releases the run with its changes. If the lease was lost it throws, which undoes the page's effects too. */
export async function saveRun(
  tx: Transaction,
  clock: Clock,
  release: Release<number>,
  changes: Partial<Reconciliation>,
): Promise<void> {
  if ((await RUNS.release(tx, clock, [release])).length === 0) throw new LeaseLost();
  await tx.repository(Reconciliation).update({ id: release.id }, changes);
}

/** Ends a run where it stands. A worker that has one of its pages in hand loses its lease. */
export async function cancelRun(tx: Transaction, id: number, now: Date): Promise<boolean> {
  const rows = await tx.query(
    `UPDATE ledgerhook.reconciliations SET state = 'canceled', finished_at = $2, not_before = NULL, lease = NULL
     WHERE id = $1 AND state = 'running' RETURNING id`,
    [id, now],
  );
  return rows.length > 0;
}

async function lastEnded(
  database: Queryable,
  scopes: Scope[],
  states: Reconciliation['state'][],
): Promise<Date | null> {
  const where = { state: In(states), scope: In(scopes), dryRun: false, customer: IsNull() };
  const run = await database.repository(Reconciliation).findOne({
    select: { id: true, finishedAt: true },
    where,
    order: { id: 'DESC' },
  });
  return run?.finishedAt ?? null;
}

export function lastReconciledAt(database: Queryable): Promise<Date | null> {
  return lastEnded(database, ['recent', 'full', 'import'], ['completed']);
}

/** A partial run counts too. Otherwise one missing permission would make every night's run a full one. */
export function lastFullAt(database: Queryable): Promise<Date | null> {
  return lastEnded(database, ['full', 'import'], ['completed', 'partial']);
}

export async function loadCursors(
  database: Queryable,
  account: string,
): Promise<Map<string, Cursor>> {
  const cursors = await database.repository(StoredCursor).findBy({ account });
  return new Map(cursors.map((cursor) => [cursor.name, cursor]));
}

export async function saveCursor(
  tx: Transaction,
  account: string,
  name: string,
  cursor: Cursor,
): Promise<void> {
  await tx.repository(StoredCursor).upsert({ account, name, ...cursor }, ['account', 'name']);
}

/** SQL for a job's `due`. It gives a row if no run has been started for this night. */
export function dueNightSql(night: Date): string {
  return `SELECT extract(epoch FROM scheduled_through) FROM ledgerhook.reconciliation_schedule
    WHERE scheduled_through < '${night.toISOString()}'`;
}

/** Returns true to the one caller that gets this night. */
export async function takeNight(tx: Transaction, night: Date): Promise<boolean> {
  const { affected } = await tx
    .repository(Schedule)
    .update({ scheduledThrough: LessThan(night) }, { scheduledThrough: night });
  return affected === 1;
}

/** After a clock was ahead: a night or a run that lies in the future would hold off the real ones. */
export async function repairReconciliationTimes(tx: Transaction, now: Date): Promise<void> {
  const later = MoreThan(now);
  await tx.repository(Schedule).update({ scheduledThrough: later }, { scheduledThrough: now });
  await tx.repository(StoredCursor).delete({ through: MoreThan(Math.ceil(now.getTime() / 1000)) });
  await tx.repository(Reconciliation).update({ requestedAt: later }, { requestedAt: now });
  await tx.repository(Reconciliation).update({ finishedAt: later }, { finishedAt: now });
}
