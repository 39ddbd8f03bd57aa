import { startTemporaryPostgres } from '@ledgerhook/embedded-postgres';
import { StartupError } from '@ledgerhook/platform/local';
import type { SandboxAddress } from '@ledgerhook/testing';
import type { SandboxFlags } from './start.js';

const FLAG_OF: Record<string, string> = {
  PORT: '--port',
  HOST: '--host',
  APP_API_KEY: '--api-key',
  ADMIN_API_KEY: '--admin-key',
};

/** The service's errors name its settings, which the sandbox does not read. */
function inTermsOfFlags(message: string): string {
  return message
    .replace('PORT and HOST', '--port and --host')
    .replace(/^(PORT|HOST|APP_API_KEY|ADMIN_API_KEY)\b/gm, (name) => FLAG_OF[name]!)
    .replace(/, or set DATABASE_URL| Or set DATABASE_URL\./, '');
}

function greeting({ url, apiKey, adminKey, webhookSecret, now }: SandboxAddress): string {
  return `The sandbox is listening on ${url}. Its clock stands at ${now} until you move it.
  Controls        ${url}/console/sandbox#key=${encodeURIComponent(adminKey)}
  API key         ${apiKey}
  Admin key       ${adminKey}
  Webhook secret  ${webhookSecret}
Stripe is a stand-in, and the database is temporary. Ctrl-C deletes it.`;
}

export async function runSandbox(flags: SandboxFlags): Promise<void> {
  const interrupted = new Promise<void>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve());
    if (flags.untilStdinCloses) process.stdin.on('close', resolve).on('end', resolve).resume();
  });
  // The PostgreSQL driver reads PG* by itself, whatever the settings say.
  for (const name of Object.keys(process.env)) if (name.startsWith('PG')) delete process.env[name];

  // PostgreSQL sets itself up while the service's code is loaded.
  const postgres = startTemporaryPostgres(process.env.POSTGRES_BIN);
  const stopping = new AbortController();
  const running = import('./start.js')
    .then(({ startSandbox }) => startSandbox(flags, postgres.ready, stopping.signal))
    .then((address) => console.log(flags.json ? JSON.stringify(address) : greeting(address)));
  try {
    await Promise.race([running.then(() => interrupted), interrupted]);
  } catch (error) {
    throw error instanceof StartupError ? new StartupError(inTermsOfFlags(error.message)) : error;
  } finally {
    stopping.abort();
    await postgres.remove();
  }
  process.exit(0);
}
