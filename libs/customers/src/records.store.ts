import type { Queryable, Transaction } from '@ledgerhook/platform';
import { Any, ArrayContains, Column, Entity, IsNull, Not, PrimaryColumn } from 'typeorm';

type Metadata = Record<string, string>;

/** Someone who pays: a Stripe customer, or a guest under the id of their checkout. */
@Entity('customers')
class CustomerRecord {
  @PrimaryColumn('text') id!: string;
  /** Null until Stripe has shown the customer itself. */
  @Column('json', { nullable: true }) metadata!: Metadata | null;
  /** The application's id that the metadata gives under the policy's `customerKey`. */
  @Column('text', { nullable: true }) namedId!: string | null;
  /** Keyed hashes of the e-mail address and the names. */
  @Column('text', { array: true }) searchHashes!: string[];
  /** The Stripe object that showed them. */
  @Column('text', { nullable: true }) contactFrom!: string | null;
  /** A sighting replaces the hashes unless its rank is lower than this. */
  @Column('bigint') contactRank!: number;
  /** The hashes must be made again, from what `contactFrom` shows. */
  @Column('boolean') isDueForSearch!: boolean;
}

export const DUE_FOR_SEARCH =
  'SELECT id FROM ledgerhook.customers WHERE is_due_for_search ORDER BY id LIMIT 100';

/** The records that have one of these ids, or whose metadata names one. */
export function loadCustomerRecords(
  database: Queryable,
  ids: readonly string[],
): Promise<CustomerRecord[]> {
  return database.repository(CustomerRecord).findBy([{ id: Any(ids) }, { namedId: Any(ids) }]);
}

export async function saveCustomerMetadata(
  tx: Transaction,
  customers: readonly { id: string; metadata: Metadata | undefined }[],
  customerKey: string | null,
): Promise<void> {
  if (customers.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.customers (id, metadata, named_id)
     SELECT id, metadata, metadata ->> $2::text FROM json_to_recordset($1) AS given(id text, metadata json)
     ON CONFLICT (id) DO UPDATE SET metadata = excluded.metadata, named_id = excluded.named_id
     WHERE customers.metadata::text IS DISTINCT FROM excluded.metadata::text`,
    [JSON.stringify(customers), customerKey],
  );
}

/** For a policy with another `customerKey`. */
export async function renameCustomers(tx: Transaction, customerKey: string | null): Promise<void> {
  await tx.query(
    `UPDATE ledgerhook.customers SET named_id = metadata ->> $1::text
     WHERE named_id IS DISTINCT FROM metadata ->> $1::text`,
    [customerKey],
  );
}

export async function saveSearchHashes(
  tx: Transaction,
  sightings: readonly { customer: string; hashes: string[]; objectId: string; rank: number }[],
): Promise<void> {
  if (sightings.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.customers (id, search_hashes, contact_from, contact_rank)
     SELECT * FROM json_to_recordset($1) AS given(customer text, hashes text[], "objectId" text, rank bigint)
     ON CONFLICT (id) DO UPDATE SET search_hashes = excluded.search_hashes,
       contact_from = excluded.contact_from, contact_rank = excluded.contact_rank
     WHERE excluded.contact_rank > customers.contact_rank
       OR (excluded.contact_rank = customers.contact_rank AND excluded.search_hashes <> customers.search_hashes)`,
    [JSON.stringify(sightings)],
  );
}

export async function findBySearchHash(
  database: Queryable,
  hash: string,
  limit: number,
): Promise<string[]> {
  const records = await database
    .repository(CustomerRecord)
    .findBy({ searchHashes: ArrayContains([hash]) });
  // A LIMIT in the query would tempt PostgreSQL to scan the table, instead of the index of hashes.
  return records
    .map(({ id }) => id)
    .sort()
    .slice(0, limit);
}

/** For a new search key, under which the stored hashes find nothing. */
export async function resetSearchHashes(tx: Transaction): Promise<void> {
  await tx
    .repository(CustomerRecord)
    .update(
      { contactFrom: Not(IsNull()) },
      { searchHashes: [], contactRank: 0, isDueForSearch: true },
    );
}

/** Those of the ids that no other worker has taken meanwhile, and that have not been erased. */
export async function takeDueForSearch(
  tx: Transaction,
  ids: readonly string[],
): Promise<CustomerRecord[]> {
  const due = { id: Any(ids), isDueForSearch: true };
  const records = await tx.repository(CustomerRecord).findBy(due);
  await tx.repository(CustomerRecord).update(due, { isDueForSearch: false });
  return records;
}

/** Removes the search hashes, and all metadata but the application's id. Needs the apply lock. */
export async function eraseCustomerRecords(
  tx: Transaction,
  ids: readonly string[],
  customerKey: string | null,
): Promise<void> {
  await tx.query(
    `UPDATE ledgerhook.customers SET search_hashes = '{}', contact_from = NULL, is_due_for_search = false,
       metadata = CASE WHEN named_id IS NULL THEN '{}' ELSE json_build_object($2::text, named_id) END
     WHERE id = ANY($1)`,
    [ids, customerKey],
  );
}
