import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { calendarOf, historyOf } from './generate.js';

export const BUILD = fileURLToPath(new URL('../../dist', import.meta.url));

const AT_ONCE = Math.min(4, availableParallelism());

/** Plays the histories of these numbers, and gives the counts and the failures of them all. */
export async function simulate(play, { build, seed, indexes, onProgress }) {
  const worlds = new Map();
  for (const index of indexes) {
    const calendar = calendarOf(seed, index);
    if (!worlds.has(calendar.name)) worlds.set(calendar.name, { calendar, histories: [] });
    worlds.get(calendar.name).histories.push(historyOf(seed, index, calendar));
  }

  const counts = {};
  const failures = [];
  let played = 0;
  const waiting = worlds.values();
  const playOn = async () => {
    for (const { calendar, histories } of waiting) {
      const report = await play(build, calendar, histories);
      failures.push(...report.failures.map((failure) => ({ ...failure, calendar })));
      for (const [group, names] of Object.entries(report.counts)) {
        counts[group] ??= {};
        for (const [name, more] of Object.entries(names))
          counts[group][name] = (counts[group][name] ?? 0) + more;
      }
      onProgress?.((played += histories.length), report.failures);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, playOn));
  return { counts, failures: failures.sort((a, b) => a.history.index - b.history.index) };
}
