import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from '@jest/globals';
import { subscriptionEvent } from '../support/subscription-event.js';
import { until } from '../support/wait.js';
import type { Cluster } from './rig/cluster.js';
import type { Member } from './rig/member.js';
import { scenario, SHAPES, type Scene } from './rig/scenario.js';

const SEED = Number(process.env.TEST_SEED ?? Date.now() % 100_000);

/** Where there is a second process it must take over. A lone one is started again by its supervisor. */
async function killAt({ cluster, faultEnds }: Scene, member: Member, moment: string) {
  await member.tripAt(moment);
  faultEnds();
  expect(await member.command.ended).toBe('SIGKILL');
  if (cluster.shape.embedded) await member.start();
}

function repeatedCalls({ destinations }: Cluster) {
  return destinations.reduce(
    (sum, { calls }) => sum + calls.length - new Set(calls.map(({ id }) => id)).size,
    0,
  );
}

for (const [where, shape] of Object.entries(SHAPES)) {
  const short = where === 'cluster' ? ' [short]' : '';

  scenario(`${where}: kill -9 after the inbox commit, before the job${short}`, shape, (scene) =>
    killAt(scene, scene.cluster.apis[0]!, 'before the job'),
  );

  scenario(`${where}: kill -9 just before the billing commit`, shape, (scene) =>
    killAt(scene, scene.cluster.workers[0]!, 'before the billing commit'),
  );

  scenario(
    `${where}: kill -9 after the billing commit, before the job's end${short}`,
    shape,
    (scene) => killAt(scene, scene.cluster.workers[0]!, 'after the billing commit'),
  );

  scenario(
    `${where}: kill -9 after a delivery, before it is marked${short}`,
    shape,
    async (scene) => {
      const { cluster, afterwards } = scene;
      const before = repeatedCalls(cluster);
      await killAt(scene, cluster.workers[0]!, 'before the delivery is marked');
      afterwards(() => expect(repeatedCalls(cluster)).toBeGreaterThan(before));
    },
  );

  scenario(
    `${where}: kill -9 at random moments`,
    shape,
    async ({ cluster, load, note, faultEnds }) => {
      note(`TEST_SEED=${SEED}`);
      let state = SEED;
      const random = () => (state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
      // Each process has its own timing, so at times both APIs or both workers are down.
      await Promise.all(
        cluster.members.map(async (member) => {
          for (const waitMs of [random() * 4000, random() * 4000]) {
            await sleep(waitMs);
            expect(await member.end('SIGKILL')).toBe('SIGKILL');
            faultEnds();
            await member.start();
          }
        }),
      );
      expect(load.statuses.webhooks).toContain(0);
    },
  );

  scenario(`${where}: an event that kills its worker`, shape, async ({ cluster, load, note }) => {
    const event = subscriptionEvent('poison');
    const orders = { at: 'poison', poison: event.data.object.id };
    await Promise.all(cluster.workers.map((worker) => worker.order(orders)));
    await load.send(event);

    let deaths = 0;
    const isDead = () =>
      cluster
        .count(`ledgerhook.inbox WHERE event_id = $1 AND state = 'dead'`, [event.id])
        .catch(() => 0);
    const supervise = async () => {
      const fallen = cluster.workers.filter(({ isRunning }) => !isRunning);
      deaths += fallen.length;
      // It may die again before it listens.
      await cluster.revive(fallen).catch(() => {});
      return (await isDead()) && cluster.workers.every(({ isRunning }) => isRunning);
    };
    await until('the event is dead', supervise, 150_000);
    // Once in its batch, and three times alone.
    expect(deaths).toBe(4);
    note(`${deaths} workers died`);
    expect(await cluster.count(`ledgerhook.inbox WHERE state = 'dead'`)).toBe(1);

    await Promise.all(cluster.workers.map((worker) => worker.order({})));
    await cluster.apis[0]!.api.call(`/v1/admin/events/${event.id}/replay`, { method: 'POST' });
  });
}
