import type { Queryable, Transaction } from '@ledgerhook/platform';
import { endingOf } from './lapse.js';
import type { Source } from './source.js';
import type { Term } from './terms.js';

export const SOURCE_COLUMNS = `id, type, payer, owner, owner_hints AS "ownerHints", suspensions, since,
  complete_from AS "completeFrom", news_at AS "newsAt", terms, spans, generation`;

export async function loadSource(database: Queryable, id: string): Promise<Source | undefined> {
  const [source] = await database.query<Source>(
    `SELECT ${SOURCE_COLUMNS} FROM ledgerhook.access_sources WHERE id = $1`,
    [id],
  );
  return source;
}

/** In order of payer, and all of each payer's. */
export function loadSourcesAfter(
  database: Queryable,
  payer: string,
  payers: number,
): Promise<Source[]> {
  return database.query(
    `SELECT ${SOURCE_COLUMNS} FROM ledgerhook.access_sources WHERE payer = ANY(ARRAY(
       SELECT DISTINCT payer FROM ledgerhook.access_sources WHERE payer > $1 ORDER BY payer LIMIT $2
     )) ORDER BY payer`,
    [payer, payers],
  );
}

/** Those that these customers pay for or own. */
export function loadSources(database: Queryable, customers: readonly string[]): Promise<Source[]> {
  if (customers.length === 0) return Promise.resolve([]);
  return database.query(
    `SELECT ${SOURCE_COLUMNS} FROM ledgerhook.access_sources WHERE payer = ANY($1) OR owner = ANY($1)`,
    [customers],
  );
}

/** Those that end after `now`: in grace, or by `soon`. Soonest first. */
export function loadEndingSources(
  database: Queryable,
  now: number,
  soon: number,
  offset: number,
  limit: number,
): Promise<Source[]> {
  return database.query(
    `SELECT ${SOURCE_COLUMNS} FROM ledgerhook.access_sources WHERE ends_at > $1 AND (ends_at <= $2 OR in_grace)
     ORDER BY ends_at, id OFFSET $3 LIMIT $4`,
    [now, soon, offset, limit],
  );
}

export async function payersBehindPolicy(
  database: Queryable,
  generation: number,
  limit: number,
): Promise<string[]> {
  const rows = await database.query<{ payer: string }>(
    'SELECT payer FROM ledgerhook.access_sources WHERE generation < $1 ORDER BY generation LIMIT $2',
    [generation, limit],
  );
  return rows.map((row) => row.payer);
}

export async function saveSources(
  tx: Transaction,
  sources: readonly (Source & { reviewAt: number | null })[],
): Promise<void> {
  if (sources.length === 0) return;
  const rows = sources.map((source) => {
    const last = endingOf(source)?.window;
    return last ? { ...source, endsAt: last.endsAt, inGrace: last.reason === 'grace' } : source;
  });
  await tx.query(
    `INSERT INTO ledgerhook.access_sources (id, type, payer, owner, owner_hints, suspensions, since,
       complete_from, news_at, review_at, terms, spans, generation, ends_at, in_grace)
     SELECT * FROM json_to_recordset($1) AS source(id text, type text, payer text, owner text,
       "ownerHints" json, suspensions json, since bigint, "completeFrom" bigint, "newsAt" bigint,
       "reviewAt" bigint, terms json, spans json, generation int, "endsAt" bigint, "inGrace" boolean)
     ON CONFLICT (id) DO UPDATE SET payer = excluded.payer, owner = excluded.owner,
       owner_hints = excluded.owner_hints, suspensions = excluded.suspensions,
       since = excluded.since, complete_from = excluded.complete_from, news_at = excluded.news_at,
       review_at = excluded.review_at, terms = excluded.terms, spans = excluded.spans,
       generation = excluded.generation, ends_at = excluded.ends_at, in_grace = excluded.in_grace`,
    [JSON.stringify(rows)],
  );
}

export async function isAnyReviewDue(database: Queryable, now: number): Promise<boolean> {
  const due = await database.query(
    'SELECT FROM ledgerhook.access_sources WHERE review_at <= $1 ORDER BY review_at LIMIT 1',
    [now],
  );
  return due.length > 0;
}

/** The sources that Stripe should be asked about. Each is given once, until news of it comes. */
export async function takeDueReviews(
  tx: Transaction,
  now: number,
  limit: number,
): Promise<string[]> {
  const rows = await tx.query<{ id: string }>(
    `UPDATE ledgerhook.access_sources SET review_at = NULL WHERE id = ANY(ARRAY(
       SELECT id FROM ledgerhook.access_sources WHERE review_at <= $1 ORDER BY review_at LIMIT $2
     )) RETURNING id`,
    [now, limit],
  );
  return rows.map((row) => row.id);
}

export interface PastTerm {
  sourceId: string;
  term: Term;
}

/** With a `limit`, only the newest. */
export function loadPastTerms(
  database: Queryable,
  sourceIds: readonly string[],
  limit?: number,
): Promise<PastTerm[]> {
  return database.query(
    `SELECT source_id AS "sourceId", term FROM ledgerhook.past_terms WHERE source_id = ANY($1)
     ORDER BY starts_at DESC LIMIT $2`,
    [sourceIds, limit],
  );
}

export async function savePastTerms(
  tx: Transaction,
  rewrittenSourceIds: readonly string[],
  terms: readonly PastTerm[],
): Promise<void> {
  if (rewrittenSourceIds.length > 0) {
    await tx.query('DELETE FROM ledgerhook.past_terms WHERE source_id = ANY($1)', [
      rewrittenSourceIds,
    ]);
  }
  if (terms.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.past_terms (source_id, starts_at, term)
     SELECT "sourceId", (term ->> 'startsAt')::bigint, term
     FROM json_to_recordset($1) AS past("sourceId" text, term json)`,
    [JSON.stringify(terms)],
  );
}
