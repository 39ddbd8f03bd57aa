import { createContext, Script } from 'node:vm';
import fc from 'fast-check';

/** A failure prints its seed and its smallest input. `TEST_SEED` and `TEST_RUNS` look further. */
export const RUNS = {
  seed: Number(process.env.TEST_SEED ?? 20_270_301),
  numRuns: Number(process.env.TEST_RUNS ?? 500),
};

export const PROTOTYPE_KEYS = ['__proto__', 'constructor', 'toString', 'hasOwnProperty', 'length'];

export const oddValue = fc.oneof(
  fc.constantFrom<unknown>(undefined, null, '', 0, -1, 1.5, 2 ** 53, 1e300, true, [], {}, [null]),
  fc.constantFrom('\0', '\ud800', 'x'.repeat(300), '12', ...PROTOTYPE_KEYS),
  fc.jsonValue({ maxDepth: 2, stringUnit: 'binary' }),
);

export const valueEdits = fc.array(fc.tuple(fc.nat(), oddValue), { minLength: 1, maxLength: 4 });

function places(value: unknown): [any, string][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [[value, key], ...places(inner)]);
}

/** A copy with some of its values, at any depth, replaced or left out. */
export function withValues<T>(whole: T, edits: [number, unknown][]): T {
  const copy = structuredClone(whole);
  for (const [choice, value] of edits) {
    const all = places(copy);
    const [parent, key] = all[choice % all.length]!;
    parent[key] = structuredClone(value);
  }
  return copy;
}

/** Cuts, repeats and insertions. `tokens` are those that mean something in the format. */
export function textEdits(tokens: string[]) {
  const edit = fc.record({
    at: fc.noBias(fc.nat(100_000)),
    cut: fc.constantFrom(0, 0, 1, 3, 12, 60, Infinity),
    put: fc.oneof(fc.constantFrom('', ...tokens), fc.string({ unit: 'binary', maxLength: 3 })),
    times: fc.constantFrom(1, 1, 1, 1, 2, 40),
  });
  return fc.array(edit, { minLength: 1, maxLength: 3 });
}

export function withText(
  whole: string,
  edits: { at: number; cut: number; put: string; times: number }[],
) {
  return edits.reduce((text, { at, cut, put, times }) => {
    const from = at % (text.length + 1);
    return text.slice(0, from) + put.repeat(times) + text.slice(from + cut);
  }, whole);
}

// Jest's own time-out cannot interrupt a loop. This is no measure of speed: a read takes milliseconds.
const HANG_MS = 30_000;
const reader = { script: new Script('read()'), context: createContext() };

/** What `read` gives, or null where it refuses with a `Refusal` that says something. */
export function readOrRefused<T>(Refusal: new (message: string) => Error, read: () => T): T | null {
  try {
    reader.context.read = read;
    return reader.script.runInContext(reader.context, { timeout: HANG_MS });
  } catch (error) {
    const { message } = error as Error;
    const isClear =
      message.length > 10 && !/Cannot read prop|is not a function|call stack/.test(message);
    if (error instanceof Refusal && isClear) return null;
    throw error;
  }
}
