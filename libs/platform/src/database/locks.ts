import type { Transaction } from './database.js';

// Advisory locks are shared with whatever else uses the database; this is "LEDG" in ASCII.
const OUR_LOCKS = 0x4c_45_44_47;
// These two keep their numbers, so that processes of different releases exclude each other.
const NUMBERED: Record<string, number> = { migration: 1, apply: 2 };
// Work under the apply lock finds its rows by key. In a burst, statistics lag behind the tables, and the
// planner would scan one that it takes for small.
const BY_INDEX = `set_config('enable_seqscan', 'off', true)`;

/**
 * Waits for the lock of this name, which ends with the transaction. Whoever writes derived
 * state takes `apply` before it loads, since a row lock cannot cover a row that does not exist yet.
 */
export async function takeLock(tx: Transaction, name: string): Promise<void> {
  const settings = name === 'apply' ? `, ${BY_INDEX}` : '';
  const isNumbered = name in NUMBERED;
  const key = isNumbered ? NUMBERED[name] : 'hashtext($1)';
  await tx.query(
    `SELECT pg_advisory_xact_lock(${OUR_LOCKS}, ${key})${settings}`,
    isNumbered ? [] : [name],
  );
}
