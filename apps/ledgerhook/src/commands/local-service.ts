import { isIPv6 } from 'node:net';
import { join, resolve } from 'node:path';
import {
  startEmbeddedPostgres,
  visitEmbeddedPostgres,
  type EmbeddedPostgres,
} from '@ledgerhook/embedded-postgres';
import { StartupError, readTextFile } from '@ledgerhook/platform/local';
import { checkEnvironment, commaList, GENERATED, type Variables } from '@ledgerhook/settings';

function originOf(host: string, port: string): string {
  const isAny = host === '0.0.0.0' || host === '::';
  return `http://${isAny ? '127.0.0.1' : isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Where a service with these variables takes webhooks. Needs no other setting, and generates none. */
export function localWebhookEndpoint(variables: Variables): { url: string; secret: string } {
  const { HOST, PORT, DATA_DIR, STRIPE_WEBHOOK_SECRET } = checkEnvironment(variables);
  const secrets =
    STRIPE_WEBHOOK_SECRET ?? readTextFile(join(DATA_DIR, GENERATED.STRIPE_WEBHOOK_SECRET.file));
  if (secrets === null) {
    throw new StartupError(
      'There is no secret to sign with. Set STRIPE_WEBHOOK_SECRET, or run this in the folder where the service runs.',
    );
  }
  return { url: `${originOf(HOST, PORT)}/webhooks/stripe`, secret: commaList(secrets)[0]! };
}

/** Where a service with these variables listens, and its admin key. */
export function localAdminApi(variables: Variables): { url: string; key: string } {
  const { HOST, PORT, DATA_DIR, ADMIN_API_KEY } = checkEnvironment(variables);
  const keys = ADMIN_API_KEY ?? readTextFile(join(DATA_DIR, GENERATED.ADMIN_API_KEY.file));
  if (keys === null) {
    throw new StartupError(
      'There is no admin key. Set ADMIN_API_KEY, or run this in the folder where the service runs.',
    );
  }
  return { url: originOf(HOST, PORT), key: commaList(keys)[0]! };
}

/** The database of a service with these variables; null where it would be embedded and is not made yet. */
export function localDatabase(variables: Variables): Promise<EmbeddedPostgres | null> {
  return databaseOf(variables, visitEmbeddedPostgres);
}

/** The same, but an embedded one is made if it must be, and is refused while a service has it. */
export function databaseToFill(variables: Variables): Promise<EmbeddedPostgres> {
  return databaseOf(variables, startEmbeddedPostgres);
}

async function databaseOf<Embedded>(
  variables: Variables,
  embedded: (dataDir: string, options: { bin?: string }) => Promise<Embedded>,
): Promise<Embedded | EmbeddedPostgres> {
  const { DATABASE_URL, DATA_DIR, POSTGRES_BIN } = checkEnvironment(variables);
  if (DATABASE_URL === undefined) return embedded(resolve(DATA_DIR), { bin: POSTGRES_BIN });
  return { url: DATABASE_URL, stop: () => Promise.resolve() };
}
