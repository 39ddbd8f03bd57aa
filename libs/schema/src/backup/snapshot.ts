import { SCHEMA, type Database } from '@ledgerhook/platform';

const COPIES = 'ledgerhook_snapshot';

/**
 * Copies the tables within the database, and gives a function that puts them back as they are now.
 * It is for the sandbox: it needs a superuser, and a database that is nearly empty.
 */
export async function takeSnapshot(
  database: Database,
  { except }: { except: string[] },
): Promise<() => Promise<void>> {
  const tables = await database.query<{ name: string }>(
    'SELECT tablename AS name FROM pg_tables WHERE schemaname = $1 AND tablename <> ALL($2)',
    [SCHEMA, except],
  );
  const filled = await database.query<{ name: string }>(
    tables
      .map(({ name }) => `(SELECT '${name}' AS name FROM ${SCHEMA}.${name} LIMIT 1)`)
      .join(' UNION ALL '),
  );
  await database.query(
    [
      `CREATE SCHEMA ${COPIES}`,
      ...filled.map(({ name }) => `CREATE TABLE ${COPIES}.${name} AS TABLE ${SCHEMA}.${name}`),
    ].join(';'),
  );
  const restore = [
    // Turns off foreign keys, and the triggers that keep records append-only.
    'SET LOCAL session_replication_role = replica',
    // This gives the table a new file, and so starts a new DATABASE_HISTORY. The others are faster deleted.
    `TRUNCATE ${SCHEMA}.schema_migrations`,
    ...tables.map(({ name }) => `DELETE FROM ${SCHEMA}.${name}`),
    ...filled.map(
      ({ name }) => `INSERT INTO ${SCHEMA}.${name} OVERRIDING SYSTEM VALUE TABLE ${COPIES}.${name}`,
    ),
  ].join(';');
  return async () => {
    await database.transaction((tx) => tx.query(restore));
  };
}
