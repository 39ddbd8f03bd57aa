import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 10;
const WAIT_MS_MAX = 300_000;

const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => interruption.abort());
}

/** Whatever takes long throws once this is aborted, so that every `finally` still cleans up. */
export const interrupted = interruption.signal;

export async function until(what, probe, { pollMs = POLL_MS, waitMs = WAIT_MS_MAX } = {}) {
  const deadline = performance.now() + waitMs;
  while (performance.now() < deadline) {
    const value = await probe();
    if (value) return value;
    await sleep(pollMs);
    interrupted.throwIfAborted();
  }
  throw new Error(`Gave up waiting until ${what}`);
}
