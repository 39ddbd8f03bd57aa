import type { Queryable, Transaction } from '@ledgerhook/platform';
import type { Role } from '@ledgerhook/settings';
import { Any, Column, Entity, PrimaryColumn } from 'typeorm';
import { FINGERPRINT_IN_FORCE, rankedSql } from './known-policies.store.js';
import type { Deployment } from './succession.js';

@Entity('processes')
class ListedProcess {
  @PrimaryColumn('uuid') id!: string;
  @Column('text') role!: Role;
  /** The policy that it holds: that of its file, or one that was applied while it ran. */
  @Column('text', { nullable: true }) fingerprint!: string | null;
}

export type RunningProcess = Omit<ListedProcess, 'id'>;

/** One statement, since every process runs it every few seconds. A listed process keeps its policy. */
export async function recordHeartbeat(
  database: Queryable,
  { id, role, fingerprint }: ListedProcess,
  now: number,
): Promise<Deployment> {
  const [deployment] = await database.query<Deployment>(
    `WITH own AS (
       INSERT INTO ledgerhook.processes AS listed (id, role, fingerprint, clock) VALUES ($1, $2, $3, $4)
       ON CONFLICT (id) DO UPDATE SET beats = listed.beats + 1, clock = excluded.clock RETURNING fingerprint
     )
     SELECT ${rankedSql('own.fingerprint')} AS held, ${rankedSql(FINGERPRINT_IN_FORCE)} AS "inForce",
       (SELECT coalesce(json_agg(other), '[]') FROM (
          SELECT id, beats, fingerprint FROM ledgerhook.processes WHERE id <> $1
        ) other) AS others
     FROM own`,
    [id, role, fingerprint, now],
  );
  return deployment!;
}

export async function removeProcesses(database: Queryable, ids: readonly string[]): Promise<void> {
  if (ids.length > 0) await database.repository(ListedProcess).delete({ id: Any(ids) });
}

/** From now on, every process that is running holds this policy. */
export async function handToProcesses(tx: Transaction, fingerprint: string): Promise<void> {
  await tx.repository(ListedProcess).updateAll({ fingerprint });
}

export async function loadProcesses(database: Queryable): Promise<RunningProcess[]> {
  const listed = await database
    .repository(ListedProcess)
    .find({ order: { fingerprint: 'ASC', role: 'ASC' } });
  return listed.map(({ role, fingerprint }) => ({ role, fingerprint }));
}

/** SQL for whether any running process last read a time after this second. */
export function anyClockAfterSql(second: number): string {
  return `EXISTS (SELECT FROM ledgerhook.processes WHERE clock > ${second})`;
}
