import { errorText, QueueBackend, StartupError } from '@ledgerhook/platform';
import { checkEnvironment, processVariables } from '@ledgerhook/settings';
import { migrateSchema } from '@ledgerhook/schema';
import { openDatabase } from '../open-database.js';
import { databaseToFill } from './local-service.js';

/** What a start does to the database, as a step of its own. It needs no secret but the database's. */
export async function migrateDatabase(): Promise<void> {
  const variables = processVariables();
  const { DATABASE_DIRECT_URL, REDIS_URL } = checkEnvironment(variables);
  const server = await databaseToFill(variables).catch((error: unknown) => {
    throw new StartupError(errorText(error));
  });
  try {
    const database = await openDatabase(server.url, 2);
    const count = await database.transaction(migrateSchema).finally(() => database.close());
    if (!REDIS_URL) {
      const queue = new QueueBackend(DATABASE_DIRECT_URL ?? server.url, null);
      await queue.start().finally(() => queue.close());
    }
    console.log(
      count === 0
        ? 'The database is up to date. Nothing was changed.'
        : `Migrations run: ${count}. The database is up to date.`,
    );
  } finally {
    await server.stop();
  }
}
