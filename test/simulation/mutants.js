// Shows that the simulation can fail: each fault is put into a copy of the build, and must be caught.
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { calendarOf } from './generate.js';
import { shrink } from './shrink.js';
import { BUILD, simulate } from './simulate.js';
import { withWorlds } from './worlds.js';

const SEED = 1;
const INDEXES = Array.from({ length: 240 }, (_, index) => index).filter(
  (index) => calendarOf(SEED, index).kind === 'steady',
);

const MUTANTS = [
  {
    name: 'the tie rule ends a chain of changes at its wrong end',
    file: 'libs/billing/src/order/tie.js',
    right: 'return Math.max(1, arrivals) > departures;',
    wrong: 'return departures > 0;',
    shows: 'object',
  },
  {
    name: 'the grace starts again with each new period',
    file: 'libs/billing/src/subscriptions/grace.js',
    right: 'return running;',
    wrong: 'return { ...running, from: step.second };',
    shows: 'access',
  },
  {
    name: 'the outbox key of a failed payment lacks its attempt',
    file: 'libs/billing/src/messages.js',
    right: 'key: `${id}:${attemptCount}`',
    wrong: 'key: id',
    shows: 'once-only message',
    isShrunk: true,
  },
];

async function withBrokenBuild({ file, right, wrong }, work) {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerhook-mutant-'));
  try {
    const build = join(folder, 'dist');
    cpSync(BUILD, build, { recursive: true });
    cpSync(join(BUILD, '../package.json'), join(folder, 'package.json'));
    symlinkSync(join(BUILD, '../node_modules'), join(folder, 'node_modules'));
    const parts = readFileSync(join(build, file), 'utf8').split(right);
    if (parts.length !== 2) throw new Error(`${file} must have "${right}" exactly once.`);
    writeFileSync(join(build, file), parts.join(wrong));
    await work(build);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function report(isRight, text) {
  console.log(`${isRight ? 'ok' : 'FAILED'}: ${text}`);
  if (!isRight) process.exitCode = 1;
}

await withWorlds(async (play) => {
  const failuresOf = async (build) =>
    (await simulate(play, { build, seed: SEED, indexes: INDEXES })).failures;
  const { length } = await failuresOf(BUILD);
  report(length === 0, `the build as it is: ${length} of ${INDEXES.length} histories fail`);

  for (const mutant of MUTANTS) {
    await withBrokenBuild(mutant, async (build) => {
      const caught = (await failuresOf(build)).filter(({ mismatches }) =>
        mismatches.some(({ kind }) => kind === mutant.shows),
      );
      report(caught.length > 0, `${mutant.name}: caught by ${caught.length} (${mutant.shows})`);
      if (!mutant.isShrunk || caught.length === 0) return;
      const [longest] = caught.sort((a, b) => b.history.steps.length - a.history.steps.length);
      const smallest = await shrink(longest, (histories) =>
        play(build, longest.calendar, histories),
      );
      const [from, to] = [longest, smallest].map(({ history }) => history.steps);
      const actions = to.map(({ action }) => action).join(', ');
      report(
        to.length < from.length,
        `shrunk from ${from.length} steps to ${to.length}: ${actions}`,
      );
    });
  }
});
