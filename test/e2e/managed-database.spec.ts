import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { TLSSocket } from 'node:tls';
import { expect, test } from '@jest/globals';
import { APP_KEY } from '../support/api.js';
import { perTest } from '../support/ledgerhook.js';
import { newDatabase, newFolder, sql } from '../support/postgres.js';
import { run } from '../support/process.js';
import { START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, own } = perTest();
const nameOf = (url: string) => new URL(url).pathname.slice(1);
const alter = (url: string, change: string) =>
  sql(process.env.TEST_POSTGRES_URL!, `ALTER DATABASE ${nameOf(url)} ${change}`);
const cutConnections = (url: string) =>
  sql(
    process.env.TEST_POSTGRES_URL!,
    'SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1',
    [nameOf(url)],
  );

async function expectMainJob(DATABASE_URL: string) {
  const ledgerhook = await start({ now: START, env: { DATABASE_URL } });
  const stories = Array.from({ length: 8 }, () => subscribed());
  await ledgerhook.deliverTogether(stories.flatMap(({ events }) => [...events, ...events]));
  for (const { customer } of stories)
    expect((await ledgerhook.check(customer, 'sso')).allowed).toBe(true);
  const { receivedAt } = await ledgerhook.event(stories[0]!.activated.id);
  expect(Math.abs(Date.parse(receivedAt) / 1000 - START)).toBeLessThan(600);
}

test('a role that owns the schema, and may create nothing else, migrates and serves', async () => {
  const url = await newDatabase();
  const role = `owner_${randomBytes(4).toString('hex')}`;
  await sql(url, `CREATE ROLE ${role} LOGIN PASSWORD 'secret'`);
  await sql(url, `CREATE SCHEMA ledgerhook AUTHORIZATION ${role}`);
  await sql(url, `REVOKE TEMPORARY ON DATABASE ${nameOf(url)} FROM PUBLIC`);
  const DATABASE_URL = Object.assign(new URL(url), { username: role, password: 'secret' }).href;
  const env = { DATABASE_URL };
  expect((await run(['migrate'], { env })).output).toMatch(/^Migrations run: \d+/);
  expect((await run(['migrate'], { env })).output).toContain('Nothing was changed');
  await expectMainJob(DATABASE_URL);
});

test('other defaults for dates, zones and isolation change nothing', async () => {
  const url = await newDatabase();
  await alter(url, `SET DateStyle = 'SQL, DMY'`);
  await alter(url, `SET IntervalStyle = sql_standard`);
  await alter(url, `SET timezone = 'Pacific/Kiritimati'`);
  await alter(url, `SET default_transaction_isolation = serializable`);
  await expectMainJob(url);
});

test('every webhook is taken as soon as a read-only spell is over', async () => {
  const ledgerhook = await start({ now: START });
  const url = ledgerhook.databaseUrl;
  await alter(url, 'SET default_transaction_read_only = on');
  await cutConnections(url);
  await until('it is not ready', async () =>
    /does not take writes/.test((await ledgerhook.request('/health/ready')).body.detail),
  );
  await Promise.all(Array.from({ length: 20 }, (_, n) => ledgerhook.check(`cus_${n}`, 'sso')));

  await alter(url, 'RESET default_transaction_read_only');
  const { events, customer } = subscribed();
  await ledgerhook.deliverTogether(events);
  expect((await ledgerhook.check(customer, 'sso')).allowed).toBe(true);
});

test('a full disk shows in the health check, the metrics and doctor, until there is room', async () => {
  const ledgerhook = await start({ now: START });
  const refuse = `BEGIN RAISE 'No space left on device' USING ERRCODE = 'disk_full'; END`;
  await ledgerhook.sql(`
    CREATE FUNCTION no_rows() RETURNS trigger LANGUAGE plpgsql AS $$${refuse}$$;
    CREATE FUNCTION no_tables() RETURNS event_trigger LANGUAGE plpgsql AS $$${refuse}$$;
    CREATE TRIGGER disk_full BEFORE INSERT ON ledgerhook.stripe_events EXECUTE FUNCTION no_rows();
    CREATE EVENT TRIGGER disk_full ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS')
      EXECUTE FUNCTION no_tables()`);
  const { activated } = subscribed();
  await expect(ledgerhook.accept(activated)).rejects.toThrow('503');

  expect((await ledgerhook.request('/health/ready')).body).toMatchObject({
    status: 503,
    detail: "The database's disk is full.",
  });
  expect(await ledgerhook.call('/metrics', { key: APP_KEY })).toContain('ledgerhook_database_up 0');
  const env = { DATABASE_URL: ledgerhook.databaseUrl };
  expect((await run(['doctor'], { env })).stdout).toMatch(/failed +database +Its disk is full/);

  // Heartbeats still get through, but this is time in which nobody took webhooks.
  for (let minute = 0; minute < 3; minute++) {
    await ledgerhook.sql(`UPDATE ledgerhook.listening SET noted_at = noted_at - interval '1 min'`);
    await ledgerhook.beat();
  }
  expect(await ledgerhook.sql('SELECT FROM ledgerhook.listening_gaps')).toHaveLength(1);

  await ledgerhook.sql('DROP FUNCTION no_rows, no_tables CASCADE');
  expect((await ledgerhook.request('/health/ready')).status).toBe(200);
  await ledgerhook.deliver(activated);
});

/** Ends TLS in front of the run's PostgreSQL, with a certificate that no public authority signed. */
async function behindTls(url: string) {
  const folder = newFolder();
  const [key, cert] = [join(folder, 'key.pem'), join(folder, 'ca.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' });
  const server = createServer((socket) =>
    socket
      .on('error', () => {})
      .once('data', () => {
        socket.write('S');
        const secure = new TLSSocket(socket, {
          isServer: true,
          key: readFileSync(key),
          cert: readFileSync(cert),
        });
        const plain = connect(Number(new URL(url).port), '127.0.0.1');
        secure.on('error', () => plain.destroy()).pipe(plain);
        plain.on('error', () => secure.destroy()).pipe(secure);
      }),
  );
  await new Promise((listening) => server.listen(0, '127.0.0.1', () => listening(null)));
  own(server, async () => server.close());
  const { port } = server.address() as AddressInfo;
  return {
    base: Object.assign(new URL(url), { hostname: 'localhost', port, search: '' }).href,
    cert,
  };
}

test('a private certificate authority is named as the cause, and the fix works', async () => {
  const { base, cert } = await behindTls(await newDatabase());
  const DATABASE_URL = `${base}?sslmode=require`;
  const advice = 'sslmode=verify-full&sslrootcert=';
  await expect(start({ env: { DATABASE_URL } })).rejects.toThrow(advice);
  expect((await run(['doctor'], { env: { DATABASE_URL } })).stdout).toContain(advice);
  await expectMainJob(`${base}?${advice}${cert}`);
});
