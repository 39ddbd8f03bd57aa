import { randomOf } from './random.js';

const ROUNDS_MAX = 6;
const GUESSES = 24;
const ORDERLY = { order: 'kept', delay: 'none', duplicates: 0, drops: 0 };

const disorderOf = ({ post }) => Object.keys(ORDERLY).filter((key) => post[key] !== ORDERLY[key]);
const sizeOf = (history) => history.steps.length * 2 + disorderOf(history).length;

/** Each with one thing less, and some with several. */
function simplerThan(history) {
  const parts = [...history.steps, ...disorderOf(history)];
  const random = randomOf(history.name);
  const guesses = Array.from({ length: GUESSES }, () =>
    random.sample(parts, 1 + random.below(parts.length)),
  );
  return [...parts.map((part) => [part]), ...guesses].map((removed, serial) => ({
    ...history,
    name: `${history.name}.${serial}`,
    steps: history.steps.filter((step) => !removed.includes(step)),
    post: {
      ...history.post,
      ...Object.fromEntries(Object.entries(ORDERLY).filter(([key]) => removed.includes(key))),
    },
  }));
}

/** The smallest history found that fails in the same way. A round's candidates share one world. */
export async function shrink(failure, play) {
  const { kind } = failure.mismatches[0];
  let smallest = failure;
  for (let round = 0; round < ROUNDS_MAX; round++) {
    const { failures } = await play(simplerThan(smallest.history));
    const [smaller] = failures
      .filter(({ mismatches }) => mismatches.some((mismatch) => mismatch.kind === kind))
      .sort((a, b) => sizeOf(a.history) - sizeOf(b.history));
    if (!smaller) break;
    smallest = smaller;
  }
  return smallest;
}
