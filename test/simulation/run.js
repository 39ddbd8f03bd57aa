import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError } from 'commander';
import { uncovered } from './coverage.js';
import { shrink } from './shrink.js';
import { BUILD, simulate } from './simulate.js';
import { withWorlds } from './worlds.js';

const MISMATCHES_SHOWN = 4;

function whole(text) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const options = new Command('npm run simulate --')
  .option('--histories <count>', 'how many histories to play', whole, 10_000)
  .option('--seed <number>', 'the same seed gives the same histories (default: a new one)', whole)
  .option('--only <numbers>', 'play just these histories of the seed', (text) =>
    text.split(',').map(whole),
  )
  .option('--no-shrink', 'print every failure as it is')
  .parse()
  .opts();
const { seed = randomInt(1e9), only } = options;
const indexes = only ?? Array.from({ length: options.histories }, (_, index) => index);

function print(title, { mismatches, account }) {
  const lines = mismatches.slice(0, MISMATCHES_SHOWN).map(({ kind, text }) => `${kind}: ${text}`);
  console.log(`\n${title}\n${[...lines, account].filter(Boolean).join('\n').replace(/^/gm, '  ')}`);
}

console.log(`Seed ${seed}: ${indexes.length} histories`);
await withWorlds(async (play) => {
  const { counts, failures } = await simulate(play, {
    build: BUILD,
    seed,
    indexes,
    onProgress(played, failed) {
      for (const { history, mismatches, account } of failed) {
        const title = `FAILED: npm run simulate -- --seed ${seed} --only ${history.index}`;
        print(title, { mismatches, account: !options.shrink && account });
      }
      console.log(`${played} played`);
    },
  });

  for (const [group, names] of Object.entries(counts).sort(([a], [b]) => a.localeCompare(b))) {
    const each = Object.entries(names).sort(([a], [b]) => a.localeCompare(b));
    console.log(`\n${group}: ${each.map(([name, count]) => `${name} ${count}`).join(', ')}`);
  }
  const missing = only ? [] : uncovered(counts);
  if (missing.length > 0) console.log(`\nToo few histories to cover: ${missing.join(', ')}`);

  const [first] = failures;
  if (first && options.shrink) {
    const smallest = await shrink(first, (histories) => play(BUILD, first.calendar, histories));
    const { index, steps } = first.history;
    print(
      `History ${index}, shrunk from ${steps.length} steps to ${smallest.history.steps.length}:`,
      smallest,
    );
  }
  console.log(`\nSeed ${seed}: ${indexes.length} histories, ${failures.length} with a mismatch`);
  process.exitCode = failures.length + missing.length > 0 ? 1 : 0;
});
