import type { Settlement } from '@ledgerhook/client';
import {
  DATABASE_HISTORY,
  compareText,
  type Queryable,
  type Transaction,
} from '@ledgerhook/platform';
import type {
  AllowanceUse,
  AccountChanges,
  SpendRecord,
  LowBalanceNotice,
  SpendableLot,
} from './account.js';
import type { OpenReservation } from './reservations.js';

const RESERVATION = `id, customer, filed_under AS "filedUnder", name, key, amount, parts,
  expires_at_ms AS "expiresAtMs"`;

export interface StoredCredits {
  lots: SpendableLot[];
  uses: AllowanceUse[];
  reservations: OpenReservation[];
  notices: LowBalanceNotice[];
}

/** One statement, so that a reader without the locks sees no settlement half done. */
export async function loadStoredCredits(
  database: Queryable,
  ids: readonly string[],
  holders: readonly string[],
  nowMs: number,
): Promise<StoredCredits> {
  const listOf = (rows: string): string =>
    `(SELECT coalesce(json_agg(found), '[]') FROM (${rows}) found)`;
  const [stored] = await database.query<StoredCredits>(
    `SELECT
       ${listOf(`SELECT id, key, name, holder, remaining, expires_at AS "expiresAt"
         FROM ledgerhook.credit_lots WHERE holder = ANY($2) AND remaining <> 0`)} AS lots,
       ${listOf(`SELECT holder, name, every, used, last_used_at AS "lastUsedAt", carried, overage,
         trial_used AS "trialUsed" FROM ledgerhook.allowance_use WHERE holder = ANY($2)`)} AS uses,
       ${listOf(`SELECT ${RESERVATION} FROM ledgerhook.credit_reservations
         WHERE filed_under = ANY($1) AND settlement IS NULL AND expires_at_ms > $3`)} AS reservations,
       ${listOf('SELECT * FROM ledgerhook.credit_notices WHERE customer = ANY($1)')} AS notices`,
    [ids, holders, nowMs],
  );
  return stored!;
}

/**
 * Every writer of a customer's credits locks its ids first, in one order. The new token outdates the
 * copies that processes hold in memory. A writer that keeps no copy needs no token of its own.
 */
export async function lockIds(
  tx: Transaction,
  ids: readonly string[],
  tokenOf: (id: string) => number = () => 0,
): Promise<void> {
  if (ids.length === 0) return;
  const ordered = [...new Set(ids)].sort(compareText);
  await tx.query(
    `INSERT INTO ledgerhook.credit_locks SELECT unnest($1::text[]), unnest($2::bigint[])
     ON CONFLICT (customer) DO UPDATE SET token = excluded.token`,
    [ordered, ordered.map(tokenOf)],
  );
}

export function loadRequests(
  tx: Transaction,
  wanted: readonly Pick<SpendRecord, 'customer' | 'key'>[],
): Promise<SpendRecord[]> {
  if (wanted.length === 0) return Promise.resolve([]);
  // OFFSET 0 keeps this one probe of the index for each key, whatever the statistics say.
  return tx.query(
    `SELECT spend.*,
       (SELECT expires_at_ms FROM ledgerhook.credit_reservations WHERE id = spend.reservation) AS "expiresAtMs"
     FROM unnest($1::text[], $2::text[]) AS wanted(customer, key),
       LATERAL (SELECT * FROM ledgerhook.credit_spends
                WHERE customer = wanted.customer AND key = wanted.key OFFSET 0) spend`,
    [wanted.map(({ customer }) => customer), wanted.map(({ key }) => key)],
  );
}

export async function loadReservation(
  database: Queryable,
  id: string,
): Promise<(OpenReservation & { settlement: Settlement | null }) | undefined> {
  const [found] = await database.query<OpenReservation & { settlement: Settlement | null }>(
    `SELECT ${RESERVATION}, settlement FROM ledgerhook.credit_reservations WHERE id = $1`,
    [id],
  );
  return found;
}

/** Open and expired ones, those that expire last first. */
export function loadUnsettledReservations(
  database: Queryable,
  ids: readonly string[],
  name: string,
  limit: number,
): Promise<OpenReservation[]> {
  return database.query(
    `SELECT ${RESERVATION} FROM ledgerhook.credit_reservations
     WHERE filed_under = ANY($1) AND settlement IS NULL AND name = $2 ORDER BY expires_at_ms DESC LIMIT $3`,
    [ids, name, limit],
  );
}

