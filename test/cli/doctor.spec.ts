import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import { EVENTS_ALSO_USED, EVENTS_FOR_ACCESS } from '@ledgerhook/stripe';
import { KEYS } from '../support/api.js';
import {
  doctor,
  doctorProcess,
  folderWith,
  like,
  now,
  STRIPE_KEY,
  stripeOn,
  URL_AT_STRIPE,
  withDurableServer,
} from '../support/doctor.js';
import { newKey } from '../support/data.js';
import { perTest, POLICY } from '../support/ledgerhook.js';
import { freePort } from '../support/network.js';
import { newFolder, sql } from '../support/postgres.js';
import { onNewDatabase, run, serve, stopProcesses } from '../support/process.js';
import { hasRedis } from '../support/redis.js';
import { HOUR, items, newAccount } from '../support/stripe.js';
import { restore, STORIES } from '../upgrades/fixture.js';

const { unsyncedUrl } = withDurableServer();
const harness = perTest();
afterEach(stopProcesses);

const stripeWith = stripeOn(harness);
const WHOLE_POLICY = `${POLICY}  unnamed: { stripe: [prod_unnamed] }\n`;

test('in a fresh folder it passes, says what is still to do, and makes no file', async () => {
  const cwd = newFolder();
  const { code, stdout } = await run(['doctor'], { cwd });
  expect(code).toBe(0);
  expect(stdout).toMatch(/^warning +settings +STRIPE_WEBHOOK_SECRET is not set.*\n +Fix: Set it/m);
  expect(stdout).toContain('Failures: 0. Warnings: 2.');
  expect(readdirSync(cwd)).toEqual([]);
});

test('a sound set-up passes every check, and nothing changes here or at Stripe', async () => {
  const { account, stripe, env } = await stripeWith();
  stripe.permit({ write: ['refunds'] });
  const ledgerhook = await harness.start({ policy: WHOLE_POLICY });
  await ledgerhook.stop();
  const url = new URL(ledgerhook.databaseUrl);
  const tables = await ledgerhook.sql(
    `SELECT tablename FROM pg_tables WHERE schemaname = 'ledgerhook'`,
  );
  const contents = () =>
    ledgerhook.sql(
      tables
        .map(({ tablename }) => `SELECT t::text FROM ledgerhook."${tablename}" t`)
        .join(' UNION ALL ') + ' ORDER BY 1',
    );
  const before = await contents();

  const report = await doctor({ ...env, DATABASE_URL: url.href }, folderWith(WHOLE_POLICY));
  expect(report).toMatchObject({ code: 0, failed: [], warned: [], skipped: [] });
  expect(report.ok).toEqual(
    expect.arrayContaining([
      "clock: It agrees with Stripe's.",
      "clock: It agrees with the database's.",
      'key: Cancelling is off, and refunding is on.',
      'webhooks: we_1 at billing.example sends every event that Ledgerhook uses.',
    ]),
  );
  expect(await contents()).toEqual(before);
  expect(account.takeEvents()).toEqual([]);
});

test('it finds the same in the embedded database whether or not the service runs', async () => {
  const cwd = folderWith(POLICY);
  const service = await serve({ cwd, env: KEYS });
  const account = newAccount({ startsAt: now() });
  account.checkout({ items: items('unnamed') });
  await service.api.deliverTogether(account.takeEvents());
  const report = await doctorProcess(KEYS, cwd);
  expect(report.failed).toEqual(like(/^prices: Customers have paid .* price_unnamed\.$/));
  expect((await service.api.request('/health/ready')).status).toBe(200);

  await service.stop();
  expect(await doctor(KEYS, cwd)).toEqual(report);
  rmSync(join(cwd, 'ledgerhook.yaml'));
  expect((await doctor({ ...KEYS, STRIPE_MODE: 'live' }, cwd)).failed).toEqual(
    like(/^policy: .*has had a policy/, /^database: It holds test data/),
  );
  rmSync(join(cwd, '.ledgerhook/database-password'));
  expect((await doctor(KEYS, cwd)).failed).toEqual(
    like(/^database: .*database-password is missing/),
  );
});

