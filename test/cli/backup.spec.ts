import { readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterEach, expect, it } from '@jest/globals';
import pg from 'pg';
import { to as copyTo } from 'pg-copy-streams';
import { KEYS } from '../support/api.js';
import { newKey } from '../support/data.js';
import { outboxHolds, sendingTo, startDestination } from '../support/destination.js';
import { perTest } from '../support/ledgerhook.js';
import { newDatabase, newFolder, sql } from '../support/postgres.js';
import { run, serve, stopProcesses } from '../support/process.js';
import { allows, pass, reconcile } from '../support/reconcile.js';
import { edited, HOUR, items, newAccount, START, subscribed } from '../support/stripe.js';

const tools = perTest();
afterEach(stopProcesses);

const on = (DATABASE_URL: string) => ({ env: { DATABASE_URL } });
const newFile = () => join(newFolder(), 'backup.gz');
const tablesOf = async (url: string) =>
  (
    await sql(url, `SELECT tablename FROM pg_tables WHERE schemaname = 'ledgerhook' ORDER BY 1`)
  ).map(({ tablename }): string => tablename);

async function backedUp() {
  const { events, activated } = subscribed();
  // The row is longer than a block of the file.
  const awkward = edited(activated, {
    metadata: { text: 'a\tb\n\\.\n\u2028é😀\\N' },
    description: 'long '.repeat(300_000),
  });
  const ledgerhook = await tools.start({ now: START });
  await ledgerhook.deliverTogether([...events, awkward]);
  await ledgerhook.call('/v1/admin/suspensions', {
    json: { customer: 'acme', note: 'a\r\n\\.\nb' },
  });
  await ledgerhook.stop();
  const file = newFile();
  expect(await run(['backup', file], on(ledgerhook.databaseUrl))).toMatchObject({ code: 0 });
  return { file, source: ledgerhook.databaseUrl };
}

it('brings back the embedded database from a backup that was taken while it served', async () => {
  const { events, subscription } = subscribed();
  const options = { cwd: newFolder(), env: KEYS };
  const first = await serve(options);
  await first.api.deliverTogether(events);
  const before = await first.api.object(subscription);
  expect(await run(['backup', 'monday.gz'], options)).toMatchObject({ code: 0 });
  expect(statSync(join(options.cwd, 'monday.gz')).mode & 0o777).toBe(0o600);
  expect(await run(['restore', 'monday.gz'], options)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Another Ledgerhook process'),
  });
  await first.stop();

  renameSync(join(options.cwd, '.ledgerhook/postgres'), join(options.cwd, 'postgres.old'));
  expect(await run(['restore', 'monday.gz'], options)).toMatchObject({ code: 0 });
  expect(await run(['backup', 'stopped.gz'], options)).toMatchObject({ code: 0 });
  const second = await serve(options);
  expect(await second.api.object(subscription)).toEqual(before);
  await second.api.deliverTogether(subscribed().events);
  expect((await second.api.status()).inbox).toEqual({ pending: 0, dead: 0 });
}, 240_000);

/** The same rows, as release 0.1.0 wrote them. */
async function inTextFormat(file: string, source: string) {
  const header = JSON.parse(gunzipSync(readFileSync(file)).toString().split('\n', 1)[0]!);
  const parts = [Buffer.from(`${JSON.stringify({ ...header, format: 'ledgerhook-backup-1' })}\n`)];
  const client = new pg.Client(source);
  await client.connect();
  for (const { name, columns } of header.tables) {
    const copy = `COPY ledgerhook.${name} ("${columns.join('", "')}") TO STDOUT`;
    parts.push(await buffer(client.query(copyTo(copy))), Buffer.from('\\.\n'));
  }
  await client.end();
  const text = newFile();
  writeFileSync(text, gzipSync(Buffer.concat(parts)));
  return text;
}

it('restores every row, and the rules that guard them, from either format', async () => {
  const { file, source } = await backedUp();
  for (const backup of [file, await inTextFormat(file, source)]) {
    const target = await newDatabase();
    expect(await run(['restore', backup], on(target))).toMatchObject({ code: 0 });

    const tables = (await tablesOf(target)).filter((table) => table !== 'schema_migrations');
    expect(tables).toEqual(expect.arrayContaining(['stripe_events', 'audit_log', 'bank_lines']));
    const ours = `ANY('{ledgerhook.${tables.join(',ledgerhook.')}}'::regclass[])`;
    for (const query of [
      `SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = ${ours} ORDER BY 1, 2`,
      `SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = ${ours} ORDER BY 1`,
      ...tables.map((table) => `SELECT t::text FROM ledgerhook.${table} t ORDER BY 1`),
    ])
      expect(await sql(target, query)).toEqual(await sql(source, query));
    await expect(sql(target, 'DELETE FROM ledgerhook.audit_log')).rejects.toThrow('append-only');
  }
});

it('leaves out unlogged tables, which a read replica cannot read', async () => {
  const { file, source } = await backedUp();
  const { tables } = JSON.parse(gunzipSync(readFileSync(file)).toString().split('\n', 1)[0]!);
  const unlogged = await sql(
    source,
    `SELECT relname AS name FROM pg_class WHERE relkind = 'r' AND relpersistence = 'u'`,
  );
  expect(unlogged).not.toEqual([]);
  for (const table of unlogged) expect(tables).not.toContainEqual(expect.objectContaining(table));
});

