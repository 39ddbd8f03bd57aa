import pg from 'pg';
import { z } from 'zod';

// A backup is gzipped, and gzip's checksums show any damage. It starts with the header as one line of
// JSON. Then each of its tables follows in COPY's binary format, cut into blocks that start with
// their length. An empty block ends the table.
// Release 0.1.0 wrote each table in COPY's text format instead, and ended it with the line `\.`.

export const FORMAT = 'ledgerhook-backup-2';
export const TEXT_FORMAT = 'ledgerhook-backup-1';
export const LENGTH_BYTES = 4;

export const header = z.object({
  format: z.enum([FORMAT, TEXT_FORMAT]),
  takenAt: z.iso.datetime(),
  migrations: z.array(z.string()),
  tables: z.array(z.object({ name: z.string(), columns: z.array(z.string()) })),
  sequences: z.array(z.object({ name: z.string(), value: z.string() })),
});
export type BackupHeader = z.output<typeof header>;

export const COPY_SETTINGS =
  'SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0';

// Unlogged tables are left out. They hold only locks, and a read replica cannot read them.
export const TABLES = `SELECT relname AS name, ARRAY(
    SELECT attname::text FROM pg_attribute
    WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum
  ) AS columns
  FROM pg_class WHERE relnamespace = to_regnamespace('ledgerhook') AND relkind = 'r'
    AND relpersistence = 'p' AND relname <> 'schema_migrations' ORDER BY relname`;

export type BackupTable = BackupHeader['tables'][0];

export const qualified = (name: string): string => `ledgerhook.${pg.escapeIdentifier(name)}`;

export function copyTarget({ name, columns }: BackupTable): string {
  return `${qualified(name)} (${columns.map(pg.escapeIdentifier).join(', ')})`;
}
