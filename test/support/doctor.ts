import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from '@jest/globals';
import { startEmbeddedPostgres, type EmbeddedPostgres } from '@ledgerhook/embedded-postgres';
import { runChecks } from '../../apps/ledgerhook/src/commands/doctor/doctor.js';
import { KEYS } from './api.js';
import type { perTest } from './ledgerhook.js';
import { newFolder } from './postgres.js';
import { run } from './process.js';
import { newAccount } from './stripe.js';

export const STRIPE_KEY = 'rk_test_notToBeShown';
export const URL_AT_STRIPE =
  'https://billing.example/tokenNotToBeShown/webhooks/stripe?key=notToBeShown';
export const now = () => Math.floor(Date.now() / 1000);

export function folderWith(policy: string) {
  const cwd = newFolder();
  writeFileSync(join(cwd, 'ledgerhook.yaml'), policy);
  return cwd;
}

/** Doctor warns of the run's server, which does not sync to disk. This gives a file one that does. */
export function withDurableServer() {
  const unsyncedUrl = process.env.TEST_POSTGRES_URL!;
  let server: EmbeddedPostgres;
  beforeAll(async () => {
    server = await startEmbeddedPostgres(newFolder());
    process.env.TEST_POSTGRES_URL = server.url;
  });
  afterAll(async () => {
    process.env.TEST_POSTGRES_URL = unsyncedUrl;
    await server.stop();
  });
  return { unsyncedUrl };
}

type Env = Record<string, string | undefined>;

/** Runs the command as a process of its own. */
export async function doctorProcess(env: Env = {}, cwd = newFolder()) {
  const { code, stdout, stderr } = await run(['doctor', '--json'], { cwd, env });
  expect(stderr).toBe('');
  return reportOf(env, code, stdout);
}

/** Runs the same checks in this process, which is much faster. */
export async function doctor(env: Env = {}, cwd = newFolder()) {
  const paths = {
    POLICY_FILE: join(cwd, 'ledgerhook.yaml'),
    DATA_DIR: join(cwd, env.DATA_DIR ?? '.ledgerhook'),
  };
  const result = await runChecks(() => ({ ...env, ...paths }));
  return reportOf(
    env,
    result.ok ? 0 : 1,
    JSON.stringify(result).replaceAll(`${cwd}/ledgerhook.yaml`, 'ledgerhook.yaml'),
  );
}

function reportOf(env: Env, code: number | string, stdout: string) {
  const password =
    env.DATABASE_URL && URL.canParse(env.DATABASE_URL) && new URL(env.DATABASE_URL).password;
  for (const secret of [...Object.values(KEYS), 'eShown', password || 'eShown'])
    expect(stdout).not.toContain(secret);
  const { ok, findings } = JSON.parse(stdout);
  expect(code).toBe(ok ? 0 : 1);
  expect(findings.filter(({ status, fix }) => /failed|warning/.test(status) && !fix)).toEqual([]);
  const having = (wanted: string) => {
    const found = findings.filter(({ status }) => status === wanted);
    return found.map(({ check, message }) => `${check}: ${message}`);
  };
  return {
    code,
    ok: having('ok'),
    failed: having('failed'),
    warned: having('warning'),
    skipped: having('skipped'),
  };
}

export const like = (...patterns: RegExp[]) =>
  patterns.map((pattern) => expect.stringMatching(pattern));

/** Its clock stands still, so it is put right for each request. */
export const stripeOn =
  (harness: ReturnType<typeof perTest>) =>
  async (secondsAhead = 0) => {
    const account = newAccount({ startsAt: now() });
    const stripe = await harness.serve(account);
    const { state } = account;
    for (const name of ['now', 'realNow'])
      Object.defineProperty(state, name, { get: () => now() + secondsAhead });
    stripe.webhookEndpoints.push({ url: URL_AT_STRIPE, events: ['*'] });
    return {
      account,
      stripe,
      env: { ...KEYS, STRIPE_SECRET_KEY: STRIPE_KEY, STRIPE_API_BASE: stripe.url },
    };
  };
