import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import { KEYS, sign } from '../support/api.js';
import { run, serve, stopProcesses } from '../support/process.js';
import { subscriptionEvent } from '../support/subscription-event.js';
import { until } from '../support/wait.js';

const SECRET_FILES = ['webhook-secret', 'app-api-key', 'admin-api-key', 'database-password'];

const kept = (cwd, name) => readFileSync(join(cwd, '.ledgerhook', name), 'utf8').trim();
const postgresPid = (cwd) => parseInt(kept(cwd, 'postgres/data/postmaster.pid'), 10);

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

afterEach(stopProcesses);

describe('serve, on the embedded database', () => {
  test('says where its secrets are, and keeps them and its data over a restart', async () => {
    const first = await serve();
    const { cwd } = first;
    const secrets = SECRET_FILES.map((name) => kept(cwd, name));
    const [webhookSecret, appKey, adminKey] = secrets;
    const lookUp = ({ api }) =>
      api.call('/v1/customers/cus_kept/entitlements/prod_pro', { key: appKey });
    const send = async ({ api }, name) => {
      const body = JSON.stringify(subscriptionEvent(name));
      const signature = sign(body, Math.floor(Date.now() / 1000), webhookSecret);
      return (await api.post(body, signature)).status;
    };

    expect(await send(first, 'kept')).toBe(200);
    await until('access is given', async () => (await lookUp(first)).allowed);
    await first.stop();
    expect(first.stdout).toMatch(/STRIPE_WEBHOOK_SECRET +kept in \.ledgerhook\/webhook-secret/);
    expect(first.stdout).toMatch(/APP_API_KEY +kept in \.ledgerhook\/app-api-key/);
    expect(first.stdout).toMatch(/ADMIN_API_KEY +kept in \.ledgerhook\/admin-api-key/);
    expect(first.stdout).toContain('Next steps');
    expect(first.stdout).toContain(`stripe listen --forward-to ${first.api.url}/webhooks/stripe`);

    const second = await serve({ cwd });
    expect(await lookUp(second)).toMatchObject({ allowed: true });
    expect(await send(second, 'later')).toBe(200);
    expect((await second.api.request('/v1/admin/status', { key: adminKey })).status).toBe(200);
    await second.stop();
    expect(second.stdout).toContain('kept in .ledgerhook/app-api-key');
    expect(second.stdout).not.toContain('Next steps');
    for (const secret of secrets) expect(first.output + second.output).not.toContain(secret);
  });

  test('applies an event that it acknowledged just before kill -9', async () => {
    const killed = await serve({ env: KEYS });
    await killed.api.accept(subscriptionEvent('acknowledged'));
    expect(await killed.stop('SIGKILL')).toBe('SIGKILL');

    const { api } = await serve({ env: KEYS, cwd: killed.cwd });
    await api.settled();
    expect(await api.check('cus_acknowledged', 'prod_pro')).toMatchObject({ allowed: true });
  });

  test.each(['SIGINT', 'SIGTERM'] as const)('%s leaves no PostgreSQL behind', async (signal) => {
    const service = await serve({ env: KEYS });
    await service.api.deliver(subscriptionEvent('any'));
    const pid = postgresPid(service.cwd);
    expect(isRunning(pid)).toBe(true);

    // Twice, as when npm passes on what the terminal has already sent.
    service.signal(signal);
    expect(await service.stop(signal)).toBe(0);
    expect(isRunning(pid)).toBe(false);
    expect(service.stderr).toBe('');
  });

  test('a second service in the same folder is refused, and the first goes on', async () => {
    const first = await serve({ env: KEYS });
    const second = await run(['serve'], { env: KEYS, cwd: first.cwd });
    expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('DATA_DIR') });
    expect((await first.api.request('/health/ready')).status).toBe(200);
  });
});
