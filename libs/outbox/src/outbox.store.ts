import type { Queryable, Transaction } from '@ledgerhook/platform';

export const MESSAGE_TYPES = [
  'entitlements.changed',
  'subscription.changed',
  'refund.changed',
  'dispute.changed',
  'payout.changed',
  'invoice.paid',
  'invoice.payment_failed',
  'trial.ending',
  'alert.raised',
  'alert.resolved',
] as const;
export type MessageType = (typeof MESSAGE_TYPES)[number];

export interface Message {
  type: MessageType;
  /** Names the business fact within its type. A second message under one key is dropped. */
  key: string;
  data: object;
}

/** A version is never behind the clock, so it keeps rising after a restore from backup. */
export function nextVersion(version: number, now: Date): number {
  return Math.max(version + 1, now.getTime());
}

export async function writeMessages(
  tx: Transaction,
  messages: readonly Message[],
  now: Date,
): Promise<void> {
  if (messages.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.outbox_events (key, type, data, created_at)
     SELECT type || ':' || key, type, data, $2
     FROM json_to_recordset($1) AS message(type text, key text, data json)
     ON CONFLICT (key) DO NOTHING`,
    [JSON.stringify(messages), now],
  );
}

export async function countMessages(
  database: Queryable,
): Promise<{ pending: number; dead: number }> {
  const [counts] = await database.query<{ pending: number }>(
    'SELECT count(*) AS pending FROM ledgerhook.outbox_events',
  );
  return { pending: counts!.pending, dead: 0 };
}
