import type { Queryable, Transaction } from '@ledgerhook/platform';
import type { Suspension } from '../access/spans.js';

export interface Link {
  stripeId: string;
  /** Null takes the link away. */
  customer: string | null;
}

export type CustomerSuspension = Suspension & { customer: string };

const SUSPENSION = 'id, customer, starts_at AS "startsAt", ends_at AS "endsAt"';

export async function loadLinks(
  database: Queryable,
  stripeIds: readonly string[],
): Promise<Map<string, string>> {
  const rows = await database.query<{ stripeId: string; customer: string }>(
    'SELECT stripe_id AS "stripeId", customer FROM ledgerhook.links WHERE stripe_id = ANY($1)',
    [stripeIds],
  );
  return new Map(rows.map(({ stripeId, customer }) => [stripeId, customer]));
}

export async function saveLinks(tx: Transaction, links: readonly Link[]): Promise<void> {
  await tx.query(
    `WITH link AS (SELECT * FROM json_to_recordset($1) AS link("stripeId" text, customer text)),
     removed AS (
       DELETE FROM ledgerhook.links WHERE stripe_id IN (SELECT "stripeId" FROM link WHERE customer IS NULL)
     )
     INSERT INTO ledgerhook.links (stripe_id, customer) SELECT * FROM link WHERE customer IS NOT NULL
     ON CONFLICT (stripe_id) DO UPDATE SET customer = excluded.customer`,
    [JSON.stringify(links)],
  );
}

export function loadSuspensions(
  database: Queryable,
  customers: readonly string[],
): Promise<CustomerSuspension[]> {
  return database.query(
    `SELECT ${SUSPENSION} FROM ledgerhook.suspensions WHERE customer = ANY($1) ORDER BY starts_at, id`,
    [customers],
  );
}

export async function insertSuspension(
  tx: Transaction,
  { id, customer, startsAt }: CustomerSuspension,
): Promise<void> {
  await tx.query(
    'INSERT INTO ledgerhook.suspensions (id, customer, starts_at) VALUES ($1, $2, $3)',
    [id, customer, startsAt],
  );
}

/** One that was lifted before keeps its end. */
export async function endSuspension(
  tx: Transaction,
  id: string,
  at: number,
): Promise<CustomerSuspension | undefined> {
  const [ended] = await tx.query<CustomerSuspension>(
    `UPDATE ledgerhook.suspensions SET ends_at = coalesce(ends_at, greatest(starts_at, $2))
     WHERE id = $1 RETURNING ${SUSPENSION}`,
    [id, at],
  );
  return ended;
}
