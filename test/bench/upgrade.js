// How long an upgrade from release 0.1.0 keeps webhooks waiting. The database is the fixture of
// test/upgrades, copied under new ids until it has a million events.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { DataSource } from 'typeorm';
import { MIGRATIONS } from '../../dist/libs/schema/src/migrations/index.js';
import { sendEach } from './client.js';
import { interrupted } from './interruption.js';
import { withLedgerhook } from './ledgerhook.js';
import { checkouts } from './load.js';
import { inScratchFolder } from './outcome.js';
import { startPostgres } from './postgres.js';
import { formatted, machine } from './report.js';
import { webhookRequest } from './requests.js';

const EVENTS = 1_000_000;
const FIXTURE = new URL('../upgrades/fixtures/StoreDeliveries1799900000000.json', import.meta.url);
const { lastMigration, tables, policy } = JSON.parse(readFileSync(FIXTURE, 'utf8'));

/** The tables that grow with the events, and their columns that number rows. */
const COPIED = {
  stripe_events: ['seq'],
  event_states: ['seq'],
  stripe_objects: [],
  object_history: [],
  access_sources: [],
  past_terms: [],
  customer_access: ['stamp'],
  access_decisions: [],
  links: [],
  credit_lots: ['id'],
  credit_entries: ['id'],
  credit_spends: [],
  allowance_use: [],
  outbox_events: ['id'],
  deliveries: ['id', 'message_id'],
};
// More than any number in those columns.
const NUMBERS_IN_A_COPY = 100;
const IDS =
  /\b(?:(?:cus|sub|in|inpay|ch|pi|cs_test|evt|po|req|grant)_(?=\w{8})|acme|friend|rogue)/g;
const TAG = '§';

// The fixture's prices have no lookup keys, and only one of its invoices gave credits. The migrations
// have more to do if all of them do.
const withLookupKeys = (value) =>
  value?.replaceAll(/("price":"(\w+)","product":"\w+","lookupKey":)null/g, '$1"key_of_$2"');

const CREDITS_FOR_EVERY_INVOICE = `
  WITH lot AS (
    INSERT INTO ledgerhook.credit_lots (key, name, holder, remaining)
    SELECT concat_ws(':', id, facts #>> '{lines,0,price}', facts #>> '{lines,0,periodStart}'), 'calls', subscription_id, 1000
    FROM ledgerhook.stripe_objects WHERE type = 'invoice'
      AND NOT EXISTS (SELECT FROM ledgerhook.credit_lots WHERE holder = subscription_id)
    RETURNING *
  )
  INSERT INTO ledgerhook.credit_entries (at, holder, name, kind, lot, amount)
  SELECT now(), holder, name, 'earned', key, remaining FROM lot`;

const CONTINUE_SEQUENCES = `
  SELECT format('SELECT setval(%L, max(%I)) FROM %s', sequence, attname, attrelid::regclass) AS statement
  FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid,
    pg_get_serial_sequence(attrelid::regclass::text, attname) AS sequence
  WHERE relnamespace = 'ledgerhook'::regnamespace AND relkind = 'r' AND attnum > 0 AND NOT attisdropped
    AND sequence IS NOT NULL`;

async function createReleasedSchema(database) {
  await database.query('CREATE SCHEMA ledgerhook');
  const source = await new DataSource({
    type: 'postgres',
    url: database.url,
    schema: 'ledgerhook',
    migrations: MIGRATIONS.slice(0, MIGRATIONS.findIndex(({ name }) => name === lastMigration) + 1),
    migrationsTableName: 'schema_migrations',
    migrationsRun: true,
  }).initialize();
  await source.destroy();
}

