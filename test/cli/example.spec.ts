import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterEach, expect, test } from '@jest/globals';
import type { SandboxAccount } from '@ledgerhook/sandbox';
import { APP_KEY } from '../support/api.js';
import { perTest } from '../support/ledgerhook.js';
import { freePort } from '../support/network.js';
import { newFolder } from '../support/postgres.js';
import { onNewDatabase, serve, stopProcesses } from '../support/process.js';
import { HOUR, items, newAccount } from '../support/stripe.js';
import { until } from '../support/wait.js';

const EXAMPLE = fileURLToPath(new URL('../../examples/reports', import.meta.url));
const APP_WEBHOOK_SECRET = `whsec_${randomBytes(32).toString('base64')}`;

afterEach(stopProcesses);
const { own, serve: serveStripe } = perTest();

const recentAccount = () => newAccount({ startsAt: Math.floor(Date.now() / 1000) - HOUR });

/** The example and the service, as two processes, on the example's own policy. */
async function startExample(stripe?: SandboxAccount) {
  const port = await freePort();
  const cwd = newFolder();
  const policy = readFileSync(join(EXAMPLE, 'ledgerhook.yaml'), 'utf8');
  writeFileSync(join(cwd, 'ledgerhook.yaml'), policy.replace(':4000/', `:${port}/`));
  const key = stripe && {
    STRIPE_SECRET_KEY: 'rk_test_sandbox',
    STRIPE_API_BASE: (await serveStripe(stripe)).url,
  };
  const env = { ...(await onNewDatabase()), ...key, APP_WEBHOOK_SECRET };
  const service = await serve({ cwd, env });

  const child = spawn(process.execPath, [join(EXAMPLE, 'server.js')], {
    env: {
      APP_PORT: String(port),
      LEDGERHOOK_URL: service.api.url,
      APP_API_KEY: APP_KEY,
      APP_WEBHOOK_SECRET,
    },
  });
  const ended = once(child, 'close');
  own(child, () => (child.kill(), ended));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  const printed = (text: string) =>
    until(`the example prints "${text}"`, () => {
      if (child.exitCode !== null) throw new Error(`The example ended:\n${output}`);
      return output.includes(text);
    });
  await printed('Listening on');

  async function request(path: string, init?: RequestInit) {
    const reply = await fetch(`http://127.0.0.1:${port}${path}`, init);
    return { status: reply.status, text: await reply.text(), waits: reply.headers.has('refresh') };
  }
  const reports = (tenant: string) => request('/reports', { headers: { 'x-tenant': tenant } });
  return { service, printed, request, reports };
}

test('a purchase opens the gated route, is announced, and outlasts an outage', async () => {
  const { service, printed, request, reports } = await startExample();
  expect((await reports('acme')).status).toBe(403);

  const account = recentAccount();
  const { invoice } = account.checkout({
    items: items('pro'),
    subscriptionMetadata: { tenant_id: 'acme' },
  });
  await service.api.deliverTogether(account.takeEvents());
  await until('the route opens', async () => (await reports('acme')).status === 200);
  await printed('acme has reports');
  await printed(`acme paid ${invoice}`);
  expect((await request('/billing', { method: 'POST', body: '{}' })).status).toBe(400);

  await service.stop();
  expect((await reports('acme')).status).toBe(200);
  expect(await reports('other')).toMatchObject({
    status: 403,
    text: expect.stringContaining('unreachable'),
  });
});

test('the success page waits until access is there', async () => {
  const { service, request } = await startExample();
  const account = recentAccount();
  const { checkout } = account.checkout({ items: items('pro') });
  const events = account.takeEvents();
  const page = () => request(`/welcome?checkout=${checkout}`);
  const waiting = { status: 200, text: 'We are confirming your payment.\n', waits: true };
  expect(await page()).toEqual(waiting);

  await service.api.deliverTogether(events.filter(({ type }) => type.startsWith('checkout.')));
  expect(await service.api.call(`/v1/checkouts/${checkout}`)).toEqual({ state: 'processing' });
  expect(await page()).toEqual(waiting);

  await service.api.deliverTogether(events);
  await until('the page stops waiting', async () => !(await page()).waits);
  expect((await page()).text).toBe('Welcome to Pro.\n');
});

test('the success page needs no webhook where the service can read Stripe', async () => {
  const account = recentAccount();
  const { request, reports } = await startExample(account);
  const { checkout, customer } = account.checkout({ items: items('pro') });
  await until('the page stops waiting', async () => {
    return !(await request(`/welcome?checkout=${checkout}`)).waits;
  });
  expect((await reports(customer)).status).toBe(200);
});
