import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import { ADMIN_KEY, APP_KEY, KEYS, SECRET } from '../support/api.js';
import { freePort } from '../support/network.js';
import { newFolder } from '../support/postgres.js';
import { onNewDatabase, run, serve, stopProcesses } from '../support/process.js';
import { subscriptionEvent } from '../support/subscription-event.js';

const projectFile = (name) => new URL(`../../${name}`, import.meta.url);

function folderWith(name, content) {
  const folder = newFolder();
  writeFileSync(join(folder, name), content);
  return folder;
}

async function expectRefusal(options, args = ['serve']) {
  const { code, stdout, stderr } = await run(args, options);
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).not.toMatch(/^\s+at /m);
  return stderr;
}

afterEach(stopProcesses);

describe('.env', () => {
  test('is read as Windows and shells write it, and the environment wins', async () => {
    const lines = [
      `\uFEFFSTRIPE_WEBHOOK_SECRET=${SECRET}`,
      '  ',
      `export APP_API_KEY="${APP_KEY}"`,
      `  ADMIN_API_KEY = '${ADMIN_KEY}' # for operators`,
      "  # The run's database",
      `DATABASE_URL=${(await onNewDatabase()).DATABASE_URL}`,
      'STRIPE_MODE=live',
    ];
    const cwd = folderWith('.env', lines.join('\r\n'));
    const { api, stdout } = await serve({ cwd, env: { STRIPE_MODE: 'test' } });
    expect(stdout).toContain('in test mode');
    expect(stdout).toMatch(/Database +DATABASE_URL/);
    await api.deliver(subscriptionEvent('configured'));
    expect(await api.check('cus_configured', 'prod_pro')).toMatchObject({ allowed: true });
  });

  test('in UTF-16 stops the start', async () => {
    const cwd = folderWith('.env', Buffer.from('\uFEFFSTRIPE_MODE=test\r\n', 'utf16le'));
    expect(await expectRefusal({ cwd })).toMatch(/^\.env .*UTF-8/);
  });
});

test('the example .env and policy work as they are', async () => {
  const cwd = folderWith('.env', readFileSync(projectFile('.env.example')));
  copyFileSync(projectFile('ledgerhook.example.yaml'), join(cwd, 'ledgerhook.yaml'));
  const { api } = await serve({ cwd, env: await onNewDatabase() });
  await api.deliver(subscriptionEvent('team', { price: 'price_pro_monthly', quantity: 4 }));
  expect(await api.check('cus_team', 'seats')).toMatchObject({ allowed: true, limit: 4 });
  expect(await api.check('cus_other', 'projects')).toMatchObject({ reason: 'default', limit: 3 });
});

describe('a bad setting stops the start', () => {
  test.each([
    ['PORT', '70000'],
    ['HOST', 'http://127.0.0.1'],
    ['DATABASE_URL', 'mysql://user:hidden@127.0.0.1/billing'],
    ['DATABASE_POOL_SIZE', 'plenty'],
    ['REDIS_URL', '127.0.0.1:hidden'],
    ['STRIPE_WEBHOOK_SECRET', 'whsec_hidden,'],
    ['STRIPE_SECRET_KEY', 'pk_test_hidden'],
    ['STRIPE_MODE', 'production'],
    ['STRIPE_CONNECTED_ACCOUNTS', 'acct_one;acct_two'],
    ['STRIPE_API_BASE', 'http://127.0.0.1:1/v1'],
    ['APP_API_KEY', 'too-short'],
    ['ADMIN_API_KEY', 'long enough, but it has spaces'],
    ['LOG_LEVEL', 'chatty'],
  ])('%s=%s is named and not shown', async (name, value) => {
    const cwd = newFolder();
    const message = await expectRefusal({ cwd, env: { [name]: value } });
    expect(message).toMatch(new RegExp(`^${name} must `));
    expect(message).not.toContain(value);
    expect(message).not.toContain('hidden');
    expect(readdirSync(cwd)).toEqual([]);
  });

  test('empty secrets are not taken for missing ones, and all are named at once', async () => {
    const cwd = folderWith('.env', 'STRIPE_WEBHOOK_SECRET=\nAPP_API_KEY=""\n');
    const message = await expectRefusal({ cwd, env: { ADMIN_API_KEY: '' } });
    expect(message.match(/^\w+/gm)).toEqual(Object.keys(KEYS));
  });

  test('DATA_DIR is a file', async () => {
    const cwd = folderWith('taken', '');
    expect(await expectRefusal({ cwd, env: { DATA_DIR: 'taken' } })).toContain('DATA_DIR');
  });

  test('the two API keys are the same', async () => {
    const message = await expectRefusal({ env: { ...KEYS, ADMIN_API_KEY: APP_KEY } });
    expect(message).toContain('APP_API_KEY and ADMIN_API_KEY');
    expect(message).not.toContain(APP_KEY);
  });

  test('the key is of the other mode', async () => {
    const env = {
      STRIPE_MODE: 'test',
      STRIPE_SECRET_KEY: 'rk_live_hidden',
      STRIPE_API_BASE: `http://127.0.0.1:${await freePort()}`,
    };
    const message = await expectRefusal({ env });
    expect(message).toContain('STRIPE_MODE and STRIPE_SECRET_KEY');
    expect(message).not.toContain('hidden');
  });

  test('a role is given without DATABASE_URL', async () => {
    expect(await expectRefusal({}, ['serve', '--role', 'api'])).toContain('needs DATABASE_URL');
  });
});

describe('with DATABASE_URL the start stops where', () => {
  test('the mode and the secrets are missing', async () => {
    const { DATABASE_URL } = await onNewDatabase();
    const message = await expectRefusal({ env: { DATABASE_URL } });
    expect(message.match(/^\w+/gm)).toEqual(['STRIPE_MODE', ...Object.keys(KEYS)]);
  });

  test('the database has served the other mode', async () => {
    const env = await onNewDatabase();
    await (await serve({ env })).stop();
    const message = await expectRefusal({ env: { ...env, STRIPE_MODE: 'live' } });
    expect(message).toMatch(/holds test data.*STRIPE_MODE/);
  });

  test('the port is busy', async () => {
    const env = await onNewDatabase();
    const PORT = new URL((await serve({ env })).api.url).port;
    const message = await expectRefusal({ env: { ...env, PORT } });
    expect(message).toMatch(/^PORT .*something else is listening/);
  });

  test('nothing listens at the database’s port', async () => {
    const DATABASE_URL = `postgres://user:hidden@127.0.0.1:${await freePort()}/billing`;
    const message = await expectRefusal({ env: { ...KEYS, STRIPE_MODE: 'test', DATABASE_URL } });
    expect(message).toMatch(/DATABASE_URL.*ECONNREFUSED/);
    expect(message).not.toContain('hidden');
  });
});
