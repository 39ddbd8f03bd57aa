import { Readable, type Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { constants, gzip } from 'node:zlib';
import type pg from 'pg';
import { to as copyTo } from 'pg-copy-streams';
import { TolerantClient, StartupError } from '@ledgerhook/platform';
import {
  COPY_SETTINGS,
  copyTarget,
  FORMAT,
  LENGTH_BYTES,
  qualified,
  TABLES,
  type BackupHeader,
  type BackupTable,
} from './backup-format.js';

const BLOCK_BYTES = 2 ** 20;
const COMPRESSED_AT_ONCE = 3;

// Gzip files can be joined, so each block is compressed by itself, and several at a time.
const compressed = (block: Buffer): Promise<Buffer> =>
  promisify(gzip)(block, { level: constants.Z_BEST_SPEED, chunkSize: BLOCK_BYTES / 4 });

async function* blocksOf(table: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let chunks: Buffer[] = [];
  let bytes = 0;
  const takeBlock = (): Buffer => {
    const block = Buffer.concat([Buffer.alloc(LENGTH_BYTES), ...chunks]);
    block.writeUInt32BE(bytes);
    [chunks, bytes] = [[], 0];
    return block;
  };
  for await (const chunk of table) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes >= BLOCK_BYTES) yield takeBlock();
  }
  if (bytes > 0) yield takeBlock();
  yield takeBlock();
}

async function beginSnapshot(client: pg.Client, now: Date): Promise<BackupHeader> {
  const rowsOf = async <T extends object>(sql: string): Promise<T[]> =>
    (await client.query<T>(sql)).rows;
  const names = (await rowsOf<BackupTable>(TABLES)).map(({ name }) => qualified(name));
  if (names.length === 0) throw new StartupError('This database holds no Ledgerhook data.');
  // The locks come before the snapshot, and hold up nothing but a migration.
  await client.query(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ${COPY_SETTINGS};
    LOCK ${names.join(', ')} IN ACCESS SHARE MODE`);
  const migrations = await rowsOf<{ name: string }>(
    'SELECT name FROM ledgerhook.schema_migrations',
  );
  return {
    format: FORMAT,
    takenAt: now.toISOString(),
    migrations: migrations.map(({ name }) => name),
    tables: await rowsOf(TABLES),
    // Sequences are outside the snapshot. Read after it began, they are ahead of every row in it.
    sequences: await rowsOf(
      `SELECT sequencename AS name, last_value::text AS value FROM pg_sequences
       WHERE schemaname = 'ledgerhook' AND last_value IS NOT NULL`,
    ),
  };
}

/** Writes one moment of the whole schema, while the service goes on. */
export async function writeBackup(databaseUrl: string, output: Writable, now: Date): Promise<void> {
  // A connection of its own: one that is left in the middle of a COPY can only be dropped.
  const client = new TolerantClient({
    connectionString: databaseUrl,
    connectionTimeoutMillis: 3000,
  });
  async function* contents(): AsyncGenerator<Buffer> {
    await client.connect();
    const header = await beginSnapshot(client, now);
    yield Buffer.from(`${JSON.stringify(header)}\n`);
    for (const table of header.tables)
      yield* blocksOf(client.query(copyTo(`COPY ${copyTarget(table)} TO STDOUT (FORMAT binary)`)));
  }
  const blocks = Readable.from(contents(), { highWaterMark: 1 });
  await pipeline(blocks.map(compressed, { concurrency: COMPRESSED_AT_ONCE }), output).finally(() =>
    client.end(),
  );
}
