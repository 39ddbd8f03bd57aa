import type { Queryable } from '@ledgerhook/platform';
import type { Reason } from '@ledgerhook/client';
import { ACCESS_REASONS } from '@ledgerhook/entitlements';

export interface ListFilter {
  now: number;
  plan: string | null;
  /** `plan` is the default plan, which the rows without a plan stand for. */
  isDefaultPlan: boolean;
  reason: string | null;
  /** Bounds on when the reason began. */
  from: number | null;
  to: number | null;
  /** Ids that start with `prefix`, and the ones in `ids`. */
  search: { prefix: string; ids: string[] } | null;
}

export interface StateRow {
  customer: string;
  plan: string | null;
  quantity: number;
  reason: Reason;
  isHeld: boolean;
  startsAt: number | null;
  endsAt: number | null;
  source: string | null;
}

const OF_CUSTOMER = `customer > $2 AND ($3::text IS NULL
  OR customer >= $3 AND customer < $3 || chr(1114111) OR customer = ANY($4))`;

// A plan alone finds those who hold it now. With a reason such as `canceled`, it finds those who held it.
const OF_STATE = `during @> $1::bigint
  AND ($5::text IS NULL OR plan = $5 OR $6 AND plan IS NULL)
  AND ($7::text[] IS NULL OR reason = ANY($7))
  AND ($8::bigint IS NULL OR starts_at >= $8) AND ($9::bigint IS NULL OR starts_at < $9)`;

// The copy in `listed_states` answers for all but the customers that have changed since it was made,
// by an event or by the passing of time. The upper bound on `stamp` makes PostgreSQL use its index.
const FIND = `
  WITH changed AS MATERIALIZED (
    SELECT customer FROM ledgerhook.customer_access
    WHERE stamp > (SELECT stamp FROM ledgerhook.listing_progress)
      AND stamp <= (SELECT max(stamp) FROM ledgerhook.customer_access)
    UNION SELECT customer FROM ledgerhook.customer_access WHERE next_change_at <= $1
  )
  SELECT customer FROM (
    (SELECT DISTINCT customer FROM ledgerhook.listed_states
     WHERE ${OF_CUSTOMER} AND ${OF_STATE} AND customer NOT IN (SELECT customer FROM changed)
     ORDER BY customer LIMIT $10)
    UNION ALL
    (SELECT customer FROM (SELECT customer FROM changed WHERE ${OF_CUSTOMER} ORDER BY customer OFFSET 0) sorted
     WHERE EXISTS (SELECT FROM ledgerhook.states_of(customer) WHERE ${OF_STATE})
     ORDER BY customer LIMIT $10)
  ) found ORDER BY customer LIMIT $10`;

/** In order of id. */
export async function findCustomers(
  database: Queryable,
  { now, plan, isDefaultPlan, reason, from, to, search }: ListFilter,
  after: string,
  limit: number,
): Promise<string[]> {
  const reasons = reason === null ? (plan === null ? null : [...ACCESS_REASONS]) : [reason];
  const rows = await database.query<{ customer: string }>(FIND, [
    now,
    after,
    search?.prefix,
    search?.ids,
    plan,
    isDefaultPlan,
    reasons,
    from,
    to,
    limit,
  ]);
  return rows.map(({ customer }) => customer);
}

export function loadStates(database: Queryable, ids: string[], now: number): Promise<StateRow[]> {
  return database.query(
    `SELECT customer, plan, quantity, reason, is_held AS "isHeld", starts_at AS "startsAt",
       ends_at AS "endsAt", source
     FROM unnest($1::text[]) AS customer, ledgerhook.states_of(customer)
     WHERE during @> $2::bigint ORDER BY plan, source`,
    [ids, now],
  );
}

export function loadPayers(
  database: Queryable,
  ids: string[],
): Promise<{ customer: string; payer: string }[]> {
  return database.query(
    `SELECT DISTINCT coalesce(owner, payer) AS customer, payer FROM ledgerhook.access_sources
     WHERE (owner = ANY($1) OR payer = ANY($1)) AND starts_with(payer, 'cus_') ORDER BY payer`,
    [ids],
  );
}
