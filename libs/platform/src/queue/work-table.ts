import { randomUUID } from 'node:crypto';
import type { Clock } from '../clock.js';
import type { Queryable } from '../database/database.js';
import { backoffMs } from '../time.js';

// In a transaction, `now()` is the time at which it began. A lease that another worker has taken
// since then seems too far in the future, and without this margin `bringAllForward` would end it.
const CLAIMED_SINCE_MS = 5 * 60_000;

interface Definition {
  /** With its schema. The table has a nullable uuid column `lease`. */
  table: string;
  id: { column: string; type: 'bigint' | 'text' };
  /** When the row is next due; null once it is finished. A claim puts it off by `leaseMs`. */
  dueAt: string;
  /** An integer column. */
  failures: string;
  leaseMs: number;
  /** The delay doubles from `firstMs` to `mostMs`. After `failuresMax` failures the work is given up. */
  retry: {
    firstMs: number;
    mostMs: number;
    failuresMax?: number;
    /** The largest share of a delay that is taken off at random. Half by default. */
    jitter?: number;
  };
}

export interface Claim<Id> {
  id: Id;
  lease: string;
  failures: number;
  /** A worker had claimed it before, and did not release it in time. */
  wasAbandoned: boolean;
}

type Held<Id> = Pick<Claim<Id>, 'id' | 'lease' | 'failures'>;

export interface Release<Id> extends Held<Id> {
  /** Null when the work is done or given up. */
  retryInMs: number | null;
}

/** The table's own part of a release. Both may name the row as `work`, and its release as `released`. */
interface OwnColumns {
  /** Further fields of each release, such as `state text, reason text`. */
  fields?: string;
  /** Such as `state = released.state`. */
  set: string;
  /** When a release counts although the row was taken over, such as `released.state = 'delivered'`. */
  countsWithoutLease?: string;
}

/**
 * Claims, retries and gives up the rows of one table of work. It goes by the database's clock, so
 * a worker whose own clock is ahead does not take the others' rows for abandoned.
 */
export class WorkTable<Id extends string | number> {
  private static readonly all: Definition[] = [];

  constructor(private readonly definition: Definition) {
    WorkTable.all.push(definition);
  }

  /** After a clock was ahead: in every table, whatever is put off for longer than a lease is due now. */
  static async bringAllForward(database: Queryable, clock: Clock): Promise<void> {
    for (const { table, dueAt, leaseMs } of WorkTable.all) {
      await database.query(
        `UPDATE ${table} SET ${dueAt} = ${clock.inSql()} WHERE ${dueAt} > ${clock.inSql(leaseMs + CLAIMED_SINCE_MS)}`,
      );
    }
  }

  /** SQL for a job type's `due`. */
  due(clock: Clock, limit: number, { where = 'true', order = '' } = {}): string {
    const { table, id, dueAt } = this.definition;
    return `SELECT ${id.column} FROM ${table} WHERE ${dueAt} <= ${clock.inSql()} AND ${where}
      ORDER BY ${order || dueAt}, ${id.column} LIMIT ${limit}`;
  }

  /** Takes those of the rows that are still due. `returning` lists further columns of `work`. */
  claim<Row = object>(
    database: Queryable,
    clock: Clock,
    ids: readonly Id[],
    returning?: string,
  ): Promise<(Claim<Id> & Row)[]> {
    const { table, id, dueAt, failures, leaseMs } = this.definition;
    return database.query(
      `WITH due AS MATERIALIZED (
         SELECT ${id.column} AS due_id, lease IS NOT NULL AS was_abandoned FROM ${table}
         WHERE ${id.column} = ANY($1) AND ${dueAt} <= ${clock.inSql()} FOR UPDATE SKIP LOCKED
       )
       UPDATE ${table} AS work SET lease = $2, ${dueAt} = ${clock.inSql(leaseMs)}
       FROM due WHERE ${id.column} = ANY($1) AND ${id.column} = due_id
       RETURNING due_id AS id, lease, ${failures} AS failures, was_abandoned AS "wasAbandoned"
         ${returning ? `, ${returning}` : ''}`,
      [ids, randomUUID()],
    );
  }

  /** Finds and claims in one statement. `pick` selects the ids of due rows, FOR UPDATE SKIP LOCKED. */
  claimPicked<Row>(
    database: Queryable,
    clock: Clock,
    pick: string,
    returning: string,
  ): Promise<(Held<Id> & Row)[]> {
    const { table, id, dueAt, failures, leaseMs } = this.definition;
    return database.query(
      `UPDATE ${table} AS work SET lease = $1, ${dueAt} = ${clock.inSql(leaseMs)}
       WHERE ${id.column} = ANY(ARRAY(${pick}))
       RETURNING ${id.column} AS id, lease, ${failures} AS failures, ${returning}`,
      [randomUUID()],
    );
  }

  /** Starts the lease anew. False if another worker has taken the row over. */
  async renew(database: Queryable, clock: Clock, claim: Held<Id>): Promise<boolean> {
    const { table, id, dueAt, leaseMs } = this.definition;
    const rows = await database.query(
      `UPDATE ${table} SET ${dueAt} = ${clock.inSql(leaseMs)}
       WHERE ${id.column} = $1 AND lease = $2 RETURNING true`,
      [claim.id, claim.lease],
    );
    return rows.length > 0;
  }

  done({ id, lease, failures }: Held<Id>): Release<Id> {
    return { id, lease, failures, retryInMs: null };
  }

  /** For an outage or a next step, which uses up no attempt. */
  postponed({ id, lease, failures }: Held<Id>, retryInMs = 0): Release<Id> {
    return { id, lease, failures, retryInMs };
  }

  failed({ id, lease, failures: earlier }: Held<Id>): Release<Id> {
    const { firstMs, mostMs, failuresMax = Infinity, jitter = 0.5 } = this.definition.retry;
    const failures = earlier + 1;
    const retryInMs =
      failures < failuresMax
        ? backoffMs(failures, firstMs, mostMs, Math.random() * jitter * 2)
        : null;
    return { id, lease, failures, retryInMs };
  }

  /** Gives the ids that it released. A row that another worker has taken over is left to that one. */
  async release<Row extends Release<Id>>(
    database: Queryable,
    clock: Clock,
    releases: readonly Row[],
    own?: OwnColumns,
  ): Promise<Id[]> {
    if (releases.length === 0) return [];
    const { table, id, dueAt, failures } = this.definition;
    const rows = await database.query<{ id: Id }>(
      `UPDATE ${table} AS work SET lease = NULL, ${failures} = released.failures,
         ${dueAt} = ${clock.inSql()} + released."retryInMs" * interval '1 ms' ${own ? `, ${own.set}` : ''}
       FROM json_to_recordset($1) AS released(id ${id.type}, lease uuid, failures int,
         "retryInMs" float8 ${own?.fields ? `, ${own.fields}` : ''})
       WHERE work.${id.column} = ANY($2) AND work.${id.column} = released.id
         AND (work.lease = released.lease OR ${own?.countsWithoutLease ?? 'false'})
       RETURNING released.id`,
      [JSON.stringify(releases), releases.map((release) => release.id)],
    );
    return rows.map((row) => row.id);
  }
}
