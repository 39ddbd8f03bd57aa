import { REPAIR_KINDS, type NewDifference } from '@ledgerhook/billing';
import { DAY_SECONDS, type Queryable, type Transaction } from '@ledgerhook/platform';
import type { ObjectType } from '@ledgerhook/stripe';

// What a run asks of billing's tables. It only reads them.

const UNSETTLED_SECONDS = 90 * DAY_SECONDS;
const LIVE = `type = 'subscription' AND status NOT IN ('canceled', 'incomplete_expired')`;
export const DISPUTE_IS_OPEN = `type = 'dispute' AND status NOT IN ('won', 'lost', 'warning_closed', 'prevented')`;

export async function countLiveSubscriptions(
  database: Queryable,
  account: string,
): Promise<number> {
  const [row] = await database.query<{ count: number }>(
    `SELECT count(*) FROM ledgerhook.stripe_objects WHERE account = $1 AND ${LIVE}`,
    [account],
  );
  return row!.count;
}

export interface UnseenQuery {
  account: string;
  subscriptions: boolean;
  customers: boolean;
  payers: string[] | null;
  startedAtMs: number;
  after: string | null;
  limit: number;
}

/** Live or unsettled objects, in order of id, of which nothing has been heard since the run began. */
export function loadUnseen(
  database: Queryable,
  query: UnseenQuery,
): Promise<{ id: string; type: ObjectType }[]> {
  const { account, subscriptions, customers, payers, startedAtMs, after, limit } = query;
  return database.query(
    `SELECT id, type FROM ledgerhook.stripe_objects
     WHERE id > $1 AND account = $2 AND coalesce(read_at, 0) < $3 AND ($4::text[] IS NULL OR customer_id = ANY($4))
       AND (($5 AND ${LIVE}) OR ($8 AND type = 'customer' AND status = 'active') OR (${DISPUTE_IS_OPEN}) OR ((
         (type = 'invoice' AND status = 'open')
         OR (type IN ('charge', 'refund', 'payout') AND status IN ('pending', 'in_transit', 'requires_action'))
         OR (type = 'payment_intent' AND status = 'processing')
         OR (type = 'checkout.session' AND status = 'complete' AND failed_at IS NULL AND facts ->> 'paymentStatus' = 'unpaid'))
         AND coalesce(facts ->> 'created', links ->> 'created')::bigint > $6))
     ORDER BY id LIMIT $7`,
    [
      after ?? '',
      account,
      startedAtMs,
      payers,
      subscriptions,
      Math.floor(startedAtMs / 1000) - UNSETTLED_SECONDS,
      limit,
      customers,
    ],
  );
}

/** Those of these objects whose stored facts are not the same as the given ones. */
export async function differing(
  database: Queryable,
  objects: readonly { id: string; facts: object }[],
): Promise<string[]> {
  const rows = await database.query<{ id: string; facts: string }>(
    'SELECT id, facts::text FROM ledgerhook.stripe_objects WHERE id = ANY($1)',
    [objects.map(({ id }) => id)],
  );
  const stored = new Map(rows.map(({ id, facts }) => [id, facts]));
  return objects
    .filter(({ id, facts }) => stored.get(id) !== JSON.stringify(facts))
    .map(({ id }) => id);
}

export function repairsOf(tx: Transaction, reconciliationId: number): Promise<NewDifference[]> {
  return tx.query(
    `SELECT kind, object_id AS "objectId", detail, provider, reconciliation_id AS "reconciliationId"
     FROM ledgerhook.differences WHERE reconciliation_id = $1 AND state = 'repaired'`,
    [reconciliationId],
  );
}

export function openDifferencesOf(
  tx: Transaction,
  kinds: readonly string[],
  objectIds: readonly string[] | null,
): Promise<{ objectId: string; kind: string }[]> {
  return tx.query(
    `SELECT object_id AS "objectId", kind FROM ledgerhook.differences
     WHERE state = 'open' AND kind = ANY($1) AND ($2::text[] IS NULL OR object_id = ANY($2))`,
    [kinds, objectIds],
  );
}

/** What a dry run left open about an object that has changed since, by whatever evidence. */
export function overtakenDifferences(
  tx: Transaction,
): Promise<{ objectId: string; kind: string }[]> {
  return tx.query(
    `SELECT object_id AS "objectId", kind FROM ledgerhook.differences
     JOIN ledgerhook.stripe_objects object ON object.id = object_id
     WHERE state = 'open' AND kind = ANY($1) AND object.facts::text IS DISTINCT FROM local::text`,
    [REPAIR_KINDS],
  );
}

export async function countDifferences(
  database: Queryable,
  reconciliationIds: readonly number[],
): Promise<Map<number, { open: number; repaired: number }>> {
  const rows = await database.query<{ id: number; open: number; repaired: number }>(
    `SELECT reconciliation_id AS id, count(*) FILTER (WHERE state = 'open') AS open,
       count(*) FILTER (WHERE state = 'repaired') AS repaired
     FROM ledgerhook.differences WHERE reconciliation_id = ANY($1) GROUP BY 1`,
    [reconciliationIds],
  );
  return new Map(rows.map(({ id, ...counts }) => [id, counts]));
}
