import { Columns, type Queryable, type Transaction } from '@ledgerhook/platform';
import type { MirroredObject } from './mirrored-object.js';

const SELECT_OBJECTS = `SELECT id, account, type, facts, links, as_of AS "asOf", rule, confirmation,
  failed_at AS "failedAt", replay_from AS "replayFrom", troubled_until AS "troubledUntil", credited,
  read_at AS "fetchedAtMs", version
  FROM ledgerhook.stripe_objects`;

export function loadObjects(
  database: Queryable,
  ids: readonly string[],
): Promise<MirroredObject[]> {
  if (ids.length === 0) return Promise.resolve([]);
  return database.query(`${SELECT_OBJECTS} WHERE id = ANY($1)`, [ids]);
}

/** The checkouts of these subscriptions, and the invoices of some. */
export function loadOfSubscriptions(
  tx: Transaction,
  subscriptionIds: readonly string[],
  withInvoices: readonly string[],
): Promise<MirroredObject[]> {
  return tx.query(
    `${SELECT_OBJECTS} WHERE subscription_id = ANY($1) AND type = 'checkout.session'
     UNION ALL ${SELECT_OBJECTS} WHERE subscription_id = ANY($2) AND type = 'invoice'`,
    [subscriptionIds, withInvoices],
  );
}

/** These subscriptions, and the schedules that manage them now. */
export function loadWithActiveSchedules(
  database: Queryable,
  subscriptionIds: readonly string[],
): Promise<MirroredObject[]> {
  return database.query(
    `${SELECT_OBJECTS} WHERE id = ANY($1)
     UNION ALL ${SELECT_OBJECTS} WHERE subscription_id = ANY($1) AND type = 'subscription_schedule' AND status = 'active'`,
    [subscriptionIds],
  );
}

export function loadUncreditedInvoices(
  tx: Transaction,
  subscriptionIds: readonly string[],
): Promise<MirroredObject[]> {
  return tx.query(
    `${SELECT_OBJECTS} WHERE subscription_id = ANY($1) AND type = 'invoice' AND NOT credited AND status = 'paid'`,
    [subscriptionIds],
  );
}

export interface PaymentKeys {
  invoice: string[];
  paymentIntent: string[];
  charge: string[];
}

/** Those that have one of `ids` or link to one of `keys`, apart from those that are `known`. */
export function loadLinked(
  tx: Transaction,
  ids: string[],
  keys: PaymentKeys,
  known: string[],
): Promise<MirroredObject[]> {
  return tx.query(
    `${SELECT_OBJECTS} WHERE (id = ANY($1) OR invoice_id = ANY($2) OR payment_intent_id = ANY($3) OR charge_id = ANY($4))
       AND id <> ALL($5)`,
    [ids, keys.invoice, keys.paymentIntent, keys.charge, known],
  );
}

const OBJECTS = new Columns<MirroredObject>({
  id: ['text', (row) => row.id],
  account: ['text', (row) => row.account],
  type: ['text', (row) => row.type],
  status: ['text', (row) => row.facts.status],
  customer_id: ['text', (row) => row.links.customer],
  subscription_id: ['text', (row) => row.links.subscription],
  invoice_id: ['text', (row) => row.links.invoice],
  payment_intent_id: ['text', (row) => row.links.paymentIntent],
  charge_id: ['text', (row) => row.links.charge],
  facts: ['json', (row) => row.facts],
  links: ['json', (row) => row.links],
  as_of: ['bigint', (row) => row.asOf],
  rule: ['text', (row) => row.rule],
  confirmation: ['json', (row) => row.confirmation],
  failed_at: ['bigint', (row) => row.failedAt],
  replay_from: ['bigint', (row) => row.replayFrom],
  troubled_until: ['bigint', (row) => row.troubledUntil],
  credited: ['boolean', (row) => row.credited],
  read_at: ['bigint', (row) => row.fetchedAtMs],
  version: ['bigint', (row) => row.version],
});

export async function saveObjects(
  tx: Transaction,
  objects: readonly MirroredObject[],
): Promise<void> {
  await tx.query(
    `INSERT INTO ledgerhook.stripe_objects (${OBJECTS.names}) ${OBJECTS.select()}
     ON CONFLICT (id) DO UPDATE SET ${OBJECTS.allReplacedBut('id', 'account', 'type')}`,
    OBJECTS.parametersOf(objects),
  );
  await noteChangedPayouts(tx, objects);
}

// The table has no key, so that a writer never waits for its reader.
async function noteChangedPayouts(
  tx: Transaction,
  objects: readonly MirroredObject[],
): Promise<void> {
  const ids = objects.filter(({ type }) => type === 'payout').map(({ id }) => id);
  if (ids.length > 0)
    await tx.query('INSERT INTO ledgerhook.payout_news SELECT unnest($1::text[])', [ids]);
}

/** SQL for a job's `due`. It finds a row while `takeChangedPayouts` has something to return. */
export const CHANGED_PAYOUTS_DUE = 'SELECT payout_id FROM ledgerhook.payout_news LIMIT 1';

export async function hasChangedPayouts(database: Queryable): Promise<boolean> {
  return (await database.query(CHANGED_PAYOUTS_DUE)).length > 0;
}

/** The payouts that were saved since the last call that committed. */
export function takeChangedPayouts(tx: Transaction): Promise<MirroredObject<'payout'>[]> {
  return tx.query(
    `WITH changed AS (DELETE FROM ledgerhook.payout_news RETURNING payout_id)
     ${SELECT_OBJECTS} WHERE id = ANY(ARRAY(SELECT payout_id FROM changed))`,
  );
}

/**
 * The objects of these customers, by Stripe's id or the application's. This scans the whole table,
 * so call it under no lock. Indexes for it would slow down every event.
 */
export function loadOfCustomers(
  database: Queryable,
  customers: readonly string[],
  customerKey: string | null,
): Promise<MirroredObject[]> {
  return database.query(
    `${SELECT_OBJECTS} WHERE customer_id = ANY($1) OR id = ANY($1)
       OR (type IN ('customer', 'subscription', 'invoice', 'checkout.session') AND (
         links ->> 'customerAccount' = ANY($1) OR
         CASE WHEN $2::text IS NULL THEN facts ->> 'clientReference' ELSE facts -> 'metadata' ->> $2 END = ANY($1)))`,
    [customers, customerKey],
  );
}

/** These objects, and those that link to them. */
export function loadWithChildren(
  database: Queryable,
  ids: readonly string[],
): Promise<MirroredObject[]> {
  return database.query(
    `${SELECT_OBJECTS} WHERE id = ANY($1) OR subscription_id = ANY($1) OR invoice_id = ANY($1)
       OR payment_intent_id = ANY($1) OR charge_id = ANY($1)`,
    [ids],
  );
}
