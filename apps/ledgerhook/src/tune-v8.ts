import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const GROWTH_BYTES_MAX = 150_000_000;
// Or a heap that is large for a while, as with a long statement, would be collected without pause.
const GROWTH_PERCENT_MIN = 30;
const LOOK_EVERY_MS = 250;

/**
 * Left alone, V8 lets the heap reach four times what is live. It takes only a factor, and one that
 * is small enough for a full cache would collect too often with an empty one.
 */
function boundGrowth(): void {
  const percent = Math.round((100 * GROWTH_BYTES_MAX) / getHeapStatistics().used_heap_size);
  setFlagsFromString(`--heap-growing-percent=${Math.max(GROWTH_PERCENT_MIN, percent)}`);
}

export function tuneV8(): void {
  // V8 takes what waits for a batch to be long-lived, and then keeps each parsed payload with it.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // A burst meets cold code, and the compiler then takes a core from the requests.
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=200');
  setInterval(boundGrowth, LOOK_EVERY_MS).unref();
}
