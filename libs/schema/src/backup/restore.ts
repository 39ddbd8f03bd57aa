import { Readable } from 'node:stream';
import { finished, pipeline } from 'node:stream/promises';
import type pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { MigrationExecutor } from 'typeorm';
import {
  SCHEMA,
  takeLock,
  StartupError,
  type Database,
  type Transaction,
} from '@ledgerhook/platform';
import { requireUtf8 } from '../migrate.js';
import {
  COPY_SETTINGS,
  copyTarget,
  qualified,
  TABLES,
  TEXT_FORMAT,
  type BackupHeader,
  type BackupTable,
} from './backup-format.js';
import { BackupReader } from './backup-reader.js';

const FOREIGN_KEYS = `SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS drop,
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid)) AS add
  FROM pg_constraint WHERE contype = 'f' AND connamespace = 'ledgerhook'::regnamespace`;

// A key that a view relies on cannot be dropped, so it stays.
const INDEXES = `SELECT
    CASE WHEN key.oid IS NULL THEN format('DROP INDEX %s', indexrelid::regclass)
      ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', indrelid::regclass, conname) END AS drop,
    pg_get_indexdef(indexrelid) || CASE WHEN key.oid IS NULL THEN ''
      ELSE format('; ALTER TABLE %s ADD CONSTRAINT %I %s USING INDEX %2$I', indrelid::regclass, conname,
        CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END) END AS add
  FROM pg_index LEFT JOIN pg_constraint key ON conindid = indexrelid
  WHERE indrelid = ANY($1::text[]::regclass[]) AND indimmediate AND NOT indisexclusion AND NOT EXISTS (
    SELECT FROM pg_depend WHERE refclassid = 'pg_constraint'::regclass AND refobjid = key.oid AND deptype = 'n')
  ORDER BY indrelid, indexrelid`;

/** The schema as it was when the backup was taken. The next start brings it up to date. */
async function createSchema(tx: Transaction, { migrations }: BackupHeader): Promise<void> {
  await takeLock(tx, 'migration');
  await requireUtf8(tx);
  if ((await tx.query(TABLES)).length > 0) {
    throw new StartupError(
      'This database holds Ledgerhook data, and a restore overwrites nothing. Point DATABASE_URL at an ' +
        'empty database, or for the embedded one move the folder postgres out of DATA_DIR.',
    );
  }
  if (!(await tx.runner.hasSchema(SCHEMA))) await tx.query(`CREATE SCHEMA ${SCHEMA}`);
  const executor = new MigrationExecutor(tx.runner.dataSource, tx.runner);
  const known = (await executor.getPendingMigrations()).filter(({ name }) =>
    migrations.includes(name),
  );
  if (known.length < migrations.length)
    throw new StartupError('A newer Ledgerhook took this backup. Upgrade this one.');
  for (const migration of known) await executor.executeMigration(migration);
}

/**
 * Rows come table by table, and as they were: no trigger adds to them, and no key minds their order.
 * Building an index afterwards is several times as fast as adding to it row by row.
 */
async function withoutRules(
  tx: Transaction,
  tables: string[],
  load: () => Promise<void>,
): Promise<void> {
  const dropAll = async (sql: string, values?: unknown[]): Promise<string[]> => {
    const rules = await tx.query<{ drop: string; add: string }>(sql, values);
    for (const { drop } of rules) await tx.query(drop);
    return rules.map(({ add }) => add);
  };
  const foreignKeys = await dropAll(FOREIGN_KEYS);
  const indexes = await dropAll(INDEXES, [tables]);
  for (const table of tables) await tx.query(`ALTER TABLE ${table} DISABLE TRIGGER USER`);
  await tx.query(`TRUNCATE ${tables.join(', ')}`);
  await load();
  for (const table of tables) await tx.query(`ALTER TABLE ${table} ENABLE TRIGGER USER`);
  for (const add of [...indexes, ...foreignKeys]) await tx.query(add);
}

/** Into an empty database, in one transaction. Gives the time at which the backup was taken. */
export async function restoreBackup(database: Database, file: Readable): Promise<Date> {
  const reader = new BackupReader(file);
  const header = await reader.header();
  const isText = header.format === TEXT_FORMAT;
  await database.transaction(async (tx) => {
    await tx.query(COPY_SETTINGS);
    await createSchema(tx, header);
    const ours = (await tx.query<BackupTable>(TABLES)).map(({ name }) => name);
    const client = (await tx.runner.connect()) as pg.Client;
    await withoutRules(tx, ours.map(qualified), async () => {
      for (const table of header.tables) {
        const rows = isText ? reader.textTable() : reader.binaryTable();
        // FREEZE saves the first vacuum from writing every page again.
        const copy = `COPY ${copyTarget(table)} FROM STDIN (FORMAT ${isText ? 'text' : 'binary'}, FREEZE)`;
        // The others are BullMQ's, whose jobs are only wake-ups.
        if (ours.includes(table.name)) await pipeline(rows, client.query(copyFrom(copy)));
        else await finished(Readable.from(rows).resume());
      }
      await reader.end();
    });
    await tx.query(
      `SELECT setval(to_regclass('ledgerhook.' || quote_ident(name)), value)
       FROM json_to_recordset($1) AS sequence(name text, value bigint)`,
      [JSON.stringify(header.sequences)],
    );
    await tx.query(`ANALYZE ${ours.map(qualified).join(', ')}`);
  });
  return new Date(header.takenAt);
}
