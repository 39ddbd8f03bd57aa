import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `probe` gives something truthy, and gives that. */
export async function until<T>(what: string, probe: () => T | Promise<T>, timeoutMs = 30_000) {
  const deadline = performance.now() + timeoutMs;
  for (let pauseMs = 8; ; pauseMs = Math.min(50, pauseMs * 1.5)) {
    const value = await probe();
    if (value) return value as NonNullable<T>;
    if (performance.now() > deadline) throw new Error(`Gave up waiting until ${what}`);
    await sleep(pauseMs);
  }
}
