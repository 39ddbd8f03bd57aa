import type { Queryable, Transaction } from '@ledgerhook/platform';
import { ERASED_NOTE } from '@ledgerhook/auth';
import { Any, Raw, type FindOptionsWhere } from 'typeorm';
import { Difference } from './difference.entity.js';

export type NewDifference = Pick<Difference, 'kind' | 'objectId' | 'detail'> &
  Partial<Pick<Difference, 'customer' | 'provider' | 'reconciliationId'>>;

/** An object has at most one open difference of each kind. */
export type DifferenceKey = Pick<Difference, 'kind' | 'objectId'>;

export interface DifferenceFilter {
  states?: readonly Difference['state'][];
  kinds?: readonly string[];
  objectIds?: readonly string[];
  reconciliationId?: number;
}

function whereOf(filter: DifferenceFilter): FindOptionsWhere<Difference> {
  const { states, kinds, objectIds, reconciliationId } = filter;
  return {
    ...(states && { state: Any(states) }),
    ...(kinds && { kind: Any(kinds) }),
    ...(objectIds && { objectId: Any(objectIds) }),
    ...(reconciliationId !== undefined && { reconciliationId }),
  };
}

export function findDifferences(
  database: Queryable,
  filter: DifferenceFilter,
): Promise<Difference[]> {
  return database.repository(Difference).find({ where: whereOf(filter), order: { id: 'ASC' } });
}

export function countDifferences(database: Queryable, filter: DifferenceFilter): Promise<number> {
  return database.repository(Difference).countBy(whereOf(filter));
}

/** A filter for the differences that this run found, whether or not an earlier run had found them. */
export function foundByRun(
  id: number,
  cursor = Number.MAX_SAFE_INTEGER,
): FindOptionsWhere<Difference> {
  const found = `SELECT id FROM ledgerhook.differences WHERE id < :cursor
    AND (reconciliation_id = :id OR found_again_by @> ARRAY[CAST(:id AS bigint)])`;
  return { id: Raw((column) => `${column} IN (${found})`, { id, cursor }) };
}

/** Of the differences that each of these runs found, how many are open now, and how many repaired. */
export async function countDifferencesByRun(
  database: Queryable,
  reconciliationIds: readonly number[],
): Promise<Map<number, { open: number; repaired: number }>> {
  const rows = await database.query<{ id: number; open: number; repaired: number }>(
    `SELECT run AS id, count(*) FILTER (WHERE state = 'open') AS open,
       count(*) FILTER (WHERE state = 'repaired') AS repaired
     FROM ledgerhook.differences, unnest(found_again_by || reconciliation_id) AS run
     WHERE (reconciliation_id = ANY($1) OR found_again_by && $1) AND run = ANY($1) GROUP BY 1`,
    [reconciliationIds],
  );
  return new Map(rows.map(({ id, ...counts }) => [id, counts]));
}

/** Replaces the facts that are stored with these objects' differences, and erases their notes. */
export async function rewriteDifferences(
  tx: Transaction,
  objectIds: readonly string[],
  rewrite: (facts: object) => object,
): Promise<void> {
  for (const { id, local, provider, note } of await findDifferences(tx, { objectIds })) {
    await tx.repository(Difference).update(
      { id },
      {
        local: local && rewrite(local),
        provider: provider && rewrite(provider),
        note: note && ERASED_NOTE,
      },
    );
  }
}

/** Records differences that this same transaction has repaired. */
export async function recordRepairs(
  tx: Transaction,
  repairs: readonly (NewDifference & Pick<Difference, 'local'>)[],
  now: Date,
): Promise<void> {
  if (repairs.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.differences (kind, object_id, customer, detail, local, provider, reconciliation_id, state, opened_at, closed_at)
     SELECT *, 'repaired', $2, $2 FROM json_to_recordset($1)
       AS repair(kind text, "objectId" text, customer text, detail text, local json, provider json, "reconciliationId" bigint)`,
    [JSON.stringify(repairs), now],
  );
}

/** A difference that is already open stays as it is, but notes each run that finds it again. */
export async function openDifferences(
  tx: Transaction,
  differences: readonly NewDifference[],
  now: Date,
): Promise<void> {
  if (differences.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.differences AS known
       (kind, object_id, detail, provider, reconciliation_id, customer, local, state, opened_at)
     SELECT DISTINCT ON (kind, "objectId") kind, "objectId", detail, provider, "reconciliationId",
       coalesce(customer, CASE WHEN type = 'customer' THEN object.id ELSE customer_id END), facts, 'open', $2
     FROM json_to_recordset($1) AS difference(kind text, "objectId" text, customer text, detail text,
       provider json, "reconciliationId" bigint)
     LEFT JOIN ledgerhook.stripe_objects object ON object.id = "objectId"
     ON CONFLICT (object_id, kind) WHERE state = 'open'
     DO UPDATE SET found_again_by = known.found_again_by || excluded.reconciliation_id
       WHERE excluded.reconciliation_id IS DISTINCT FROM known.reconciliation_id
         AND excluded.reconciliation_id <> ALL (coalesce(known.found_again_by, '{0}'))`,
    [JSON.stringify(differences), now],
  );
}

/** Marks open differences as repaired. */
export async function closeDifferences(
  tx: Transaction,
  settled: readonly DifferenceKey[],
  now: Date,
): Promise<void> {
  if (settled.length === 0) return;
  await tx.query(
    `UPDATE ledgerhook.differences SET state = 'repaired', closed_at = $2
     FROM json_to_recordset($1) AS settled("objectId" text, kind text)
     WHERE state = 'open' AND object_id = settled."objectId"
       AND differences.kind = settled.kind`,
    [JSON.stringify(settled, ['objectId', 'kind']), now],
  );
}

/** Deletes these differences with their history, because what caused them has been taken back. */
export async function forgetDifferences(
  tx: Transaction,
  keys: readonly DifferenceKey[],
): Promise<void> {
  if (keys.length === 0) return;
  await tx.query(
    `DELETE FROM ledgerhook.differences USING json_to_recordset($1) AS forgotten("objectId" text, kind text)
     WHERE object_id = forgotten."objectId" AND differences.kind = forgotten.kind`,
    [JSON.stringify(keys, ['objectId', 'kind'])],
  );
}