test('ad hoc invoice items are a warning, and no failure', async () => {
  const ledgerhook = await harness.start();
  const account = newAccount({ startsAt: now() });
  const customer = account.createCustomer();
  account.addInvoiceItem({ customer, amount: 100 });
  account.invoiceCustomer(customer);
  await ledgerhook.deliverTogether(account.takeEvents());
  const report = await doctor(
    { ...KEYS, STRIPE_MODE: 'test', DATABASE_URL: ledgerhook.databaseUrl },
    folderWith(POLICY),
  );
  expect(report).toMatchObject({
    code: 0,
    warned: expect.arrayContaining(like(/^prices: .*one-time prices/)),
  });
});

test('a database of release 0.1.0 passes before it is migrated', async () => {
  const DATABASE_URL = await restore(JSON.parse(readFileSync(STORIES, 'utf8')));
  const report = await doctor({ ...KEYS, STRIPE_MODE: 'test', DATABASE_URL }, folderWith(POLICY));
  expect(report).toMatchObject({
    failed: [],
    ok: expect.arrayContaining(like(/The next start migrates it/)),
  });
});

test('it fails where a stored payload needs a key that is not listed', async () => {
  const [old, fresh] = [newKey(), newKey()];
  const ledgerhook = await harness.start({ env: { PAYLOAD_ENCRYPTION_KEY: old } });
  const account = newAccount({ startsAt: now() });
  account.checkout({ items: items('pro') });
  await ledgerhook.deliverTogether(account.takeEvents());
  const [{ id }] = (await ledgerhook.call('/v1/admin/data')).keys;
  const withKeys = (PAYLOAD_ENCRYPTION_KEY?: string) =>
    doctor(
      {
        ...KEYS,
        STRIPE_MODE: 'test',
        DATABASE_URL: ledgerhook.databaseUrl,
        PAYLOAD_ENCRYPTION_KEY,
      },
      folderWith(POLICY),
    );

  for (const keys of [undefined, fresh])
    expect((await withKeys(keys)).failed).toEqual(
      like(new RegExp(`^payloads: .* lacks: ${id}\\.$`)),
    );
  expect(await withKeys(`${fresh},${old}`)).toMatchObject({
    failed: [],
    ok: expect.arrayContaining(['payloads: PAYLOAD_ENCRYPTION_KEY opens the stored payloads.']),
  });
});

describe('settings', () => {
  test('a bad one is named, and the checks that do not need it go on', async () => {
    const { env } = await stripeWith();
    const report = await doctor(
      {
        ...env,
        PORT: 'eighty',
        APP_API_KEY: 'notToBeShown',
        DATABASE_URL: 'mysql://me:notToBeShown@127.0.0.1',
      },
      folderWith('plans: {}\ngrace: 7d'),
    );
    expect(report.failed).toEqual(
      like(/^settings: PORT .*\nDATABASE_URL .*\nAPP_API_KEY/, /^policy: .*line 2/),
    );
    expect(report.skipped).toContain('database: This needs a valid DATABASE_URL.');
    expect(report.ok).toContain('key: It may read all that Ledgerhook needs.');
  });

  test("a destination's missing secret, and a DATA_DIR that is unfit", async () => {
    const cwd = folderWith(
      `${POLICY}destinations: [{ url: "http://127.0.0.1:1/", secretEnv: HOOK_SECRET }]`,
    );
    expect((await doctor({}, cwd)).failed).toEqual(like(/^policy: HOOK_SECRET must be set/));
    expect((await doctor({ DATA_DIR: 'ledgerhook.yaml/data' }, cwd)).failed).toEqual(
      like(/^settings: DATA_DIR .*ENOTDIR/),
    );
    const withSlack = folderWith(`${POLICY}alerts: { slackUrlEnv: SLACK_URL }`);
    expect((await doctor({ SLACK_URL: 'notToBeShown' }, withSlack)).failed).toEqual(
      like(/^policy: SLACK_URL must hold one URL/),
    );
    mkdirSync(join(cwd, 'open/other'), { recursive: true });
    chmodSync(join(cwd, 'open'), 0o777);
    expect((await doctor({ DATA_DIR: 'open' }, cwd)).failed).toEqual(
      like(/^settings: .*every user can write/),
    );
  });
});

