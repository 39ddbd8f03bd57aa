import type { Queryable, Transaction } from '@ledgerhook/platform';
import { Any, Column, Entity, PrimaryColumn } from 'typeorm';

/** An operator's statement that a Stripe customer or purchase belongs to an application's own id. */
@Entity('links')
class Link {
  @PrimaryColumn('text') stripeId!: string;
  @Column('text') customer!: string;
}

export interface LinkChange {
  stripeId: string;
  /** Null removes the link. */
  customer: string | null;
}

/** Maps each linked Stripe id to its customer. Plain SQL, because every batch of events calls it. */
export async function loadLinks(
  database: Queryable,
  stripeIds: readonly string[],
): Promise<Map<string, string>> {
  const links = await database.query<Link>(
    'SELECT stripe_id AS "stripeId", customer FROM ledgerhook.links WHERE stripe_id = ANY($1)',
    [stripeIds],
  );
  return new Map(links.map(({ stripeId, customer }) => [stripeId, customer]));
}

export async function stripeIdsLinkedTo(
  database: Queryable,
  customers: string[],
): Promise<string[]> {
  const links = await database.repository(Link).findBy({ customer: Any(customers) });
  return links.map(({ stripeId }) => stripeId);
}

/** The caller must recompute the access of the payers behind these ids, in the same transaction. */
export async function saveLinks(tx: Transaction, changes: readonly LinkChange[]): Promise<void> {
  const removed = changes.filter(({ customer }) => customer === null);
  await tx.repository(Link).delete({ stripeId: Any(removed.map(({ stripeId }) => stripeId)) });
  const added = changes.filter((change): change is Link => change.customer !== null);
  if (added.length > 0) await tx.repository(Link).upsert(added, ['stripeId']);
}
