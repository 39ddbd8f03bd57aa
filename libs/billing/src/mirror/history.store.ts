import { groupBy, type Queryable, type Transaction } from '@ledgerhook/platform';
import type { Evidence } from '../order/evidence.js';
import type { Transition } from './mirrored-object.js';

/** Each object's evidence from the given second on; null asks for all of it. */
export async function loadHistories(
  database: Queryable,
  wanted: readonly { id: string; from: number | null }[],
): Promise<Map<string, Evidence[]>> {
  if (wanted.length === 0) return new Map();
  // OFFSET 0 keeps this one probe of the index for each object, whatever the statistics say.
  const rows = await database.query<{ id: string; evidence: Evidence }>(
    `SELECT wanted.id, history.evidence
     FROM unnest($1::text[], $2::bigint[]) AS wanted(id, second),
       LATERAL (SELECT evidence FROM ledgerhook.object_history
                WHERE object_id = wanted.id AND second >= wanted.second OFFSET 0) history`,
    [wanted.map(({ id }) => id), wanted.map(({ from }) => from ?? Number.MIN_SAFE_INTEGER)],
  );
  const grouped = groupBy(rows, (row) => row.id);
  return new Map([...grouped].map(([id, own]) => [id, own.map((row) => row.evidence)]));
}

export async function appendTransitions(
  tx: Transaction,
  transitions: readonly Transition[],
  now: Date,
): Promise<void> {
  if (transitions.length === 0) return;
  const rows = transitions.map((transition) => ({
    ...transition,
    second: transition.evidence.second,
    evidenceId: transition.evidence.id,
  }));
  await tx.query(
    `INSERT INTO ledgerhook.object_history
       (object_id, second, evidence_id, evidence, outcome, rule, status_before, status_after, recorded_at)
     SELECT *, $2 FROM json_to_recordset($1) AS transition("objectId" text, second bigint,
       "evidenceId" text, evidence json, outcome text, rule text, "statusBefore" text, "statusAfter" text)`,
    [JSON.stringify(rows), now],
  );
}

export function loadTransitions(
  database: Queryable,
  objectId: string,
): Promise<(Transition & { recordedAt: Date })[]> {
  return database.query(
    `SELECT object_id AS "objectId", evidence, outcome, rule, status_before AS "statusBefore",
       status_after AS "statusAfter", recorded_at AS "recordedAt"
     FROM ledgerhook.object_history WHERE object_id = $1 ORDER BY second, evidence_id`,
    [objectId],
  );
}
