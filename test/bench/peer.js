import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { withServer } from './child.js';
import { subscriptionStatusOf } from './final-state.js';
import { requestsPerSecond } from './lookups.js';
import { getRequest, KEYS, lookupRequest } from './requests.js';
import { withStripeStub } from './stripe-stub.js';

const HERE = fileURLToPath(new URL('.', import.meta.url));

const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

export const PEER_PACKAGES = manifestIn(HERE).dependencies;

export function installPeer() {
  const isInstalled = ([name, version]) => {
    const folder = join(HERE, 'node_modules', name);
    return existsSync(join(folder, 'package.json')) && manifestIn(folder).version === version;
  };
  if (Object.entries(PEER_PACKAGES).every(isInstalled)) return;
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  execFileSync('npm', ['ci', ...flags], { cwd: HERE, stdio: ['ignore', 2, 2] });
}

async function rowsOf(database, table, ids) {
  const rows = await database.query(`SELECT * FROM stripe.${table} WHERE id = ANY($1)`, [ids]);
  if (rows.length === ids.length) return rows;
  throw new Error(`The peer stored ${rows.length} of ${ids.length} ${table}`);
}

async function checkFinalState(database, members) {
  const stored = (table, kind) =>
    rowsOf(
      database,
      table,
      members.flatMap((member) => member[kind] ?? []),
    );
  await stored('customers', 'customer');
  await stored('checkout_sessions', 'checkout');
  await stored('invoices', 'invoice');
  await stored('payment_intents', 'paymentIntent');
  await stored('charges', 'charge');
  const rows = await stored('subscriptions', 'subscription');
  const statuses = new Map(rows.map(({ id, status }) => [id, status]));
  const isWrong = (member) => statuses.get(member.subscription) !== subscriptionStatusOf(member);
  return { wrongSubscriptions: members.filter(isWrong).length };
}

async function measureLookups(port, database, members) {
  // The peer comes without this index. It is made only now, so that it slows no write.
  await database.query('CREATE INDEX ON stripe.subscriptions (customer)');
  await database.query('ANALYZE stripe.subscriptions');
  const rows = await database.query(
    `SELECT customer FROM stripe.subscriptions WHERE status = 'active'`,
  );
  const active = new Set(rows.map(({ customer }) => customer));
  return {
    'one feature': await requestsPerSecond(
      port,
      members.map(({ customer }) => lookupRequest(customer)),
      ({ customer, allowed }, index) =>
        customer === members[index].customer && allowed === active.has(customer),
    ),
    constantsPerSecond: await requestsPerSecond(
      port,
      [getRequest('/constant', KEYS.APP_API_KEY)],
      ({ customer, allowed }) => customer === 'anyone' && allowed,
    ),
  };
}

async function run({ load, database, folder }, work) {
  // One of its migrations hands a function to this role.
  await database.query('DROP ROLE IF EXISTS postgres');
  await database.query('CREATE ROLE postgres');
  return withStripeStub((stubPort) => {
    const env = {
      DATABASE_URL: database.url,
      STRIPE_WEBHOOK_SECRET: KEYS.STRIPE_WEBHOOK_SECRET,
      STRIPE_STUB_PORT: stubPort,
    };
    return withServer(
      [process.execPath, join(HERE, 'peer-server.js')],
      { cwd: folder, env, ready: /Listening on \S+:(\d+)\./ },
      ({ port, cpuMs, peakRssMb }) =>
        work({
          port,
          cpuMs,
          peakRssMb,
          // It answers a webhook only after it has written it.
          untilApplied() {},
          checkFinalState: () => checkFinalState(database, load.members),
          measureLookups: () => measureLookups(port, database, load.members),
        }),
    );
  });
}

export const peerSide = { title: 'Stripe Sync Engine', run };
