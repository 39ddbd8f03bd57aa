import type { RoutedDestination } from '@ledgerhook/outbox';
import type { Queryable, Transaction } from '@ledgerhook/platform';
import { Column, Entity, IsNull, PrimaryColumn, PrimaryGeneratedColumn } from 'typeorm';
import type { PolicyDocument } from '../policy/policy-schema.js';
import type { PolicyFile } from './policy-fingerprint.js';
import type { PolicyChangeCause } from './succession.js';

/** Every policy that a process or an operator has brought. */
@Entity('known_policies')
class KnownPolicy implements PolicyFile {
  @PrimaryColumn('text') fingerprint!: string;
  @Column('json') document!: PolicyDocument;
  @Column('json') destinations!: RoutedDestination[];
  /** Orders the introductions, which their times would not do after a jump of the clock. */
  @Column('int') rank!: number;
  @Column('timestamptz') introducedAt!: Date;
}

/** One row for each time that a policy was put in force. The last names the one in force now. */
@Entity('policy_changes')
export class PolicyChange {
  @PrimaryGeneratedColumn('identity', { type: 'int' }) id!: number;
  @Column('timestamptz') at!: Date;
  /** Null for a change that release 0.1.0 made. */
  @Column('text', { nullable: true }) fingerprint!: string | null;
  /** It stays the same where only the destinations changed. */
  @Column('int') generation!: number;
  @Column('text') cause!: PolicyChangeCause;
  /** Who applied it. Null where a process did. */
  @Column('text', { nullable: true }) operator!: string | null;
}

export const FINGERPRINT_IN_FORCE = `(SELECT fingerprint FROM ledgerhook.policy_changes ORDER BY id DESC LIMIT 1)`;

/** SQL for the `Ranked` policy of a fingerprint. */
export function rankedSql(fingerprint: string): string {
  return `(SELECT json_build_object('fingerprint', known.fingerprint, 'rank', rank)
    FROM ledgerhook.known_policies known WHERE known.fingerprint = ${fingerprint})`;
}

export function findKnownPolicy(
  database: Queryable,
  fingerprint: string,
): Promise<KnownPolicy | null> {
  return database.repository(KnownPolicy).findOneBy({ fingerprint });
}

/** Makes it the latest policy, whether or not it was known. Needs the apply lock. */
export async function introducePolicy(tx: Transaction, file: PolicyFile, now: Date): Promise<void> {
  const rank = ((await tx.repository(KnownPolicy).maximum('rank')) ?? 0) + 1;
  await tx.repository(KnownPolicy).save({ ...file, rank, introducedAt: now });
}

/** Newest first. */
export function loadPolicyChanges(database: Queryable, take: number): Promise<PolicyChange[]> {
  return database.repository(PolicyChange).find({ order: { id: 'DESC' }, take });
}

export async function insertPolicyChange(
  tx: Transaction,
  change: Omit<PolicyChange, 'id'>,
): Promise<void> {
  await tx.repository(PolicyChange).insert({ ...change });
}

/** Names the change that release 0.1.0 made to this generation. Says whether there was one. */
export async function nameEarlierChange(
  tx: Transaction,
  generation: number,
  fingerprint: string,
): Promise<boolean> {
  const { affected } = await tx
    .repository(PolicyChange)
    .update({ generation, fingerprint: IsNull() }, { fingerprint });
  return affected === 1;
}
