import type { Transaction } from '@ledgerhook/platform';

// By connection pool, since one process may run several services, as the tests do.
const listeners = new WeakMap<object, () => void>();

/** Holds for every later transaction on the same pool as `tx`. */
export function onDeliveriesCommitted(tx: Transaction, listener: () => void): void {
  listeners.set(tx.runner.dataSource, listener);
}

export function signalAfterCommit(tx: Transaction): void {
  tx.afterCommit(() => listeners.get(tx.runner.dataSource)?.());
}
