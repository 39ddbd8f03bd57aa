import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { floodLoad, measureFlood } from './flood.js';
import { LEDGERHOOK_SIDES } from './ledgerhook.js';
import { WORKLOADS } from './load.js';
import { measure } from './measure.js';
import { readOptions } from './options.js';
import { attempt, inScratchFolder } from './outcome.js';
import { installPeer, peerSide } from './peer.js';
import { startPostgres } from './postgres.js';
import { REDIS_VERSION } from './redis.js';
import { headline, setting, summary, table } from './report.js';
import { compareSpends } from './spends.js';

const SIDES = { ...LEDGERHOOK_SIDES, peer: peerSide };
const PARTS = ['events', 'lookups', 'flood', 'spends'];
const SHAPES = ['burst', 'sustained'];
const SUSTAINED_BURSTS = 3;

const options = readOptions({
  only: PARTS,
  workload: Object.keys(WORKLOADS),
  shape: SHAPES,
  side: Object.keys(SIDES),
});
const parts =
  options.only ?? (options.workload || options.shape || options.side ? ['events'] : PARTS);

/** What to measure, each on every one of its sides. A load is built only when its turn comes. */
function* comparisons() {
  const { events, rounds, side } = options;
  for (const workload of options.workload ?? Object.keys(WORKLOADS)) {
    for (const shape of options.shape ?? SHAPES) {
      const isBurst = shape === 'burst';
      const isFirst = workload === 'checkouts' && isBurst;
      const withLookups = isFirst && parts.includes('lookups');
      if (!parts.includes('events') && !withLookups) continue;
      yield {
        name: `${workload}, ${shape}`,
        load: WORKLOADS[workload](isBurst ? events : events * SUSTAINED_BURSTS),
        sides: side ?? ['default', 'split', ...(isFirst && REDIS_VERSION ? ['redis'] : []), 'peer'],
        // A sustained load is as long as three bursts, so it runs once unless it is asked for.
        rounds: isBurst || options.shape ? rounds : 1,
        withLookups,
        measureTurn: measure,
      };
    }
  }
  if (parts.includes('flood')) {
    const sides = side?.filter((name) => name !== 'peer') ?? ['default'];
    yield { name: 'flood', load: floodLoad(), sides, rounds, measureTurn: measureFlood };
  }
}

/** Gives each side's figures, by round. */
async function compare({ name, load, sides, rounds, withLookups, measureTurn }, postgres, scratch) {
  if (sides.includes('peer')) installPeer();
  const results = Object.fromEntries(sides.map((side) => [side, []]));
  for (let round = 1; round <= rounds; round++) {
    for (const side of round % 2 === 1 ? sides : sides.toReversed()) {
      const label = `${name}, ${side}, round ${round}`;
      const turn = {
        load,
        name: label.replaceAll(/\W+/g, '-'),
        folder: mkdtempSync(join(scratch, 'turn-')),
        profile: options.profile,
        withLookups: withLookups && side !== 'split',
      };
      const result = await attempt(label, () =>
        postgres.withNewDatabase((database) => measureTurn(SIDES[side], { ...turn, database })),
      );
      results[side].push(result ?? {});
      if (result) console.error(`${label}: ${summary(result)}`);
    }
  }
  return results;
}

await inScratchFolder(async (folder) => {
  const postgres = await startPostgres(join(folder, 'postgres'));
  try {
    const tables = [];
    const measured = new Map();
    for (const comparison of comparisons()) {
      const results = await compare(comparison, postgres, folder);
      measured.set(comparison.name, results);
      tables.push(table(comparison, results, SIDES));
    }
    if (tables.length > 0) {
      const all = [setting(await postgres.describe()), ...tables, ...headline(measured)];
      console.log(`\n${all.join('\n\n')}`);
    }
    if (parts.includes('spends')) await compareSpends(options, postgres, folder);
  } finally {
    await postgres.stop();
  }
});
