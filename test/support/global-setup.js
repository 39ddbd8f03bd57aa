import { execFileSync } from 'node:child_process';
import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';

const USERS_OWN =
  /^(PG|STRIPE_|RECONCILE_|PAYLOAD_|DATABASE_|REDIS_|DATA_DIR$|POLICY_FILE$|(APP|ADMIN|FINANCE|SUPPORT|VIEWER)_API_KEY$|PORT$|HOST$|LOG_LEVEL$)/;

// Nothing here has to outlive a power cut. Tests of crashes start servers of their own.
const THROWAWAY = {
  fsync: 'off',
  full_page_writes: 'off',
  wal_init_zero: 'off',
  autovacuum: 'off',
  max_connections: 300,
};

/** A run signs in thousands of times. Its password is random, so one round of hashing does for 4,096. */
async function cheapenSignIn(url) {
  const client = new pg.Client(url);
  const salt = randomBytes(16);
  const salted = pbkdf2Sync(client.password, salt, 1, 32, 'sha256');
  const key = (name) => createHmac('sha256', salted).update(name).digest();
  const storedKey = createHash('sha256').update(key('Client Key')).digest('base64');
  const verifier = `SCRAM-SHA-256$1:${salt.toString('base64')}$${storedKey}:${key('Server Key').toString('base64')}`;
  await client.connect();
  await client.query(`ALTER ROLE CURRENT_USER PASSWORD '${verifier}'`);
  await client.end();
}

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
  await cheapenSignIn(postgres.url);
  globalThis.testRun = { folder, postgres };
  process.env.TEST_FOLDER = folder;
  process.env.TEST_POSTGRES_URL = postgres.url;
}
