import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { admin } from './calls.js';
import { measureChanges } from './changes.js';
import { withServer } from './child.js';
import { sendEach } from './client.js';
import { interrupted, until } from './interruption.js';
import { PRICE } from './load.js';
import { lookupsPerSecond } from './lookups.js';
import { attempt } from './outcome.js';
import { REDIS_VERSION, withRedis } from './redis.js';
import { getRequest, KEYS, lookupRequest } from './requests.js';

export const MAIN = fileURLToPath(
  new URL('../../dist/apps/ledgerhook/src/main.js', import.meta.url),
);

const COMMAND_MS_MAX = 600_000;

const POLICY = `
defaultPlan: free
plans:
  free:
    features: { projects: 3 }
  pro:
    stripe: [${PRICE}]
    features: { sso: true, projects: 50, seats: { perUnit: 1 } }
`;

export const inbox = async (port) => (await admin(port, 'status')).inbox;

export function untilApplied(port, patience) {
  return until('no event is pending', async () => (await inbox(port)).pending === 0, patience);
}

async function countUntold(database, checkouts) {
  const untold = async (type, field, ids, isRight = 'true') => {
    const [{ told }] = await database.query(
      `SELECT count(DISTINCT data ->> $2) AS told FROM ledgerhook.outbox_events
       WHERE type = $1 AND data ->> $2 = ANY($3) AND ${isRight}`,
      [type, field, checkouts.map((checkout) => checkout[ids])],
    );
    return checkouts.length - Number(told);
  };
  return {
    'invoices with no message': await untold('invoice.paid', 'id', 'invoice'),
    'subscriptions with no message': await untold(
      'subscription.changed',
      'id',
      'subscription',
      `data #>> '{after,status}' = 'active'`,
    ),
    'customers with no message': await untold(
      'entitlements.changed',
      'customer',
      'customer',
      `data #>> '{features,sso,allowed}' = 'true'`,
    ),
  };
}

async function checkFinalState(port, database, checkouts, deadBefore) {
  const countWrong = async (requestFor, isRight) => {
    let wrong = 0;
    await sendEach(port, checkouts.map(requestFor), (body) => {
      if (!isRight(JSON.parse(body))) wrong++;
    });
    return wrong;
  };
  const countWithout = (status, kind) =>
    countWrong(
      (checkout) => getRequest(`/v1/admin/objects/${checkout[kind]}`, KEYS.ADMIN_API_KEY),
      (object) => object.status === status,
    );

  const wrongSubscriptions = await countWithout('active', 'subscription');
  const faults = Object.entries({
    'subscriptions not active': wrongSubscriptions,
    'invoices not paid': await countWithout('paid', 'invoice'),
    'dead events': (await inbox(port)).dead - deadBefore,
    'customers not allowed': await countWrong(
      ({ customer }) => lookupRequest(customer),
      (answer) => answer.allowed === true,
    ),
    ...(await countUntold(database, checkouts)),
  }).flatMap(([what, count]) => (count === 0 ? [] : `${what}: ${count}`));
  if (faults.length > 0) throw new Error(`Ledgerhook ended wrong (${faults.join(', ')})`);
  return { wrongSubscriptions };
}

async function measureLookups(port, checkouts) {
  const requests = checkouts.map(({ customer }) => lookupRequest(customer));
  const expected = checkouts.map(({ customer }) => ({ customer, allowed: true }));
  return { lookupsPerSecond: await lookupsPerSecond(port, requests, expected) };
}

export const variablesFor = ({ url }) => ({ ...KEYS, STRIPE_MODE: 'test', DATABASE_URL: url });

export function withLedgerhook(
  { database, folder, env, profile, name, policy = POLICY, role = 'all' },
  work,
) {
  writeFileSync(join(folder, 'ledgerhook.yaml'), policy);
  const flags = profile
    ? ['--cpu-prof', `--cpu-prof-dir=${profile}`, `--cpu-prof-name=${name}.cpuprofile`]
    : [];
  return withServer(
    [process.execPath, ...flags, MAIN, 'serve', '--role', role],
    {
      cwd: folder,
      env: { ...variablesFor(database), ...env, PORT: '0' },
      ready: /is listening on \S+:(\d+),/,
    },
    work,
  );
}

/** Gives what a command prints, beside the service on `port`. */
export async function runCommand({ database, folder }, port, args) {
  const { stdout } = await promisify(execFile)(process.execPath, [MAIN, ...args], {
    cwd: folder,
    env: { PATH: process.env.PATH, ...variablesFor(database), PORT: String(port) },
    timeout: COMMAND_MS_MAX,
    signal: interrupted,
  }).catch((error) => {
    throw new Error(`${error.message}${error.stdout ?? ''}`);
  });
  return stdout;
}

/** What `measure` needs of a running Ledgerhook. */
export async function measurable({ port, peakRssMb }, { checkouts }, database) {
  const deadBefore = (await inbox(port)).dead;
  return {
    port,
    peakRssMb,
    untilApplied: () => untilApplied(port),
    checkFinalState: () => checkFinalState(port, database, checkouts, deadBefore),
    measureLookups: () => measureLookups(port, checkouts),
  };
}

function sideOn(queue, profile, withQueue) {
  function serve({ load, database, folder, round }, env, work) {
    const name = `${queue.toLowerCase()}-queue-round-${round}`;
    return withLedgerhook({ database, folder, env, profile, name }, async (service) => {
      const figures = await work(await measurable(service, load, database));
      const changes = await attempt(`${name}, webhook to changed lookup`, () =>
        measureChanges(service.port, load.checkouts.length, () => untilApplied(service.port)),
      );
      return { ...figures, ...changes };
    });
  }
  return {
    name: `Ledgerhook, ${queue} queue`,
    run: (turn, work) => withQueue(turn.folder, (settings) => serve(turn, settings, work)),
  };
}

export function ledgerhookSides(profile) {
  const onPostgres = sideOn('PostgreSQL', profile, (_, serve) => serve({}));
  const onRedis = sideOn('Redis', profile, (folder, serve) =>
    withRedis(folder, (url) => serve({ REDIS_URL: url })),
  );
  return REDIS_VERSION ? [onPostgres, onRedis] : [onPostgres];
}