/** What must still hold for changes that were decided on copies in memory. */
export interface Assumptions {
  /** The database's history when the copies were loaded; null if they disagree. */
  history: string | null;
  generation: number;
  /** No one else has locked this id, and its access has no newer stamp. */
  copies: { id: string; token: number; stamp: number }[];
  /** This key is unused under this id. */
  newKeys: { id: string; key: string; token: number }[];
}

export interface Written {
  /** The newest stamp of any customer's access. */
  latestStamp: number;
  history: string;
  /** The tokens of copies whose assumptions failed. If there is any, nothing was written. */
  outdated: number[];
}

/**
 * The driver escapes an array's elements one by one, which takes much of a spend's time. JSON escapes
 * quotes and backslashes the same way, so a list that needs no other escape is converted at once.
 */
function arrayParameter(values: unknown[]): unknown {
  const json = JSON.stringify(values);
  return /\\[^"\\]/.test(json) ? values : `{${json.slice(1, -1)}}`;
}

function columnsOf<Row>(rows: readonly Row[], ...names: (keyof Row)[]): unknown[] {
  return names.map((name) =>
    rows.length === 0 ? null : arrayParameter(rows.map((row) => row[name])),
  );
}

// After a failover or a restore we pass generation -1, which no policy has, so every copy counts as outdated.
// This SQL function is the one place where credits read the tables of libs/entitlements: the stamp
// in `customer_access` and the generation in `policies`. It must know, in the statement that writes
// a spend, that the copy it was decided on is current. Asking first would cost each spend a second
// round trip, and a suspension could commit between the two. A migration that changes either column
// must replace the function.
const WRITE = `SELECT latest_stamp, outdated, ${DATABASE_HISTORY} AS history FROM ledgerhook.write_credits(
  CASE WHEN $1::text = ${DATABASE_HISTORY} THEN $2::int ELSE -1 END,
  ${Array.from({ length: 33 }, (_, index) => `$${index + 3}`).join(', ')})`;

/**
 * One statement, which commits by itself outside a transaction. Without `assumptions`, the caller
 * holds the locks. Notices and messages are not written here.
 */
export async function writeChanges(
  database: Queryable,
  all: readonly AccountChanges[],
  now: Date,
  assumptions?: Assumptions,
): Promise<Written> {
  const gather = <Row>(rowsOf: (changes: AccountChanges) => Iterable<Row>): Row[] => {
    const rows: Row[] = [];
    for (const changes of all) for (const row of rowsOf(changes)) rows.push(row);
    return rows;
  };
  const json = (rows: unknown[]): string | null =>
    rows.length === 0 ? null : JSON.stringify(rows);
  const entries = gather((changes) => changes.entries);
  const requests = gather((changes) => changes.requests.values());
  const reservations = gather((changes) => changes.reservations);
  const settlements = gather((changes) => changes.settlements);
  const [row] = await database.query<{ latest_stamp: number; outdated: string[]; history: string }>(
    WRITE,
    [
      assumptions?.history ?? null,
      assumptions?.generation ?? null,
      ...columnsOf(assumptions?.copies ?? [], 'id', 'token', 'stamp'),
      ...columnsOf(assumptions?.newKeys ?? [], 'id', 'key', 'token'),
      ...columnsOf(
        gather((changes) => changes.draws),
        0,
        1,
      ),
      now.toISOString(),
      ...columnsOf(entries, 'holder', 'name', 'kind', 'lot', 'amount', 'reference'),
      ...columnsOf(
        requests,
        'customer',
        'key',
        'name',
        'amount',
        'balance',
        'overage',
        'reservation',
      ),
      json(gather((changes) => changes.uses)),
      ...columnsOf(
        reservations,
        'id',
        'customer',
        'filedUnder',
        'name',
        'key',
        'amount',
        'expiresAtMs',
      ),
      json(reservations.map(({ parts }) => parts)),
      ...columnsOf(settlements, 'id'),
      json(settlements),
    ],
  );
  return {
    latestStamp: row!.latest_stamp,
    history: row!.history,
    outdated: row!.outdated.map(Number),
  };
}

export async function saveNotices(
  tx: Transaction,
  notices: readonly LowBalanceNotice[],
): Promise<void> {
  if (notices.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.credit_notices
     SELECT * FROM json_populate_recordset(NULL::ledgerhook.credit_notices, $1)
     ON CONFLICT (customer, name) DO UPDATE SET level = excluded.level`,
    [JSON.stringify(notices)],
  );
}
