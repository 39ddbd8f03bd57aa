import type { Queryable } from '@ledgerhook/platform';
import type { Source } from '../access/source.js';
import { OF_CUSTOMERS, SOURCE_COLUMNS } from '../access/sources.store.js';
import { POLICY_VERSION, type PolicyVersion } from '../policy/policies.js';

export interface StoredAccess {
  policyVersion: PolicyVersion;
  versions: Record<string, number> | null;
  sources: Source[] | null;
}

/** One statement, so that the versions, the sources and the policy come from the same snapshot. */
export async function loadAccess(
  database: Queryable,
  customers: readonly string[],
): Promise<StoredAccess> {
  const [row] = await database.query<StoredAccess>(
    `SELECT ${POLICY_VERSION} AS "policyVersion",
       (SELECT json_object_agg(customer, version) FROM ledgerhook.customer_access WHERE customer = ANY($1)) AS versions,
       (SELECT json_agg(source) FROM (
          SELECT ${SOURCE_COLUMNS} FROM ledgerhook.access_sources WHERE ${OF_CUSTOMERS}
        ) source) AS sources`,
    [customers],
  );
  return row!;
}

export interface Stamps {
  policyVersion: PolicyVersion;
  latest: number;
  /** The customers with a stamp above the one asked about, up to the limit. */
  changed: { customer: string; stamp: number }[];
}

export async function pollStamps(
  database: Queryable,
  after: number,
  limit: number,
): Promise<Stamps> {
  const [row] = await database.query<Stamps>(
    `SELECT ${POLICY_VERSION} AS "policyVersion",
       (SELECT coalesce(max(stamp), 0) FROM ledgerhook.customer_access) AS latest,
       (SELECT coalesce(json_agg(change ORDER BY stamp), '[]') FROM (
          SELECT customer, stamp FROM ledgerhook.customer_access WHERE stamp > $1 ORDER BY stamp LIMIT $2
        ) change) AS changed`,
    [after, limit],
  );
  return row!;
}