/** Each copy has its own tag in every id. A table that is not in COPIED gets its rows once. */
async function fillTable(client, name, { columns, rows }, copies) {
  const { rows: types } = await client.query(
    'SELECT attname, format_type(atttypid, NULL) AS type FROM pg_attribute WHERE attrelid = $1::regclass',
    [`ledgerhook.${name}`],
  );
  const values = columns.map((column, index) => {
    const { type } = types.find(({ attname }) => attname === column);
    const value = `replace(template[${index + 1}], '${TAG}', tag)::${type}`;
    // The key of an alert's message names no id.
    if (name === 'outbox_events' && column === 'key') return `${value} || tag`;
    return COPIED[name]?.includes(column) ? `${value} + copy * ${NUMBERS_IN_A_COPY}` : value;
  });
  await client.query(
    `WITH templates AS MATERIALIZED (
       SELECT ARRAY(SELECT json_array_elements_text(value)) AS template FROM json_array_elements($1)
     ), copies AS MATERIALIZED (
       SELECT copy, CASE copy WHEN 0 THEN '' ELSE left(md5(copy::text), 12) END AS tag
       FROM generate_series(0, $2 - 1) copy
     )
     INSERT INTO ledgerhook.${name} ("${columns.join('", "')}") OVERRIDING SYSTEM VALUE
     SELECT ${values.join(', ')} FROM copies, LATERAL (SELECT template, copy AS own FROM templates OFFSET 0) one`,
    [
      JSON.stringify(
        rows.map((row) => row.map((value) => withLookupKeys(value)?.replaceAll(IDS, `$&${TAG}`))),
      ),
      name in COPIED ? copies : 1,
    ],
  );
}

async function fill(database) {
  await createReleasedSchema(database);
  const client = await database.connect();
  try {
    // Turns off triggers and foreign keys, as in any restore.
    await client.query('SET session_replication_role = replica');
    const copies = Math.ceil(EVENTS / tables.stripe_events.rows.length);
    for (const [name, table] of Object.entries(tables)) {
      interrupted.throwIfAborted();
      await fillTable(client, name, table, copies);
    }
    for (const { statement } of (await client.query(CONTINUE_SEQUENCES)).rows)
      await client.query(statement);
    await client.query(CREDITS_FOR_EVERY_INVOICE);
    // Release 0.1.0 kept this at its newest event.
    await client.query(
      'UPDATE ledgerhook.erasure_progress SET queued_through = (SELECT max(seq) FROM ledgerhook.stripe_events)',
    );
    await client.query('VACUUM ANALYZE');
  } finally {
    await client.end();
  }
}

async function describe(database) {
  const counts = Object.keys(COPIED).map(
    (name) => `(SELECT count(*) FROM ledgerhook.${name}) AS ${name}`,
  );
  const [row] = await database.query(`SELECT ${counts.join(', ')}`);
  const rows = Object.entries(row).map(([name, count]) => `${formatted(Number(count))} ${name}`);
  return `${formatted((await database.bytes()) / 1e9, 1)} GB: ${rows.join(', ')}`;
}

async function secondsUntilWebhook(database, folder) {
  const request = webhookRequest(checkouts(1).bodies[0]);
  const startedAt = performance.now();
  return withLedgerhook({ database, folder, policy }, async ({ port }) => {
    await sendEach(port, [request]);
    return (performance.now() - startedAt) / 1000;
  });
}

const { keep } = new Command('npm run bench:upgrade --')
  .option('--keep <dir>', 'keep the filled PostgreSQL there, or use the one that is there')
  .parse()
  .opts();

await inScratchFolder(async (folder) => {
  const postgres = await startPostgres(keep ? resolve(keep) : join(folder, 'postgres'));
  const server = postgres.named('postgres');
  try {
    if ((await server.query(`SELECT FROM pg_database WHERE datname = 'released'`)).length === 0) {
      await fill(await postgres.create('filling'));
      await server.query('ALTER DATABASE filling RENAME TO released');
    }
    await server.query('DROP DATABASE IF EXISTS upgraded');
    const [{ server_version_num: version }] = await server.query('SHOW server_version_num');
    const strategy = version >= 150_000 ? 'STRATEGY FILE_COPY' : '';
    await server.query(`CREATE DATABASE upgraded TEMPLATE released ${strategy}`);
    await server.query('CHECKPOINT');
    const database = postgres.named('upgraded');
    console.log(`${machine()}, ${await postgres.describe()}\n${await describe(database)}`);
    for (const start of ['The start that migrates', 'The next start']) {
      const seconds = await secondsUntilWebhook(database, folder);
      console.log(`${start} answers its first webhook after ${formatted(seconds, 1)} s.`);
    }
  } finally {
    await postgres.stop();
  }
});
