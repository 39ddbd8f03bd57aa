/** Gives what `work` gives, or undefined if it takes longer than `ms`. */
export function atMost<Value>(ms: number, work: Promise<Value>): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    void work.then(resolve, reject).then(() => clearTimeout(timer));
  });
}

/** Waits until `work` has ended in any way. An edge runtime rejects the work of a request that is over. */
export async function waitFor(ms: number, work: Promise<unknown>): Promise<void> {
  await atMost(ms, work).catch(() => {});
}

/** The timer does not keep Node running. In other runtimes it is a number, with no `unref`. */
export function inBackground(ms: number, work: () => void): void {
  (setTimeout(work, ms) as unknown as { unref?(): void }).unref?.();
}
