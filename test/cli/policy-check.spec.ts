import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { KEYS } from '../support/api.js';
import { POLICY } from '../support/ledgerhook.js';
import { newFolder } from '../support/postgres.js';
import { run, serve, stopProcesses } from '../support/process.js';
import { items, newAccount } from '../support/stripe.js';

afterAll(stopProcesses);

function check(cwd: string, policy: string) {
  writeFileSync(join(cwd, 'next.yaml'), policy);
  return run(['policy', 'check', 'next.yaml'], { cwd });
}

test('a file is judged without any database, and a bad one by its line', async () => {
  const cwd = newFolder();
  expect(await check(cwd, POLICY)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('is valid, with 4 plans'),
  });
  expect(await check(cwd, 'plans: {}\ngrace: 7d')).toMatchObject({
    code: 1,
    stderr: 'next.yaml, line 2: grace is not a known key.\n',
  });
  expect(await run(['policy', 'check', 'none.yaml'])).toMatchObject({
    code: 1,
    stderr: 'There is no file none.yaml.\n',
  });
});

test('it shows who would gain or lose what, with the service running or not, and changes nothing', async () => {
  const cwd = newFolder();
  writeFileSync(join(cwd, 'ledgerhook.yaml'), POLICY);
  const service = await serve({ cwd, env: KEYS });
  const account = newAccount({ startsAt: Math.floor(Date.now() / 1000) });
  account.checkout({ items: items('pro'), subscriptionMetadata: { tenant_id: 'on-pro' } });
  account.checkout({ items: items('basic'), subscriptionMetadata: { tenant_id: 'on-basic' } });
  await service.api.deliverTogether(account.takeEvents());

  const next = POLICY.replace('sso: true, projects: 50', 'projects: 40')
    .replace('projects: 10,', 'projects: 10, audit: true,')
    .replace('  pro:', '    credits: { calls: 5 }\n  pro:');
  const { code, stdout } = await check(cwd, next);
  expect(code).toBe(0);
  expect(stdout).toContain('1 would lose sso\n    on-pro\n');
  expect(stdout).toContain('1 would lose projects: 50 -> 40\n    on-pro\n');
  expect(stdout).toContain('1 would gain audit\n    on-basic\n');
  expect(stdout).toContain('1 would get 5 calls with each payment\n    on-basic\n');
  expect((await service.api.check('on-pro', 'sso')).allowed).toBe(true);

  await service.stop();
  expect((await check(cwd, next)).stdout).toBe(stdout);
  expect((await check(cwd, POLICY)).stdout).toContain(
    'Nobody would gain or lose anything, of 2 customers.',
  );
});

test('customers with the same plans are told apart by what ends first', async () => {
  const cwd = newFolder();
  const policy = (leeway: string) =>
    `{ customerKey: tenant_id, access: { renewalLeeway: ${leeway} }, plans: { pro: { stripe: [price_pro], features: { sso: true } } } }`;
  writeFileSync(join(cwd, 'ledgerhook.yaml'), policy('24h'));
  const { api } = await serve({ cwd, env: KEYS });
  const account = newAccount({ startsAt: Math.floor(Date.now() / 1000) });
  const grantDays = { a: 40, b: 5, c: 50, d: 6 };
  for (const tenant_id of Object.keys(grantDays))
    account.checkout({ items: items('pro'), subscriptionMetadata: { tenant_id } });
  await api.deliverTogether(account.takeEvents());
  for (const [customer, days] of Object.entries(grantDays)) {
    const endsAt = new Date(Date.now() + days * 86_400_000).toISOString();
    await api.call('/v1/admin/grants', { json: { customer, plan: 'pro', endsAt, note: 'Test' } });
  }
  expect((await check(cwd, policy('2h'))).stdout).toContain(
    '2 would keep sso for a shorter time\n    b, d\n',
  );
});
