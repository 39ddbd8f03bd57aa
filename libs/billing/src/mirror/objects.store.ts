import type { Queryable, Transaction } from '@ledgerhook/platform';
import type { MirroredObject } from './mirrored-object.js';

const SELECT = `SELECT id, account, type, facts, links, as_of AS "asOf", rule, confirmation,
  failed_at AS "failedAt", replay_from AS "replayFrom", troubled_until AS "troubledUntil", credited,
  read_at AS "readAt", version
  FROM ledgerhook.stripe_objects`;

export function loadObjects(
  database: Queryable,
  ids: readonly string[],
): Promise<MirroredObject[]> {
  if (ids.length === 0) return Promise.resolve([]);
  return database.query(`${SELECT} WHERE id = ANY($1)`, [ids]);
}

/** The checkouts of these subscriptions, and the invoices of some. */
export function loadOfSubscriptions(
  tx: Transaction,
  subscriptionIds: readonly string[],
  withInvoices: readonly string[],
): Promise<MirroredObject[]> {
  return tx.query(
    `${SELECT} WHERE subscription_id = ANY($1) AND type = 'checkout.session'
     UNION ALL ${SELECT} WHERE subscription_id = ANY($2) AND type = 'invoice'`,
    [subscriptionIds, withInvoices],
  );
}

export function loadUncreditedInvoices(
  tx: Transaction,
  subscriptionIds: readonly string[],
): Promise<MirroredObject[]> {
  return tx.query(
    `${SELECT} WHERE subscription_id = ANY($1) AND type = 'invoice' AND NOT credited AND status = 'paid'`,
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
    `${SELECT} WHERE (id = ANY($1) OR invoice_id = ANY($2) OR payment_intent_id = ANY($3) OR charge_id = ANY($4))
       AND id <> ALL($5)`,
    [ids, keys.invoice, keys.paymentIntent, keys.charge, known],
  );
}

export async function saveObjects(
  tx: Transaction,
  objects: readonly MirroredObject[],
): Promise<void> {
  const rows = objects.map((object) => ({
    ...object,
    status: object.facts.status,
    customer: object.links.customer,
    subscription: object.links.subscription,
    invoice: object.links.invoice,
    paymentIntent: object.links.paymentIntent,
    charge: object.links.charge,
  }));
  await tx.query(
    `INSERT INTO ledgerhook.stripe_objects (id, account, type, status, customer_id, subscription_id,
       invoice_id, payment_intent_id, charge_id, facts, links, as_of, rule, confirmation, failed_at,
       replay_from, troubled_until, credited, read_at, version)
     SELECT * FROM json_to_recordset($1) AS object(id text, account text, type text, status text,
       customer text, subscription text, invoice text, "paymentIntent" text, charge text,
       facts json, links json, "asOf" bigint,
       rule text, confirmation json, "failedAt" bigint, "replayFrom" bigint, "troubledUntil" bigint,
       credited boolean, "readAt" bigint, version bigint)
     ON CONFLICT (id) DO UPDATE SET status = excluded.status, customer_id = excluded.customer_id,
       subscription_id = excluded.subscription_id, invoice_id = excluded.invoice_id,
       payment_intent_id = excluded.payment_intent_id, charge_id = excluded.charge_id,
       credited = excluded.credited, read_at = excluded.read_at, facts = excluded.facts, links = excluded.links, as_of = excluded.as_of, rule = excluded.rule,
       confirmation = excluded.confirmation, failed_at = excluded.failed_at,
       replay_from = excluded.replay_from, troubled_until = excluded.troubled_until,
       version = excluded.version`,
    [JSON.stringify(rows)],
  );
}

export async function countPaymentsSince(database: Queryable, second: number): Promise<number> {
  const [row] = await database.query<{ count: number }>(
    'SELECT count(*) FROM ledgerhook.stripe_objects WHERE payment_created >= $1',
    [second],
  );
  return row!.count;
}
