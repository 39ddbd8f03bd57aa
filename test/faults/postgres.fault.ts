import { expect } from '@jest/globals';
import pg from 'pg';
import { run } from '../support/process.js';
import { until } from '../support/wait.js';
import type { Shape } from './rig/cluster.js';
import { expectNoneRefused, scenario, SHAPES, type Scene } from './rig/scenario.js';
import { crashPostgres, postgresIn } from './rig/servers.js';

const OURS = `pg_stat_activity WHERE backend_type = 'client backend' AND application_name LIKE 'ledgerhook%'`;
const APPLY_LOCK = `pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND objid = 2 AND granted`;

async function crashed({ cluster, load }: Scene) {
  // Only a crash empties an unlogged table.
  await cluster.sql('CREATE UNLOGGED TABLE IF NOT EXISTS public.canary AS SELECT 1; CHECKPOINT');
  for (let round = 0; round < 2; round++) {
    await load.goesOn(10);
    const { pid } = await cluster.postgres();
    crashPostgres(pid);
    await until('another server is up', () => (postgresIn(cluster.dataDir)?.pid ?? pid) !== pid);
  }
  expect(await cluster.count('public.canary')).toBe(0);
}

async function connectionsCut({ cluster, load, note }: Scene) {
  let cut = 0;
  const busy = `SELECT pg_terminate_backend(pid) FROM ${OURS} AND xact_start IS NOT NULL`;
  for (let round = 0; round < 5; round++) {
    await until('one is cut in mid-transaction', async () => (await cluster.sql(busy)).length);
    cut += (await cluster.sql(`SELECT pg_terminate_backend(pid) FROM ${OURS}`)).length;
    await load.goesOn(10);
  }
  expect(cut).toBeGreaterThan(5);
  note(`${cut} connections cut`);
}

/** The busiest jobs at once: each must make do with the connections that there are. */
async function reconciles({ cluster, load, afterwards }: Scene) {
  const { api } = cluster.apis[0]!;
  const { id } = await api.call('/v1/admin/reconciliations', { json: { scope: 'recent' } });
  const ended = async () => {
    const { state } = await api.call(`/v1/admin/reconciliations/${id}`);
    return state !== 'running' && state;
  };
  expect(await until('the run has ended', ended, 90_000)).toBe('completed');
  afterwards(() => expectNoneRefused(load));
}

for (const moment of ['between statements', 'in mid-statement']) {
  const short = moment === 'in mid-statement' ? ' [short]' : '';
  scenario(
    `a worker frozen with the apply lock, ${moment}${short}`,
    {},
    async ({ cluster, load, faultEnds, afterwards }) => {
      const frozen = cluster.workers[0]!;
      await frozen.tripAt(moment);
      faultEnds();
      const holds = () => cluster.count(`${APPLY_LOCK} AND application_name = $1`, [frozen.name]);
      expect(await holds()).toBe(1);
      await until('it has lost the lock', async () => (await holds()) === 0);
      const stuck = `ledgerhook.inbox WHERE state = 'pending' AND event_id = ANY($1)`;
      const ids = [...load.acknowledged];
      await until(
        'the other has done its work',
        async () => (await cluster.count(stuck, [ids])) === 0,
      );
      // It wakes up in the belief that the lock and the events are still its own.
      frozen.command.signal('SIGCONT');
      afterwards(() => expectNoneRefused(load));
    },
  );
}

const QUEUES: Record<string, Shape> = { ...SHAPES, 'cluster without Redis': { redis: 'none' } };
for (const [where, shape] of Object.entries(QUEUES)) {
  const short = where === 'cluster without Redis' ? '' : ' [short]';
  scenario(`${where}: PostgreSQL crashed and restarted${short}`, shape, crashed);
  scenario(`${where}: PostgreSQL's connections cut`, shape, connectionsCut);
}

scenario(
  'PostgreSQL out of reach for longer than a lease',
  { via: 'line' },
  async ({ cluster, load }) => {
    cluster.line!.cut();
    const stories = load.stories.length;
    await until('12 s of traffic have come', () => load.stories.length > stories + 24);
    expect(load.statuses.webhooks.at(-1)).toBe(503);
    expect(load.statuses.lookups.at(-1)).toBe(503);
    cluster.line!.mend();
  },
);

// As after a failover, or when a firewall forgets them: no reset ever comes.
scenario(
  "PostgreSQL's connections fall silent",
  { via: 'line' },
  async ({ cluster, load, afterwards }) => {
    cluster.line!.strand();
    afterwards(() => expect(load.statuses.webhooks).toContain(503));
  },
);

scenario('a pool of two', { env: { DATABASE_POOL_SIZE: '2' } }, async (scene) => {
  await reconciles(scene);
  const pools = await scene.cluster.sql(
    `SELECT count(*)::int FROM ${OURS} GROUP BY application_name`,
  );
  expect(Math.max(...pools.map(({ count }) => count))).toBe(2);
});

scenario('behind PgBouncer in transaction mode [short]', { via: 'pgbouncer' }, async (scene) => {
  await reconciles(scene);
  const clients = scene.cluster.pgBouncer!.log().match(/login attempt/g)!.length;
  expect(clients).toBeGreaterThan(await scene.cluster.count(OURS));
});

scenario(
  'behind PgBouncer without Redis, with a direct connection for the queue',
  { via: 'pgbouncer', redis: 'none', unstarted: true },
  async ({ cluster, load }) => {
    expect(await run(['serve'], { env: cluster.members[0]!.env })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('DATABASE_DIRECT_URL'),
    });
    const { url } = await cluster.postgres();
    for (const { env } of cluster.members) env.DATABASE_DIRECT_URL = url;
    await cluster.start();
    await load.goesOn();
    expect(cluster.pgBouncer!.log()).toContain('login attempt');
  },
);

scenario(
  'four processes migrate at once',
  { redis: 'none', unstarted: true },
  async ({ cluster }) => {
    const gate = new pg.Client((await cluster.postgres()).url);
    await gate.connect();
    await gate.query(`SELECT pg_advisory_lock(x'4c454447'::int, 1)`);
    const started = cluster.start();
    const waiting = `pg_locks WHERE locktype = 'advisory' AND NOT granted`;
    await until(
      'all wait to migrate',
      async () => (await cluster.count(waiting)) === 4,
      120_000,
    ).finally(() => gate.end());
    await started;
    expect(
      await cluster.sql(
        'SELECT FROM ledgerhook.schema_migrations GROUP BY name HAVING count(*) > 1',
      ),
    ).toEqual([]);
    expect(await cluster.count('ledgerhook.installation')).toBe(1);
  },
);