it('takes the backup of an older release, which the next start migrates', async () => {
  const header = {
    format: 'ledgerhook-backup-1',
    takenAt: '2027-01-01T00:00:00.000Z',
    migrations: ['InitialSchema1798848000000'],
    tables: [{ name: 'links', columns: ['stripe_id', 'customer'] }],
    sequences: [],
  };
  const { events, customer } = subscribed();
  const [file, target] = [newFile(), await newDatabase()];
  writeFileSync(file, gzipSync(`${JSON.stringify(header)}\n${customer}\tacme\n\\.\n`));
  expect(await run(['restore', file], on(target))).toMatchObject({ code: 0 });
  expect(await tablesOf(target)).not.toContain('bank_lines');

  const ledgerhook = await tools.start({ now: START, ...on(target) });
  await ledgerhook.deliverTogether(events);
  expect(await allows(ledgerhook, 'acme')).toBe(true);
});

it('fills the gap by reconciliation, with versions that keep rising', async () => {
  const account = newAccount();
  const destination = tools.own(await startDestination(), (own) => own.close());
  const { policy, env } = sendingTo(destination);
  const options = {
    policy,
    stripe: (await tools.serve(account)).url,
    env: { ...env, PAYLOAD_ENCRYPTION_KEY: newKey() },
  };
  const lost = await tools.start({ now: START, ...options });
  const early = account.checkout({ items: items('pro') });
  await lost.deliverTogether(account.takeEvents());
  await outboxHolds(lost, 0);
  const file = newFile();
  expect(await run(['backup', file], on(lost.databaseUrl))).toMatchObject({ code: 0 });

  for (const seats of [2, 3, 4]) {
    pass(account, lost, HOUR);
    account.changeItems(early.subscription!, items('pro', seats));
    await lost.deliverTogether(account.takeEvents());
  }
  const late = account.checkout({ items: items('pro') });
  await lost.deliverTogether(account.takeEvents());
  await outboxHolds(lost, 0);
  await lost.stop();
  const heard = destination.calls.splice(0);

  const DATABASE_URL = await newDatabase();
  expect(await run(['restore', file], on(DATABASE_URL))).toMatchObject({ code: 0 });
  account.advance(HOUR);
  const restored = await tools.start({
    ...options,
    now: account.now,
    env: { ...options.env, DATABASE_URL },
  });
  expect(await allows(restored, late.customer)).toBe(false);
  expect(await reconcile(restored)).toMatchObject({ state: 'completed' });
  await outboxHolds(restored, 0);
  expect(await allows(restored, late.customer)).toBe(true);
  expect((await restored.check(early.customer, 'seats')).limit).toBe(4);

  for (const type of ['entitlements.changed', 'subscription.changed']) {
    const versions = (calls: typeof heard): number[] =>
      calls
        .filter((call) => call.type === type && call.data.customer === early.customer)
        .map(({ data }) => data.version);
    expect(versions(heard).length).toBeGreaterThan(3);
    expect(versions(destination.calls)).not.toEqual([]);
    expect(Math.min(...versions(destination.calls))).toBeGreaterThan(Math.max(...versions(heard)));
  }
  const paid = (calls: typeof heard) =>
    calls.find(({ type, data }) => type === 'invoice.paid' && data.id === late.invoice)!.id;
  expect(paid(destination.calls)).toBe(paid(heard));
}, 240_000);

it('overwrites nothing, and restores nothing from a file that is not whole', async () => {
  const { file, source } = await backedUp();
  const bytes = readFileSync(file);
  expect((await run(['backup', file], on(source))).stderr).toContain('exists already');
  expect((await run(['restore', file], on(source))).stderr).toContain('overwrites nothing');

  const text = gunzipSync(bytes).toString('latin1');
  const zipped = (contents: string) => gzipSync(Buffer.from(contents, 'latin1'));
  const badChecksum = Buffer.from(bytes);
  badChecksum[bytes.length - 6]! ^= 1;
  const target = await newDatabase();
  for (const [contents, message] of [
    [bytes.subarray(0, -200), 'damaged or cut short'],
    [badChecksum, 'damaged or cut short'],
    [zipped(text.slice(0, -100)), 'cut short'],
    [zipped(text.replace('\x01\0\0\0\x04test', '\x01\0\0\0\x04best')), 'violates check constraint'],
    [
      zipped(text.replace('"migrations":[', '"migrations":["Later1900000000000",')),
      'newer Ledgerhook',
    ],
    [zipped(`${text}more`), 'damaged'],
    [gzipSync('{}\n'), 'no Ledgerhook backup'],
  ] as const) {
    writeFileSync(file, contents);
    expect(await run(['restore', file], on(target))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(message),
    });
    expect(await tablesOf(target)).toEqual([]);
  }

  writeFileSync(file, bytes);
  const name = `${new URL(target).pathname.slice(1)}_latin1`;
  const latin1 = Object.assign(new URL(target), { pathname: name }).href;
  await sql(target, `CREATE DATABASE ${name} TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'`);
  expect((await run(['restore', file], on(latin1))).stderr).toContain('whose encoding is UTF8');
  expect(await tablesOf(latin1)).toEqual([]);

  const cwd = newFolder();
  expect((await run(['backup', 'empty.gz'], { cwd, ...on(target) })).stderr).toContain(
    'no Ledgerhook data',
  );
  expect((await run(['backup', 'none/backup.gz'], { cwd, ...on(source) })).stderr).toContain(
    'No backup was taken',
  );
  expect(readdirSync(cwd)).toEqual([]);
}, 240_000);
