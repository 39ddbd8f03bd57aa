import {
  WorkTable,
  type Claim,
  type Clock,
  type Queryable,
  type Transaction,
} from '@ledgerhook/platform';
import { Column, Entity, IsNull, Not, PrimaryColumn, Raw } from 'typeorm';
import type { FetchKey, FetchRequest } from './fetch-requests.js';

const FETCHES_AT_ONCE = 8;

@Entity('stripe_reads')
class StoredFetch {
  @PrimaryColumn('text') objectId!: string;
  @Column('boolean') mayWait!: boolean;
  @Column('timestamptz') dueAt!: Date;
  @Column('uuid', { nullable: true }) lease!: string | null;
  @Column('integer') requests!: number;
}

// A fetch that an outage puts off is never given up.
export const FETCHES = new WorkTable<string>({
  table: 'ledgerhook.stripe_reads',
  id: { column: 'object_id', type: 'text' },
  dueAt: 'due_at',
  failures: 'postponements',
  leaseMs: 20_000,
  retry: { firstMs: 1000, mostMs: 20_000 },
});

export interface NewFetch extends FetchRequest {
  affectsAccess: boolean;
  /** Nothing waits for it, and a later event may make it unnecessary. */
  mayWait: boolean;
  dueInMs: number;
}

export interface DueFetch extends FetchRequest, Claim<string> {
  affectsAccess: boolean;
  /** How often it had been requested when it was claimed. */
  requests: number;
}

/**
 * Requests for the same object merge into one row. If the one fetch leaves a question open, applying
 * it requests another. A row that is being fetched or is backing off keeps its due time.
 */
export async function insertFetches(
  tx: Transaction,
  clock: Clock,
  fetches: readonly NewFetch[],
): Promise<void> {
  await tx.query(
    `INSERT INTO ledgerhook.stripe_reads AS known
       (object_id, account, type, reason, affects_access, may_wait, due_at)
     SELECT DISTINCT ON ("objectId") "objectId", account, type, reason, "affectsAccess", "mayWait",
       ${clock.inSql()} + "dueInMs" * interval '1 ms'
     FROM json_to_recordset($1) AS request("objectId" text, account text, type text, reason text,
       "affectsAccess" boolean, "mayWait" boolean, "dueInMs" float8)
     ORDER BY "objectId", "dueInMs"
     ON CONFLICT (object_id) DO UPDATE SET requests = known.requests + 1,
       affects_access = known.affects_access OR excluded.affects_access,
       may_wait = known.may_wait AND excluded.may_wait,
       reason = CASE WHEN excluded.reason IN ('unsettled_tie', 'missing_link', 'upgrade') THEN known.reason ELSE excluded.reason END,
       due_at = CASE WHEN known.postponements > 0 OR known.lease IS NOT NULL THEN known.due_at
         ELSE least(known.due_at, excluded.due_at) END`,
    [JSON.stringify(fetches)],
  );
}

/** A fetch that was also requested urgently stays, since an event may be waiting for it. */
export async function withdrawFetches(
  tx: Transaction,
  settled: readonly FetchKey[],
): Promise<void> {
  if (settled.length === 0) return;
  await tx.query(
    `DELETE FROM ledgerhook.stripe_reads USING json_to_recordset($1) AS settled("objectId" text, reason text)
     WHERE object_id = settled."objectId" AND stripe_reads.reason = settled.reason AND may_wait`,
    [JSON.stringify(settled)],
  );
}

/** The fetches that a buyer or an event waits for go first, however many others have piled up. */
export function dueFetchesSql(clock: Clock): string {
  return FETCHES.due(clock, FETCHES_AT_ONCE, { order: 'affects_access DESC, may_wait, due_at' });
}

export function claimFetches(
  database: Queryable,
  clock: Clock,
  objectIds: readonly string[],
): Promise<DueFetch[]> {
  const columns =
    'object_id AS "objectId", account, type, reason, affects_access AS "affectsAccess", requests';
  return FETCHES.claim<DueFetch>(database, clock, objectIds, columns);
}

/** A fetch that was requested again meanwhile is due again: this one may have begun before that change. */
export async function finishFetch(tx: Transaction, clock: Clock, due: DueFetch): Promise<void> {
  await tx.repository(StoredFetch).delete({ objectId: due.objectId, requests: due.requests });
  await FETCHES.release(tx, clock, [FETCHES.postponed({ ...due, failures: 0 })]);
}

/** Counts the urgent fetches that are due or under way. */
export function countUrgentFetches(database: Queryable, clock: Clock): Promise<number> {
  return database.repository(StoredFetch).countBy([
    { mayWait: false, dueAt: Raw((dueAt) => `${dueAt} <= ${clock.inSql()}`) },
    { mayWait: false, lease: Not(IsNull()) },
  ]);
}