describe('the database and the queue', () => {
  test('a server that does not sync to disk is a warning', async () => {
    expect((await doctor({ DATABASE_URL: unsyncedUrl })).warned).toContainEqual(
      expect.stringMatching(/^database: fsync is off/),
    );
  });

  test('an empty database passes and stays empty; one that takes no writes fails', async () => {
    const env = await onNewDatabase();
    expect((await doctor(env)).ok).toContainEqual(
      expect.stringContaining('The first start makes the tables'),
    );
    expect(
      await sql(env.DATABASE_URL, `SELECT FROM pg_namespace WHERE nspname = 'ledgerhook'`),
    ).toEqual([]);
    await sql(
      env.DATABASE_URL,
      `ALTER DATABASE ${new URL(env.DATABASE_URL).pathname.slice(1)} SET default_transaction_read_only = on`,
    );
    expect((await doctor(env)).failed).toEqual(['database: It takes no writes.']);
  });

  test('a wrong password, and a user who may not make tables', async () => {
    const env = await onNewDatabase();
    const url = new URL(env.DATABASE_URL);
    url.password = 'notToBeShown';
    expect((await doctor({ ...env, DATABASE_URL: url.href })).failed).toEqual(
      like(/^database: password authentication failed/),
    );
    url.username = `user_of_${url.pathname.slice(1)}`;
    await sql(env.DATABASE_URL, `CREATE ROLE ${url.username} LOGIN PASSWORD 'notToBeShown'`);
    expect((await doctor({ ...env, DATABASE_URL: url.href })).failed).toEqual([
      'database: This user may not create the tables.',
    ]);
  });

  test("events that no worker takes, and a newer version's tables", async () => {
    const ledgerhook = await harness.start({ role: 'api', now: now() - HOUR });
    const account = newAccount();
    account.createCustomer();
    await ledgerhook.accept(account.takeEvents()[0]!);
    await ledgerhook.sql(
      `INSERT INTO ledgerhook.schema_migrations (timestamp, name) VALUES (1, 'Later')`,
    );
    const env = { ...KEYS, STRIPE_MODE: 'test', DATABASE_URL: ledgerhook.databaseUrl };
    expect((await doctor(env, folderWith(POLICY))).failed).toEqual(
      like(/^database: A newer/, /^queue: .*over a minute: 1\.$/),
    );
  });

  test("the queue's own line to the database", async () => {
    const env = await onNewDatabase();
    const withLine = (suffix: string) =>
      doctor({
        ...env,
        DATABASE_DIRECT_URL: env.DATABASE_URL.replace(/\/test_\w+/, `$&${suffix}`),
      });
    expect((await withLine('')).ok).toContain('queue: DATABASE_DIRECT_URL answers.');
    expect((await withLine('_gone')).failed).toEqual(
      like(/^queue: DATABASE_DIRECT_URL cannot be used/),
    );
  });
});

(hasRedis ? describe : describe.skip)('with Redis', () => {
  test('Redis up and down', async () => {
    const redis = await harness.redis();
    expect((await doctor({ REDIS_URL: redis.url })).ok).toContain('queue: Redis answers.');
    const REDIS_URL = `redis://:notToBeShown@127.0.0.1:${await freePort()}`;
    expect((await doctor({ REDIS_URL })).failed).toEqual(like(/^queue: Redis .*ECONNREFUSED/));
  });
});

