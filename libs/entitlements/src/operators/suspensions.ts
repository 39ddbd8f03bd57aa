import type { Queryable, Transaction } from '@ledgerhook/platform';
import { Column, Entity, PrimaryColumn } from 'typeorm';

/** While it lasts, the customer has only the default plan. Times are Unix seconds. */
@Entity('suspensions')
export class CustomerSuspension {
  @PrimaryColumn('text') id!: string;
  @Column('text') customer!: string;
  @Column('bigint') startsAt!: number;
  @Column('bigint', { nullable: true }) endsAt!: number | null;
}

/** Plain SQL and plain objects, because every batch of events loads them and copies them to JSON. */
export function loadSuspensions(
  database: Queryable,
  customers: readonly string[],
): Promise<CustomerSuspension[]> {
  return database.query(
    `SELECT id, customer, starts_at AS "startsAt", ends_at AS "endsAt"
     FROM ledgerhook.suspensions WHERE customer = ANY($1) ORDER BY starts_at, id`,
    [customers],
  );
}

export function loadSuspension(tx: Transaction, id: string): Promise<CustomerSuspension | null> {
  return tx.repository(CustomerSuspension).findOneBy({ id });
}

/** Needs the apply lock. A suspension that was lifted earlier keeps its end. */
export async function endSuspension(
  tx: Transaction,
  id: string,
  at: number,
): Promise<CustomerSuspension | null> {
  const suspension = await loadSuspension(tx, id);
  if (suspension?.endsAt === null)
    await tx
      .repository(CustomerSuspension)
      .update({ id }, { endsAt: Math.max(suspension.startsAt, at) });
  return suspension;
}
