import { POLICY_VERSION, type PolicyVersion } from '@ledgerhook/entitlements';
import { distinct, type Queryable, type Transaction } from '@ledgerhook/platform';
import type { Mentions } from '@ledgerhook/stripe';
import { Any, Column, Entity, PrimaryColumn } from 'typeorm';

/** An erased customer, by either kind of id, or one of its objects. */
@Entity('erased_ids')
class ErasedId {
  @PrimaryColumn('text') id!: string;
  @Column('boolean') isCustomer!: boolean;
  /** The personal data that was stored before the id was marked has been removed. */
  @Column('boolean') isSwept!: boolean;
}

export const UNSWEPT_IDS = 'SELECT id FROM ledgerhook.erased_ids WHERE NOT is_swept';

/** In one query, so that a batch pays nothing for erasure until someone has been erased. */
export async function loadBatchContext(
  tx: Transaction,
): Promise<{ policyVersion: PolicyVersion; hasErasures: boolean }> {
  const [row] = await tx.query<{ policyVersion: PolicyVersion; hasErasures: boolean }>(
    `SELECT ${POLICY_VERSION} AS "policyVersion", EXISTS (SELECT FROM ledgerhook.erased_ids) AS "hasErasures"`,
  );
  return row!;
}

export function idsIn({ customers, objects, owners }: Mentions): string[] {
  return [...customers, ...objects, ...owners];
}

/** The things that mention an erased id, and so belong to an erased customer. */
export async function erasedAmong<T extends Mentions>(
  tx: Transaction,
  things: readonly T[],
): Promise<T[]> {
  if (things.length === 0) return [];
  const rows = await tx.repository(ErasedId).findBy({ id: Any(distinct(things.flatMap(idsIn))) });
  const erased = new Set(rows.map(({ id }) => id));
  return things.filter((thing) => idsIn(thing).some((id) => erased.has(id)));
}

/**
 * Marks these ids as erased. It needs the apply lock, so that the erasure's sweep finds whatever was
 * stored before, and whatever comes later is stripped as it is applied. An application's id is never
 * marked here, because other people may pay for the same owner.
 */
export async function markErased(
  tx: Transaction,
  things: readonly Omit<Mentions, 'owners'>[],
): Promise<void> {
  if (things.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.erased_ids (id, is_customer)
     SELECT unnest($1::text[]), true UNION ALL SELECT unnest($2::text[]), false
     ON CONFLICT (id) DO NOTHING`,
    [
      distinct(things.flatMap(({ customers }) => customers)),
      distinct(things.flatMap(({ objects }) => objects)),
    ],
  );
}

/** Needs the apply lock. A second request sweeps again, for the notes that were written since. */
export async function requestErasure(tx: Transaction, id: string): Promise<void> {
  await tx.repository(ErasedId).upsert({ id, isCustomer: true, isSwept: false }, ['id']);
}

export function loadUnswept(database: Queryable, take: number): Promise<ErasedId[]> {
  return database.repository(ErasedId).find({ where: { isSwept: false }, take });
}

export async function markSwept(tx: Transaction, ids: string[]): Promise<void> {
  await tx.repository(ErasedId).update({ id: Any(ids) }, { isSwept: true });
}
