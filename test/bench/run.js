import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { interrupted } from './interruption.js';
import { ledgerhookSides } from './ledgerhook.js';
import { buildLoad } from './load.js';
import { measure } from './measure.js';
import { readOptions } from './options.js';
import { installPeer, peerSide } from './peer.js';
import { startPostgres } from './postgres.js';
import { report } from './report.js';

async function compare({ rounds, customers, withPeer, profile }, folder) {
  if (withPeer) installPeer();
  const sides = [...ledgerhookSides(profile), ...(withPeer ? [peerSide] : [])];
  const load = buildLoad(customers);
  const results = new Map(sides.map((side) => [side, []]));
  const postgres = await startPostgres(join(folder, 'postgres'));
  try {
    for (let round = 1; round <= rounds; round++) {
      for (const side of round % 2 === 1 ? sides : sides.toReversed()) {
        const result = await postgres.withNewDatabase((database) =>
          measure(side, { load, database, round, folder: mkdtempSync(join(folder, 'turn-')) }),
        );
        results.get(side).push(result);
        console.error(`Round ${round}, ${side.name}: ${result.eventsPerSecond.toFixed()} events/s`);
      }
    }
    console.log(report({ results, load, rounds, postgres: await postgres.describe() }));
  } finally {
    await postgres.stop();
  }
}

const options = readOptions();
const folder = mkdtempSync(join(tmpdir(), 'ledgerhook-bench-'));
try {
  await compare(options, folder);
} catch (error) {
  if (!interrupted.aborted) console.error(`FAILED: ${error.message}`);
  process.exitCode = interrupted.aborted ? 130 : 1;
} finally {
  rmSync(folder, { recursive: true, force: true });
}
