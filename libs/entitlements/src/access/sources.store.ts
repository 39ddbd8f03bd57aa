import { Columns, type Queryable, type Transaction } from '@ledgerhook/platform';
import { endingOf } from './ending.js';
import { pricesIn, withLookupKeys } from './lookup-keys.js';
import { loadLookupKeys } from './lookup-keys.store.js';
import type { Source } from './source.js';
import type { SourceWindow } from './windows.js';
import type { Phase } from './phases.js';

export const SOURCE_COLUMNS = `id, type, payer, owner, owner_hints AS "ownerHints", suspensions, since,
  complete_from AS "completeFrom", news_at AS "lastEventAt", terms AS phases, spans AS windows, generation`;

/** Matches the sources of the customer ids in `$1`. */
export const OF_CUSTOMERS = 'payer = ANY($1) OR owner = ANY($1) OR payer_account = ANY($1)';

export async function loadSource(database: Queryable, id: string): Promise<Source | undefined> {
  const [source] = await database.query<Source>(
    `SELECT ${SOURCE_COLUMNS} FROM ledgerhook.access_sources WHERE id = $1`,
    [id],
  );
  return source;
}

/** Every source once. All of an owner's are on one page, and so are those of a payer that have no owner. */
export async function* sourcesInPages(database: Queryable, ids: number): AsyncGenerator<Source[]> {
  const next = (column: string): string =>
    `(SELECT DISTINCT ${column} AS id FROM ledgerhook.access_sources WHERE ${column} > $1 ORDER BY 1 LIMIT $2)`;
  for (let after = ''; ;) {
    const page = await database.query<{ id: string }>(
      `${next('owner')} UNION ${next('payer')} ORDER BY id LIMIT $2`,
      [after, ids],
    );
    if (page.length === 0) return;
    const last = page.at(-1)!.id;
    yield await database.query<Source>(
      `SELECT ${SOURCE_COLUMNS} FROM ledgerhook.access_sources
       WHERE owner > $1 AND owner <= $2 OR payer > $1 AND payer <= $2 AND owner IS NULL
       ORDER BY coalesce(owner, payer), id`,
      [after, last],
    );
    after = last;
  }
}

/** Those that these customers pay for or own. */
export function loadSources(database: Queryable, customers: readonly string[]): Promise<Source[]> {
  if (customers.length === 0) return Promise.resolve([]);
  return database.query(
    `SELECT ${SOURCE_COLUMNS} FROM ledgerhook.access_sources WHERE ${OF_CUSTOMERS}`,
    [customers],
  );
}

/** Those that end after `now`: in grace, as an extension of grace, or by `soon`. Soonest first. */
export function loadEndingSources(
  database: Queryable,
  now: number,
  soon: number,
  offset: number,
  limit: number,
): Promise<Source[]> {
  return database.query(
    `SELECT ${SOURCE_COLUMNS} FROM ledgerhook.access_sources WHERE ends_at > $1
       AND (ends_at <= $2 OR in_grace OR (type = 'grant' AND owner_hints ->> 'parent' IS NOT NULL))
     ORDER BY ends_at, id OFFSET $3 LIMIT $4`,
    [now, soon, offset, limit],
  );
}

export function selectPayersBehindPolicy(generationSql: string, limit: number): string {
  return `SELECT payer FROM ledgerhook.access_sources WHERE generation < ${generationSql}
    ORDER BY generation LIMIT ${limit}`;
}

interface ReviewedSource {
  source: Source;
  reviewAt: number | null;
}

