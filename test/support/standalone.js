// For the checks that run without Jest, which cannot load the TypeScript beside this file.
import { spawn } from 'node:child_process';
import { createHmac, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const WAIT_MS_MAX = 60_000;

export async function until(what, probe) {
  const deadline = performance.now() + WAIT_MS_MAX;
  while (performance.now() < deadline) {
    const value = await probe();
    if (value) return value;
    await sleep(5);
  }
  throw new Error(`Gave up waiting until ${what}`);
}

/** Runs `work` against a service on its embedded database, with the secrets that it generated. */
export async function withService([program, ...args], { cwd, env }, work) {
  const { PATH, HOME } = process.env;
  // In a process group of its own, so that a signal reaches the service behind npx too.
  const child = spawn(program, args, {
    cwd,
    env: { PATH, HOME, PORT: '0', ...env },
    detached: true,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  let output = '';
  let hasEnded = false;
  child.stdout.on('data', (text) => (output += text));
  child.on('close', () => (hasEnded = true));
  const interrupt = () => hasEnded || process.kill(-Number(child.pid), 'SIGINT');
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);

  try {
    const url = await until('the service listens', () => {
      if (hasEnded) throw new Error(`The service did not start.\n${output}`);
      return /is listening on (\S+),/.exec(output)?.[1];
    });
    return await work(clientOf(url, join(cwd, '.ledgerhook')));
  } finally {
    interrupt();
    await until('the service has stopped', () => hasEnded);
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  }
}

function clientOf(url, dataDir) {
  const kept = (name) => readFileSync(join(dataDir, name), 'utf8').trim();

  async function call(path, request) {
    const reply = await fetch(url + path, request);
    if (reply.ok) return reply.json();
    throw new Error(`${path} answered ${reply.status}: ${await reply.text()}`);
  }
  const get = (path, key) => call(path, { headers: { authorization: `Bearer ${kept(key)}` } });
  const admin = (path) => get(`/v1/admin/${path}`, 'admin-api-key');

  return {
    url,
    admin,
    secret: kept,
    post(path, json, key = 'admin-api-key') {
      const headers = {
        authorization: `Bearer ${kept(key)}`,
        'content-type': 'application/json',
        'idempotency-key': randomUUID(),
      };
      return call(`/v1/${path}`, { method: 'POST', headers, body: JSON.stringify(json) });
    },
    lookUp(customer, feature, seconds) {
      const query = seconds ? `?at=${new Date(seconds * 1000).toISOString()}` : '';
      return get(`/v1/customers/${customer}/entitlements/${feature}${query}`, 'app-api-key');
    },
    /** Gives the event as the inbox shows it once it is no longer pending. */
    async deliver(event) {
      const body = JSON.stringify(event, null, 2);
      const now = Math.floor(Date.now() / 1000);
      const digest = createHmac('sha256', kept('webhook-secret')).update(`${now}.${body}`);
      const headers = {
        'content-type': 'application/json',
        'stripe-signature': `t=${now},v1=${digest.digest('hex')}`,
      };
      await call('/webhooks/stripe', { method: 'POST', headers, body });
      return until(`${event.id} is tried`, async () => {
        const stored = await admin(`events/${event.id}`);
        return (stored.state !== 'pending' || stored.reason) && stored;
      });
    },
  };
}

/** Counts checks, prints those that fail, and sets the exit code. */
export class Tally {
  passed = 0;
  failed = 0;

  async check(name, verify) {
    try {
      await verify();
      this.passed++;
    } catch (error) {
      this.fail(name, error);
    }
  }

  fail(name, error) {
    this.failed++;
    console.log(`FAILED ${name}\n${error.message.replace(/^/gm, '  ')}`);
  }

  close() {
    console.log(`${this.passed} passed, ${this.failed} failed`);
    process.exitCode = this.failed === 0 && this.passed > 0 ? 0 : 1;
  }
}
