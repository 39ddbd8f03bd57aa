import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Database, errorText, StartupError } from '@ledgerhook/platform';
import { previewSettings, processVariables } from '@ledgerhook/settings';
import { inspectDatabase } from '@ledgerhook/schema';
import { ignoredLiveEvents, PayloadKeys } from '@ledgerhook/webhook';
import { localDatabase } from './local-service.js';

function failed(error: unknown): never {
  throw new StartupError(`The live events were not exported: ${errorText(error)}`);
}

/** Gives the number of files, and the reason for each event that has none. */
async function writeEvents(
  database: Database,
  keys: PayloadKeys,
  folder: string,
): Promise<{ written: number; leftOut: string[] }> {
  const { mode, migrationsToRun } = await inspectDatabase(database);
  if (mode !== 'test') throw new Error('this is not the database of a test install.');
  if (migrationsToRun > 0)
    throw new Error('the database is from an older release. Run `ledgerhook migrate` first.');
  // The payloads hold personal data.
  await mkdir(folder, { recursive: true, mode: 0o700 });
  if ((await readdir(folder)).length > 0)
    throw new Error(`${folder} is not empty. Choose another folder.`);

  let written = 0;
  const leftOut: string[] = [];
  for await (const { seq, payload } of ignoredLiveEvents(database, keys)) {
    if (!Buffer.isBuffer(payload)) {
      leftOut.push(payload.reason);
      continue;
    }
    await writeFile(join(folder, `${String(seq).padStart(12, '0')}.json`), payload, {
      mode: 0o600,
    });
    written++;
  }
  return { written, leftOut };
}

/** Changes nothing in the database, and works whether or not the service is running. */
export async function exportLiveEvents(folder: string): Promise<void> {
  const variables = processVariables();
  const keys = new PayloadKeys(previewSettings(variables).settings);
  const server =
    (await localDatabase(variables).catch(failed)) ??
    failed('there is no database here. Run this where the service runs, or set DATABASE_URL.');
  try {
    const database = await Database.connect(server.url, 1).catch(failed);
    const { written, leftOut } = await writeEvents(database, keys, folder)
      .catch(failed)
      .finally(() => database.close());
    if (written + leftOut.length === 0)
      return console.log('No live event has reached this install.');
    console.log(
      `Live events written to ${folder}: ${written}. They hold personal data. Next:\n` +
        '  1. Stop the service. If it was running just now, export again, into a new folder.\n' +
        '  2. Point DATABASE_URL at an empty database, or move the folder postgres out of DATA_DIR.\n' +
        '  3. Start the service with STRIPE_MODE=live.\n' +
        `  4. Run: ledgerhook send ${folder}`,
    );
    if (leftOut.length === 0) return;
    console.error(`Left out: ${leftOut.length}. ${[...new Set(leftOut)].join(' ')}`);
    process.exitCode = 1;
  } finally {
    await server.stop();
  }
}
