import { takeLock, type Queryable, type Transaction } from '@ledgerhook/platform';

const OBJECTS_AT_ONCE = 1000;

// Access and credits depend on the past states of subscriptions, checkouts and their payment
// intents, and of money that went back. Of any other object, only the present state counts.
const HAS_OLD_HISTORY = `rule <> 'provisional'
  AND type NOT IN ('subscription', 'checkout.session', 'refund', 'dispute', 'credit_note')
  AND (SELECT bool_and(recorded_at < $2 AND coalesce(evidence #>> '{facts,amountRefunded}', '0') = '0')
       FROM ledgerhook.object_history WHERE object_id = object.id)
  AND (type <> 'payment_intent' OR NOT EXISTS (SELECT FROM ledgerhook.stripe_objects
       WHERE payment_intent_id = object.id AND type = 'checkout.session'))`;

/** Looks at the next objects after this id. `last` is null at the end of the table. */
export async function findOldHistories(
  database: Queryable,
  after: string,
  before: Date,
): Promise<{ ids: string[] | null; last: string | null }> {
  const [row] = await database.query<{ ids: string[] | null; last: string | null }>(
    `SELECT array_agg(id) FILTER (WHERE ${HAS_OLD_HISTORY}) AS ids, max(id) AS last FROM (
       SELECT id, type, rule FROM ledgerhook.stripe_objects WHERE id > $1 ORDER BY id LIMIT ${OBJECTS_AT_ONCE}
     ) object`,
    [after, before],
  );
  return row!;
}

/**
 * Each object is left as if it had been fetched once, in the second of its newest evidence. So an
 * older event still cannot undo its state.
 */
export async function removeOldHistories(
  tx: Transaction,
  ids: string[],
  before: Date,
): Promise<void> {
  await takeLock(tx, 'apply');
  await tx.query(
    `WITH confirmed AS (
       UPDATE ledgerhook.stripe_objects object SET replay_from = NULL, confirmation = coalesce(confirmation,
         json_build_object('id', 'retention', 'second', as_of, 'read', json_build_object('through', as_of, 'order', 0)))
       WHERE id = ANY($1) AND ${HAS_OLD_HISTORY} RETURNING id
     )
     DELETE FROM ledgerhook.object_history WHERE object_id = ANY(ARRAY(TABLE confirmed))`,
    [ids, before],
  );
}
