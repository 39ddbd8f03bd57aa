import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { withServer } from './child.js';
import { sendEach } from './client.js';
import { until } from './interruption.js';
import { PRICE } from './load.js';
import { lookupsPerSecond } from './lookups.js';
import { REDIS_VERSION, withRedis } from './redis.js';
import { getRequest, KEYS, lookupRequest } from './requests.js';

const MAIN = fileURLToPath(new URL('../../dist/apps/ledgerhook/src/main.js', import.meta.url));
const STATUS_MS_MAX = 60_000;

const POLICY = `
defaultPlan: free
plans:
  free:
    features: { projects: 3 }
  pro:
    stripe: [${PRICE}]
    features: { sso: true, projects: 50, seats: { perUnit: 1 } }
`;

async function inbox(port) {
  const reply = await fetch(`http://127.0.0.1:${port}/v1/admin/status`, {
    headers: { authorization: `Bearer ${KEYS.ADMIN_API_KEY}` },
    signal: AbortSignal.timeout(STATUS_MS_MAX),
  });
  if (!reply.ok) throw new Error(`The status route answered ${reply.status}`);
  return (await reply.json()).inbox;
}

async function checkFinalState(port, checkouts) {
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
    'dead events': (await inbox(port)).dead,
    'customers not allowed': await countWrong(
      ({ customer }) => lookupRequest(customer),
      (answer) => answer.allowed === true,
    ),
  }).flatMap(([what, count]) => (count === 0 ? [] : `${what}: ${count}`));
  if (faults.length > 0) throw new Error(`Ledgerhook ended wrong (${faults.join(', ')})`);
  return { wrongSubscriptions };
}

async function measureLookups(port, checkouts) {
  const requests = checkouts.map(({ customer }) => lookupRequest(customer));
  const expected = checkouts.map(({ customer }) => ({ customer, allowed: true }));
  return { lookupsPerSecond: await lookupsPerSecond(port, requests, expected) };
}

export function withLedgerhook({ database, folder, env, profile, name }, work) {
  writeFileSync(join(folder, 'ledgerhook.yaml'), POLICY);
  const flags = profile
    ? ['--cpu-prof', `--cpu-prof-dir=${profile}`, `--cpu-prof-name=${name}.cpuprofile`]
    : [];
  return withServer(
    [process.execPath, ...flags, MAIN, 'serve'],
    {
      cwd: folder,
      env: { ...KEYS, ...env, PORT: '0', STRIPE_MODE: 'test', DATABASE_URL: database.url },
      ready: /is listening on \S+:(\d+),/,
    },
    work,
  );
}

function sideOn(queue, profile, withQueue) {
  function serve({ load, database, folder, round }, env, work) {
    const name = `${queue.toLowerCase()}-queue-round-${round}`;
    return withLedgerhook({ database, folder, env, profile, name }, ({ port, peakRssMb }) =>
      work({
        port,
        peakRssMb,
        untilApplied: () =>
          until('no event is pending', async () => (await inbox(port)).pending === 0),
        checkFinalState: () => checkFinalState(port, load.checkouts),
        measureLookups: () => measureLookups(port, load.checkouts),
      }),
    );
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
