import type { Transaction } from '@ledgerhook/platform';
import { Column, Entity, PrimaryColumn } from 'typeorm';

export const CUSTOMERS_AT_ONCE = 2000;

@Entity('listing_progress')
class ListingProgress {
  @PrimaryColumn('boolean') onlyRow!: boolean;
  /** Customers whose access has a higher stamp have yet to be copied. */
  @Column('bigint') stamp!: number;
}

/** Copies one batch of the customers whose access has changed, and counts them. */
export async function copyChanged(tx: Transaction, now: number): Promise<number> {
  const [progress] = await tx
    .repository(ListingProgress)
    .find({ lock: { mode: 'pessimistic_write' } });
  // Stamps rise in the order of commits, so no change can appear below the last one that was copied.
  const changed = await tx.query<{ customer: string; stamp: number }>(
    'SELECT customer, stamp FROM ledgerhook.customer_access WHERE stamp > $1 ORDER BY stamp LIMIT $2',
    [progress!.stamp, CUSTOMERS_AT_ONCE],
  );
  if (changed.length === 0) return 0;
  // States after the next change are left out. That change gives the customer a new stamp.
  await tx.query(
    `WITH outdated AS (DELETE FROM ledgerhook.listed_states WHERE customer = ANY($1)),
       progress AS (UPDATE ledgerhook.listing_progress SET stamp = $2)
     INSERT INTO ledgerhook.listed_states (customer, plan, reason, starts_at, during)
     SELECT customer, plan, reason, starts_at, during
     FROM ledgerhook.customer_access, ledgerhook.states_of(customer)
     WHERE customer = ANY($1)
       AND during && int8range($3, CASE WHEN next_change_at > $3 THEN next_change_at END)`,
    [changed.map(({ customer }) => customer), changed.at(-1)!.stamp, now],
  );
  return changed.length;
}
