import { afterAll, expect, test } from '@jest/globals';
import { Cluster, type Shape } from './cluster.js';
import { expectNothingDoubled, expectNothingLost, expectRecovery } from './invariants.js';
import { Load } from './load.js';

export interface Scene {
  cluster: Cluster;
  load: Load;
  /** Starts the 30 s of recovery now, and not when the scenario returns. */
  faultEnds: () => void;
  /** Runs once the invariants have held. */
  afterwards: (check: () => unknown) => void;
  note: (text: string) => void;
}

/** Scenarios of one shape that follow each other share their processes, unless one fails. */
let kept: Cluster | undefined;

async function discard() {
  await kept?.close();
  kept = undefined;
}

afterAll(discard);

async function clusterOf(shape: Shape) {
  if (shape.unstarted || JSON.stringify(kept?.shape) !== JSON.stringify(shape)) await discard();
  if (kept) await kept.revive();
  else await (kept = new Cluster(shape)).build();
  return kept;
}

function logsOf({ members }: Cluster) {
  return members.map(({ name, command }) => {
    const lines = command?.output.split('\n').filter((line) => /^\{|Error/.test(line)) ?? [];
    return [`-- ${name}`, ...lines.slice(-6)].join('\n');
  });
}

/**
 * Puts a cluster under load and lets `strike` do its harm, and show that it did. Then every
 * invariant is checked. A process that `strike` left dead stays dead until they have held.
 */
export function scenario(name: string, shape: Shape, strike: (scene: Scene) => Promise<void>) {
  test(`${name}`, async () => {
    let load: Load | undefined;
    const notes: string[] = [];
    try {
      const cluster = await clusterOf(shape);
      load = new Load(cluster);
      if (!shape.unstarted) await load.goesOn();
      const checks: (() => unknown)[] = [];
      let endedAt: number | undefined;
      await strike({
        cluster,
        load,
        faultEnds: () => (endedAt = performance.now()),
        afterwards: (check) => checks.push(check),
        note: (text) => notes.push(text),
      });

      const running = () => cluster.members.filter((one) => one.isRunning).map((one) => one.name);
      const survivors = running();
      const tookMs = await expectRecovery(cluster, load, endedAt ?? performance.now());
      expect(running()).toEqual(survivors);
      for (const check of checks) await check();
      await expectNothingLost(cluster, load);
      await expectNothingDoubled(cluster, load);
      notes.unshift(
        `${load.acknowledged.size} events`,
        `recovered in ${(tookMs / 1000).toFixed(1)} s`,
      );
      process.stderr.write(`${name}: ${notes.join(', ')}\n`);
    } catch (error) {
      if (kept)
        process.stderr.write(
          `${name}: FAILED ${notes.join(', ')}\n${String(error).slice(0, 400)}\n${logsOf(kept).join('\n')}\n`,
        );
      await load?.close();
      await discard();
      throw error;
    } finally {
      await load?.close();
    }
  });
}

/** The same fault on two APIs and two workers, or on the embedded default. */
export const SHAPES = { cluster: {}, embedded: { embedded: true } } satisfies Record<string, Shape>;

/** No webhook and no lookup of the whole scenario failed. */
export function expectNoneRefused({ statuses }: Load) {
  expect(new Set([...statuses.webhooks, ...statuses.lookups])).toEqual(new Set([200]));
}
