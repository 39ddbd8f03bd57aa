import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const USERS_OWN =
  /^(PG|STRIPE_|RECONCILE_|PAYLOAD_|DATABASE_|REDIS_|DATA_DIR$|POLICY_FILE$|(APP|ADMIN|FINANCE|SUPPORT|VIEWER)_API_KEY$|PORT$|HOST$|LOG_LEVEL$)/;

// Nothing here has to outlive a power cut. Tests of crashes start servers of their own.
const THROWAWAY = {
  fsync: 'off',
  full_page_writes: 'off',
  autovacuum: 'off',
  max_connections: 300,
};

/** Starts one real PostgreSQL for the run. Each service under test gets a database of its own in it. */
export default async function globalSetup({ rootDir }) {
  // Whatever the user's shell names is out of every test's reach, child processes included.
  for (const name of Object.keys(process.env)) if (USERS_OWN.test(name)) delete process.env[name];

  execFileSync(process.execPath, [join(rootDir, 'scripts/build-if-stale.js')], {
    stdio: 'inherit',
  });
  const { startEmbeddedPostgres } =
    await import('../../dist/libs/embedded-postgres/src/embedded-postgres.js');
  const folder = mkdtempSync(join(tmpdir(), 'ledgerhook-test-'));
  const postgres = await startEmbeddedPostgres(join(folder, 'postgres'), { settings: THROWAWAY });
  globalThis.testRun = { folder, postgres };
  process.env.TEST_FOLDER = folder;
  process.env.TEST_POSTGRES_URL = postgres.url;
}