describe('Stripe', () => {
  test('a key that is refused is one failure; one that lacks permissions names them', async () => {
    const { stripe, env } = await stripeWith();
    stripe.intercept(() => ({
      status: 401,
      body: { error: { message: `Invalid API Key: ${STRIPE_KEY}` } },
    }));
    expect((await doctor(env, folderWith(POLICY))).failed).toEqual(
      like(/^key: Stripe answered 401/),
    );
    stripe.intercept(({ account }) => (account ? { status: 403 } : undefined));
    stripe.permit({ unreadable: ['payouts', 'refunds', 'webhook_endpoints'] });
    const report = await doctor({ ...env, STRIPE_CONNECTED_ACCOUNTS: 'acct_gone' });
    expect(report.failed).toEqual([
      'key: It may not read Charges and Refunds, Payouts.',
      'key: It may not read the connected account acct_gone.',
    ]);
    expect(report.skipped).toContain('webhooks: The key may not list the endpoints.');
  });

  test('a key that may not read schedules is a warning, and no failure', async () => {
    const { env, stripe } = await stripeWith();
    stripe.permit({ unreadable: ['subscription_schedules'] });
    const report = await doctor(env, folderWith(POLICY));
    expect(report.failed).toEqual([]);
    expect(report.warned).toContainEqual(
      expect.stringMatching(/^key: .*not read subscription schedules/),
    );
  });

  test('a full key, a price with no plan and a drifting clock are warnings', async () => {
    const { env } = await stripeWith(100);
    const report = await doctor(
      { ...env, STRIPE_SECRET_KEY: 'sk_test_notToBeShown' },
      folderWith(POLICY),
    );
    expect(report).toMatchObject({
      code: 0,
      warned: like(
        /^clock: .* s behind Stripe's/,
        /^key: It is a secret key/,
        /^prices: .*active prices: price_unnamed\.$/,
      ),
    });
  });

  test("an organisation's key names its account in every call", async () => {
    const { stripe, env } = await stripeWith();
    const report = await doctor({
      ...env,
      STRIPE_SECRET_KEY: 'sk_org_test_notToBeShown',
      STRIPE_ACCOUNT_ID: 'acct_sandbox',
    });
    expect(report).toMatchObject({ failed: [], warned: [] });
    expect(new Set(stripe.requests.map(({ context }) => context))).toEqual(
      new Set(['acct_sandbox']),
    );
  });

  test('a clock at which signatures are refused is a failure', async () => {
    const { env } = await stripeWith(-400);
    expect((await doctor(env)).failed).toEqual(like(/^clock: .* s ahead of Stripe's/));
  });

  test('an endpoint that is missing, disabled or short of events', async () => {
    const { stripe, env } = await stripeWith();
    const withEndpoints = (...endpoints) => {
      stripe.webhookEndpoints.splice(
        0,
        Infinity,
        { url: 'https://shop.example/hooks', events: ['*'] },
        ...endpoints,
      );
      return doctor(env);
    };
    expect(await withEndpoints()).toMatchObject({
      code: 0,
      warned: like(/^webhooks: No endpoint/),
    });
    expect(
      (await withEndpoints({ url: URL_AT_STRIPE, events: ['*'], disabled: true })).failed,
    ).toEqual(['webhooks: The endpoint we_2 is disabled.']);
    const report = await withEndpoints(
      { url: 'https://staging.example/webhooks/stripe', events: ['*'] },
      { url: URL_AT_STRIPE, events: EVENTS_FOR_ACCESS.filter((type) => type !== 'invoice.paid') },
      {
        url: `${URL_AT_STRIPE}&v=2`,
        events: EVENTS_ALSO_USED.filter((type) => type !== 'payout.paid'),
      },
    );
    expect(report.failed).toEqual(
      like(/at billing.example lacks events that decide access: invoice.paid\.$/),
    );
    expect(report.warned).toEqual(like(/lacks events that Ledgerhook uses: payout.paid\.$/));
  });
});
