import { SCHEMA, type Database } from '@ledgerhook/platform';
import type { Mode } from '@ledgerhook/settings';
import { MIGRATIONS } from './migrations/index.js';

interface Server {
  major: number;
  encoding: string;
  isReadOnly: boolean;
  isDurable: boolean;
  /** In our schema, or that schema itself where it is not there yet. */
  mayCreate: boolean;
  isInstalled: boolean;
}

export interface DatabaseFacts extends Server {
  mode: Mode | null;
  migrationsToRun: number;
  isOfNewerVersion: boolean;
}

/** What a start would find. It writes nothing. */
export async function inspectDatabase(database: Database): Promise<DatabaseFacts> {
  const [server] = await database.query<Server>(
    `SELECT current_setting('server_version_num')::int / 10000 AS major,
       current_setting('server_encoding') AS encoding,
       current_setting('transaction_read_only') = 'on' AS "isReadOnly",
       current_setting('fsync') = 'on' AS "isDurable",
       coalesce(has_schema_privilege(to_regnamespace($1)::oid, 'CREATE'),
         has_database_privilege(current_database(), 'CREATE')) AS "mayCreate",
       to_regclass('ledgerhook.installation') IS NOT NULL AS "isInstalled"`,
    [SCHEMA],
  );
  const [installed] = server!.isInstalled
    ? await database.query<{ mode: Mode | null; names: string[] }>(
        `SELECT (SELECT mode FROM ledgerhook.installation),
           ARRAY(SELECT name::text FROM ledgerhook.schema_migrations) AS names`,
      )
    : [];
  const run = installed?.names ?? [];
  const known = MIGRATIONS.map(({ name }) => name);
  return {
    ...server!,
    mode: installed?.mode ?? null,
    migrationsToRun: known.filter((name) => !run.includes(name)).length,
    isOfNewerVersion: run.some((name) => !known.includes(name)),
  };
}

export async function databaseTimeMs(database: Database): Promise<number> {
  const [row] = await database.query<{ now: Date }>('SELECT clock_timestamp() AS now');
  return row!.now.getTime();
}
