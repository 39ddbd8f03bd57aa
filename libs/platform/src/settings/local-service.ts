import { isIPv6 } from 'node:net';
import { join, resolve } from 'node:path';
import { visitEmbeddedPostgres, type EmbeddedPostgres } from '../embedded/embedded-postgres.js';
import { StartupError } from '../startup-error.js';
import { readTextFile } from '../text.js';
import { checkEnvironment, commaList, type Variables } from './environment.js';
import { GENERATED } from './settings.js';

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
  const host =
    HOST === '0.0.0.0' || HOST === '::' ? '127.0.0.1' : isIPv6(HOST) ? `[${HOST}]` : HOST;
  return { url: `http://${host}:${PORT}/webhooks/stripe`, secret: commaList(secrets)[0]! };
}

/** The database of a service with these variables; null where it would be embedded and is not made yet. */
export async function localDatabase(variables: Variables): Promise<EmbeddedPostgres | null> {
  const { DATABASE_URL, DATA_DIR } = checkEnvironment(variables);
  if (DATABASE_URL === undefined) return visitEmbeddedPostgres(resolve(DATA_DIR));
  return { url: DATABASE_URL, stop: () => Promise.resolve() };
}
