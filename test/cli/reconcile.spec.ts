import { afterAll, expect, test } from '@jest/globals';
import { serveSandbox } from '@ledgerhook/sandbox';
import { onMigratedDatabase, run, serve, stopProcesses } from '../support/process.js';
import { HOUR, items, newAccount } from '../support/stripe.js';

afterAll(stopProcesses);

test('import and reconcile tell what they did, with an exit code for cron', async () => {
  const account = newAccount({ startsAt: Math.floor(Date.now() / 1000) - HOUR });
  const { customer } = account.checkout({ items: items('pro') });
  account.advance(HOUR);
  const stripe = await serveSandbox(account);
  const env = {
    ...(await onMigratedDatabase()),
    STRIPE_SECRET_KEY: 'rk_test_sandbox',
    STRIPE_API_BASE: stripe.url,
    STRIPE_CALLS_PER_SECOND: '500',
    RECONCILE_CRON: 'off',
  };
  const { api } = await serve({ env });
  const command = (...args: string[]) =>
    run(args, { env: { ...env, PORT: new URL(api.url).port } });

  try {
    expect(await command('import')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/\(import\): completed\.\n {2}Compared 7 objects in \d+ calls/),
      stderr: '',
    });
    expect((await api.check(customer, 'prod_pro')).allowed).toBe(true);
    expect(await command('reconcile', '--dry-run', '--customer', customer)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('0 repaired, 0 open'),
    });

    stripe.intercept(({ path }) => (path === '/v1/payouts' ? { status: 403 } : undefined));
    expect(await command('reconcile', '--full')).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('Left out: all payouts'),
    });
    stripe.intercept(() => ({ status: 401 }));
    expect(await command('reconcile')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('Check STRIPE_SECRET_KEY'),
    });
  } finally {
    await stripe.close();
  }
});
