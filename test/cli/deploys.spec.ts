import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { KEYS } from '../support/api.js';
import { doctor, folderWith, like, now, withDurableServer } from '../support/doctor.js';
import { POLICY } from '../support/ledgerhook.js';
import { onNewDatabase, run, serve, stopProcesses } from '../support/process.js';
import { subscribed } from '../support/stripe.js';

withDurableServer();
afterEach(stopProcesses);

test('a pipeline can refuse a loss, and an applied policy is logged and shown', async () => {
  const cwd = folderWith(POLICY);
  const env = await onNewDatabase();
  const policy = (command: string, text: string, ...options: string[]) => {
    writeFileSync(join(cwd, 'next.yaml'), text);
    return run(['policy', command, 'next.yaml', ...options], { cwd, env: { ...env, PORT } });
  };
  const service = await serve({ cwd, env });
  const PORT = new URL(service.api.url).port;
  const { activated, customer } = subscribed('pro', { startsAt: now() });
  await service.api.deliver(activated);

  const withoutSso = POLICY.replace('sso: true', 'sso: false');
  const [loss, gain] = [
    await policy('check', withoutSso, '--json', '--fail-on-loss'),
    await policy('check', POLICY.replace('projects: 50', 'projects: 60'), '--fail-on-loss'),
  ];
  expect([loss.code, gain.code]).toEqual([2, 0]);
  const report = JSON.parse(loss.stdout);
  expect(report).toMatchObject({
    customers: 1,
    hasLoss: true,
    impacts: [{ change: 'lose sso', isLoss: true, count: 1, examples: [customer] }],
  });

  expect((await policy('apply', withoutSso)).stdout).toContain(
    `now in force, as policy ${report.fingerprint}`,
  );
  expect((await service.api.check(customer, 'sso')).allowed).toBe(false);
  expect(service.stdout).toMatch(/"cause":"applied".*A policy was put in force/);
  const { ok, warned } = await doctor(env, cwd);
  expect(ok).toContainEqual(
    expect.stringMatching(/is in force.*\n.*An operator applied it.*\n.*with a new policy/),
  );
  expect(warned).toEqual(
    like(/ledgerhook.yaml is policy \w+, which is not the one in force/, /^key: /),
  );
});

test('live events that reached a default install go to a live one, and test customers do not', async () => {
  const cwd = folderWith(POLICY);
  const env = { ...KEYS, PAYLOAD_ENCRYPTION_KEY: 'ab'.repeat(32) };
  const inLiveMode = { cwd, env: { ...env, STRIPE_MODE: 'live' } };
  const [tester, buyer] = [false, true].map((livemode) =>
    subscribed('pro', { startsAt: now(), livemode }),
  );
  const first = await serve({ cwd, env });
  await first.api.deliverTogether([...tester!.events, ...buyer!.events]);
  expect((await doctor(env, cwd)).warned).toEqual(
    like(new RegExp(`ignored live events: ${buyer!.events.length}\\.`), /^key: /),
  );
  await first.stop();
  expect((await run(['serve'], inLiveMode)).stderr).toContain('ledgerhook export-live-events');

  expect(await run(['export-live-events', 'kept'], inLiveMode)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`written to kept: ${buyer!.events.length}.`),
  });
  renameSync(join(cwd, '.ledgerhook/postgres'), join(cwd, 'postgres.test'));
  const { api } = await serve(inLiveMode);
  expect(
    (await run(['send', 'kept'], { cwd, env: { ...env, PORT: new URL(api.url).port } })).code,
  ).toBe(0);
  await api.settled();
  expect((await api.check(buyer!.customer, 'sso')).allowed).toBe(true);
  expect((await api.list('events?limit=200')).map(({ mode }) => mode)).toEqual(
    buyer!.events.map(() => 'live'),
  );
});
