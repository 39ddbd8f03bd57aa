import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { admin } from './calls.js';
import { measureChanges } from './changes.js';
import { withServer } from './child.js';
import { checkFinalState } from './final-state.js';
import { interrupted, until } from './interruption.js';
import { CREDITS, PRICE } from './load.js';
import { measureForms } from './lookups.js';
import { withRedis } from './redis.js';
import { KEYS } from './requests.js';

export const MAIN = fileURLToPath(new URL('../../dist/bundle/main.js', import.meta.url));

const COMMAND_MS_MAX = 600_000;

const POLICY = `
defaultPlan: free
plans:
  free:
    features: { projects: 3 }
  pro:
    stripe: [${PRICE}]
    features: { sso: true, projects: 50, seats: { perUnit: 1 } }
    credits: { api_calls: ${CREDITS} }
`;

export const inbox = async (port) => (await admin(port, 'status')).inbox;

export function untilApplied(port, patience) {
  return until('no event is pending', async () => (await inbox(port)).pending === 0, patience);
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

/** What `measure` needs of a running Ledgerhook. The first of its processes has the API. */
export async function measurable(processes, { members }, database) {
  const [{ port }] = processes;
  const sumOf = (figure) => () => processes.reduce((sum, each) => sum + each[figure](), 0);
  const deadBefore = (await inbox(port)).dead;
  return {
    port,
    cpuMs: sumOf('cpuMs'),
    peakRssMb: sumOf('peakRssMb'),
    untilApplied: () => untilApplied(port),
    checkFinalState: async () =>
      checkFinalState(port, database, members, (await inbox(port)).dead - deadBefore),
    measureLookups: () =>
      measureForms(
        port,
        members.map(({ customer }) => customer),
      ),
  };
}

async function serve(turn, roles, work, processes = []) {
  if (processes.length < roles.length) {
    const role = roles[processes.length];
    const name = roles.length > 1 ? `${turn.name}-${role}` : turn.name;
    return withLedgerhook({ ...turn, name, role }, (started) =>
      serve(turn, roles, work, [...processes, started]),
    );
  }
  const service = await measurable(processes, turn.load, turn.database);
  const figures = await work({ ...service, redisCpuMs: turn.redis?.cpuMs });
  if (!turn.withLookups) return figures;
  return { ...figures, ...(await measureChanges(service, turn.load.members.length)) };
}

export const LEDGERHOOK_SIDES = {
  default: { title: 'default role', run: (turn, work) => serve(turn, ['all'], work) },
  split: { title: 'API and worker', run: (turn, work) => serve(turn, ['api', 'worker'], work) },
  redis: {
    title: 'Redis queue',
    run: (turn, work) =>
      withRedis(turn.folder, (redis) =>
        serve({ ...turn, redis, env: { REDIS_URL: redis.url } }, ['all'], work),
      ),
  },
};