const SOURCES = new Columns<ReviewedSource & { lastWindow: SourceWindow | undefined }>({
  id: ['text', ({ source }) => source.id],
  type: ['text', ({ source }) => source.type],
  payer: ['text', ({ source }) => source.payer],
  owner: ['text', ({ source }) => source.owner],
  payer_account: ['text', ({ source }) => source.ownerHints.payerAccount],
  owner_hints: ['json', ({ source }) => source.ownerHints],
  suspensions: ['json', ({ source }) => source.suspensions],
  since: ['bigint', ({ source }) => source.since],
  complete_from: ['bigint', ({ source }) => source.completeFrom],
  news_at: ['bigint', ({ source }) => source.lastEventAt],
  terms: ['json', ({ source }) => source.phases],
  spans: ['json', ({ source }) => source.windows],
  generation: ['int', ({ source }) => source.generation],
  review_at: ['bigint', ({ reviewAt }) => reviewAt],
  ends_at: ['bigint', ({ lastWindow }) => lastWindow?.endsAt],
  in_grace: ['boolean', ({ lastWindow }) => lastWindow && lastWindow.reason === 'grace'],
});

export async function saveSources(
  tx: Transaction,
  sources: readonly ReviewedSource[],
): Promise<void> {
  if (sources.length === 0) return;
  const rows = sources.map(({ source, reviewAt }) => ({
    source,
    reviewAt,
    lastWindow: endingOf(source)?.window,
  }));
  await tx.query(
    `INSERT INTO ledgerhook.access_sources (${SOURCES.names}) ${SOURCES.select()}
     ON CONFLICT (id) DO UPDATE SET ${SOURCES.allReplacedBut('id', 'type')}`,
    SOURCES.parametersOf(rows),
  );
}

/** SQL for a job's `due`: the id of the first source that Stripe should be asked about. */
export function dueReviewsSql(now: number): string {
  return `SELECT id FROM ledgerhook.access_sources WHERE review_at <= ${now} ORDER BY review_at LIMIT 1`;
}

/** The sources that Stripe should be asked about. Each is given once, until it changes again. */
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

export interface PastPhase {
  sourceId: string;
  phase: Phase;
}

/** With a `limit`, only the newest. They are never rewritten, so they get today's lookup keys here. */
export async function loadPastPhases(
  database: Queryable,
  sourceIds: readonly string[],
  limit?: number,
): Promise<PastPhase[]> {
  const rows = await database.query<PastPhase>(
    `SELECT source_id AS "sourceId", term AS phase FROM ledgerhook.past_terms WHERE source_id = ANY($1)
     ORDER BY starts_at DESC LIMIT $2`,
    [sourceIds, limit],
  );
  const keys = await loadLookupKeys(database, pricesIn(rows.map(({ phase }) => phase)));
  return rows.map(({ sourceId, phase }) => ({ sourceId, phase: withLookupKeys(phase, keys) }));
}

const PAST_PHASES = new Columns<PastPhase>({
  source_id: ['text', ({ sourceId }) => sourceId],
  starts_at: ['bigint', ({ phase }) => phase.startsAt],
  term: ['json', ({ phase }) => phase],
});

/** The past of a rewritten source becomes just `phases`. Most of it stays the same, and is not written again. */
export async function savePastPhases(
  tx: Transaction,
  rewrittenSourceIds: readonly string[],
  phases: readonly PastPhase[],
): Promise<void> {
  if (rewrittenSourceIds.length === 0 && phases.length === 0) return;
  await tx.query(
    `WITH given AS MATERIALIZED (${PAST_PHASES.select(2)}),
     dropped AS (
       DELETE FROM ledgerhook.past_terms WHERE (source_id, starts_at) IN (
         SELECT source_id, starts_at FROM ledgerhook.past_terms WHERE source_id = ANY($1)
         EXCEPT SELECT source_id, starts_at FROM given)
     )
     INSERT INTO ledgerhook.past_terms (${PAST_PHASES.names})
     SELECT * FROM given WHERE term::text IS DISTINCT FROM (SELECT term::text FROM ledgerhook.past_terms
       WHERE source_id = given.source_id AND starts_at = given.starts_at)
     ON CONFLICT (source_id, starts_at) DO UPDATE SET term = excluded.term`,
    [rewrittenSourceIds, ...PAST_PHASES.parametersOf(phases)],
  );
}
