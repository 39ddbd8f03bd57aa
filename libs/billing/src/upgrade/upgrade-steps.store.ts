import type { Queryable, Transaction } from '@ledgerhook/platform';
import { Any, Column, Entity, PrimaryGeneratedColumn } from 'typeorm';

/** Work that is left after an upgrade. A row is deleted in the transaction that does its work. */
@Entity('upgrade_steps')
export class UpgradeStep {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' }) seq!: number;
  @Column('text') step!: 'read_again' | 'project_again' | 'merge_price_alerts';
  @Column('text', { nullable: true }) objectId!: string | null;
}

/** SQL for a job's `due`. The batch is small, because webhooks wait while it holds the apply lock. */
export const DUE_UPGRADE_STEPS = 'SELECT seq FROM ledgerhook.upgrade_steps ORDER BY seq LIMIT 100';

export function loadUpgradeSteps(
  database: Queryable,
  seqs: readonly number[],
): Promise<UpgradeStep[]> {
  return database.repository(UpgradeStep).findBy({ seq: Any(seqs) });
}

/** Deletes and returns those that no other worker has done meanwhile. Needs the apply lock. */
export async function takeUpgradeSteps(
  tx: Transaction,
  seqs: readonly number[],
): Promise<UpgradeStep[]> {
  const steps = await loadUpgradeSteps(tx, seqs);
  await tx.repository(UpgradeStep).delete({ seq: Any(seqs) });
  return steps;
}

export async function requestProjection(tx: Transaction, objectId: string): Promise<void> {
  await tx.repository(UpgradeStep).insert({ step: 'project_again', objectId });
}
