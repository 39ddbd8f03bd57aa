import { randomBytes } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Clock, Database, errorText, StartupError } from '@ledgerhook/platform';
import { processVariables } from '@ledgerhook/settings';
import { syncFolder } from '@ledgerhook/embedded-postgres';
import { databaseToFill, localDatabase } from './local-service.js';
import { restoreBackup, writeBackup, MIGRATIONS } from '@ledgerhook/schema';

const failure =
  (what: string) =>
  (error: unknown): never => {
    throw new StartupError(`${what}: ${errorText(error)}`);
  };

/** Works whether or not the service is running. The file gets its name only once it is whole. */
export async function backup(file: string): Promise<void> {
  const failed = failure('No backup was taken');
  if (existsSync(file)) failed(`${file} exists already. Choose another name.`);
  const server =
    (await localDatabase(processVariables()).catch(failed)) ??
    failed('there is no database here. Run this where the service runs, or set DATABASE_URL.');
  const draft = `${file}.${randomBytes(4).toString('hex')}.partial`;
  try {
    const output = createWriteStream(draft, { flags: 'wx', mode: 0o600, flush: true });
    await writeBackup(server.url, output, new Clock().now());
    await rename(draft, file);
    syncFolder(dirname(file));
  } catch (error) {
    await rm(draft, { force: true });
    failed(error);
  } finally {
    await server.stop();
  }
  console.log(`Wrote ${file}. It holds personal data, and none of your keys.`);
}

export async function restore(file: string): Promise<void> {
  const failed = failure('Nothing was restored');
  const input = await open(file).catch(failed);
  const server = await databaseToFill(processVariables()).catch(failed);
  try {
    const database = await Database.connect(server.url, 1, MIGRATIONS).catch(failed);
    const takenAt = await restoreBackup(database, input.createReadStream())
      .catch(failed)
      .finally(() => database.close());
    console.log(
      `Restored the backup of ${takenAt.toISOString()}.\n` +
        'Start the service, and run `ledgerhook reconcile` to bring in what has happened since.',
    );
  } finally {
    await server.stop();
  }
}
