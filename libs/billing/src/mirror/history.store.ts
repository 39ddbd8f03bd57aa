import { Columns, groupBy, type Queryable, type Transaction } from '@ledgerhook/platform';
import type { Evidence } from '../order/evidence.js';
import type { Transition } from './mirrored-object.js';

/** Evidence is stored without what its row's key says already. */
interface EvidenceRow {
  id: string;
  second: number;
  evidence: Omit<Evidence, 'id' | 'second' | 'previous'> & Partial<Pick<Evidence, 'previous'>>;
}

function storedPartOf({ kind, facts, previous, links, read }: Evidence): EvidenceRow['evidence'] {
  return { kind, facts, previous: previous ?? undefined, links, read };
}

function evidenceIn({ id, second, evidence: stored }: EvidenceRow): Evidence {
  const { kind, facts, previous = null, links, read } = stored;
  const evidence: Evidence = { id, kind, second, facts, previous, links };
  if (read) evidence.read = read;
  return evidence;
}

/** Each object's evidence from the given second on; null asks for all of it. */
export async function loadHistories(
  database: Queryable,
  wanted: readonly { id: string; from: number | null }[],
): Promise<Map<string, Evidence[]>> {
  if (wanted.length === 0) return new Map();
  // OFFSET 0 keeps this one probe of the index for each object, whatever the statistics say.
  const rows = await database.query<EvidenceRow & { objectId: string }>(
    `SELECT wanted.id AS "objectId", history.*
     FROM unnest($1::text[], $2::bigint[]) AS wanted(id, second),
       LATERAL (SELECT evidence_id AS id, second, evidence FROM ledgerhook.object_history
                WHERE object_id = wanted.id AND second >= wanted.second OFFSET 0) history`,
    [wanted.map(({ id }) => id), wanted.map(({ from }) => from ?? Number.MIN_SAFE_INTEGER)],
  );
  const grouped = groupBy(rows, (row) => row.objectId);
  return new Map([...grouped].map(([id, own]) => [id, own.map(evidenceIn)]));
}

const HISTORY = new Columns<Transition>({
  object_id: ['text', (row) => row.objectId],
  second: ['bigint', (row) => row.evidence.second],
  evidence_id: ['text', (row) => row.evidence.id],
  evidence: ['json', (row) => storedPartOf(row.evidence)],
  outcome: ['text', (row) => row.outcome],
  rule: ['text', (row) => row.rule],
  status_before: ['text', (row) => row.statusBefore],
  status_after: ['text', (row) => row.statusAfter],
});

export async function appendTransitions(
  tx: Transaction,
  transitions: readonly Transition[],
  now: Date,
): Promise<void> {
  if (transitions.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.object_history (recorded_at, ${HISTORY.names})
     SELECT $1, * FROM (${HISTORY.select(2)}) transition`,
    [now, ...HISTORY.parametersOf(transitions)],
  );
}

type RecordedTransition = Transition & { recordedAt: Date };

export async function loadTransitions(
  database: Queryable,
  objectId: string,
): Promise<RecordedTransition[]> {
  const rows = await database.query<EvidenceRow & Omit<RecordedTransition, 'evidence'>>(
    `SELECT object_id AS "objectId", evidence_id AS id, second, evidence, outcome, rule,
       status_before AS "statusBefore", status_after AS "statusAfter", recorded_at AS "recordedAt"
     FROM ledgerhook.object_history WHERE object_id = $1 ORDER BY second, evidence_id`,
    [objectId],
  );
  return rows.map(({ id, second, evidence, ...rest }) => ({
    evidence: evidenceIn({ id, second, evidence }),
    ...rest,
  }));
}

/** Replaces stored evidence. The table is append-only, apart from this for erasures and upgrades. */
export async function rewriteEvidence(
  tx: Transaction,
  rows: readonly Pick<Transition, 'objectId' | 'evidence'>[],
): Promise<void> {
  if (rows.length === 0) return;
  const stored = rows.map(({ objectId, evidence }) => ({
    objectId,
    id: evidence.id,
    second: evidence.second,
    evidence: storedPartOf(evidence),
  }));
  await tx.query(`SELECT set_config('ledgerhook.erasing', 'on', true)`);
  await tx.query(
    `UPDATE ledgerhook.object_history history SET evidence = new.evidence
     FROM json_to_recordset($1) AS new("objectId" text, id text, second bigint, evidence json)
     WHERE object_id = new."objectId" AND history.second = new.second AND evidence_id = new.id`,
    [JSON.stringify(stored)],
  );
}
