import type { Transaction } from './database.js';

// Advisory locks are shared with whatever else uses the database; this is "LEDG" in ASCII.
const OUR_LOCKS = 0x4c_45_44_47;
const LOCKS = { migration: 1, apply: 2, checkoutSync: 3, bank: 10, watch: 30, payloads: 50 };
// Work under the apply lock goes by key. In a burst, statistics lag behind the tables, and the
// planner would scan one that it takes for small.
const BY_INDEX = `set_config('enable_seqscan', 'off', true)`;

/**
 * Waits for a lock that ends with the transaction. Every writer of facts or windows takes `apply`
 * before it loads: a row lock cannot cover a row that does not exist yet, and a lock by customer
 * misses a refund, which names none.
 */
export async function takeLock(tx: Transaction, lock: keyof typeof LOCKS): Promise<void> {
  const settings = lock === 'apply' ? `, ${BY_INDEX}` : '';
  await tx.query(`SELECT pg_advisory_xact_lock(${OUR_LOCKS}, ${LOCKS[lock]})${settings}`);
}
