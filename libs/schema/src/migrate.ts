import { Column, Entity, MigrationExecutor, PrimaryColumn } from 'typeorm';
import {
  StartupError,
  SCHEMA,
  takeLock,
  type Database,
  type Queryable,
  type Transaction,
} from '@ledgerhook/platform';
import type { Mode } from '@ledgerhook/settings';
import { MIGRATIONS } from './migrations/index.js';

/** It has one row, from the first start on. */
@Entity('installation')
class Installation {
  @PrimaryColumn('boolean') onlyRow!: boolean;
  @Column('text') mode!: Mode;
  @Column('timestamptz') installedAt!: Date;
}

/** Brings the schema up to date, and says how many migrations that took. */
export async function migrateSchema(tx: Transaction): Promise<number> {
  // Another process may be in the middle of a long migration.
  await tx.query(`SET LOCAL lock_timeout = 0`);
  await tx.query(`SET LOCAL statement_timeout = 0`);
  await takeLock(tx, 'migration');
  await requireUtf8(tx);
  // IF NOT EXISTS would need the right to create schemas even where ours was made for us.
  if (!(await tx.runner.hasSchema(SCHEMA))) await tx.query(`CREATE SCHEMA ${SCHEMA}`);

  const executor = new MigrationExecutor(tx.runner.dataSource, tx.runner);
  const known = new Set(MIGRATIONS.map((migration) => migration.name));
  const unknown = (await executor.getExecutedMigrations()).find(({ name }) => !known.has(name));
  if (unknown) {
    throw new StartupError(
      `A newer Ledgerhook has migrated this database (${unknown.name}). Upgrade this one.`,
    );
  }
  return (await executor.executePendingMigrations()).length;
}

/** What a start does: it also binds the database to one Stripe mode. Says whether it was new. */
export function migrate(database: Database, mode: Mode, now: Date): Promise<{ isNew: boolean }> {
  return database.transaction(async (tx) => {
    await migrateSchema(tx);
    return { isNew: await claimMode(tx, mode, now) };
  });
}

export async function requireUtf8(tx: Transaction): Promise<void> {
  const [row] = await tx.query<{ server_encoding: string }>('SHOW server_encoding');
  if (row?.server_encoding !== 'UTF8') {
    throw new StartupError('DATABASE_URL must name a database whose encoding is UTF8.');
  }
}

/** For settings that ask for another mode than the one that the database has. */
export function adviceOnOtherMode(stored: Mode): string {
  const advice = 'Give each mode a DATABASE_URL or a DATA_DIR of its own.';
  if (stored === 'live') return advice;
  return `${advice} To keep the live events that have reached this one, first run \`ledgerhook export-live-events FOLDER\`.`;
}

async function claimMode(tx: Transaction, mode: Mode, now: Date): Promise<boolean> {
  const [stored] = await tx.repository(Installation).find();
  if (!stored) {
    await tx.repository(Installation).insert({ onlyRow: true, mode, installedAt: now });
  } else if (stored.mode !== mode) {
    throw new StartupError(
      `This database holds ${stored.mode} data, but STRIPE_MODE or STRIPE_SECRET_KEY asks for ` +
        `${mode} mode. ${adviceOnOtherMode(stored.mode)}`,
    );
  }
  return !stored;
}

/** When the service first started on this database. */
export async function installedAt(database: Queryable): Promise<Date> {
  return (await database.repository(Installation).findOneByOrFail({ onlyRow: true })).installedAt;
}
