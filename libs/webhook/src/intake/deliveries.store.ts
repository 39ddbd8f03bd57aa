import { randomUUID } from 'node:crypto';
import {
  compareText,
  groupBy,
  INSIST_ON_DURABLE_COMMIT,
  type Database,
} from '@ledgerhook/platform';
import type { StripeEvent } from '@ledgerhook/stripe';
import type { IgnoreReason } from '../admission.js';
import { payloadName, type Bodies } from '../payloads/packed-payloads.js';
import type { PayloadKeys } from '../payloads/payload-keys.js';
import type { Contents } from '../processing/conclusions.js';

export interface IncomingEvent {
  event: Omit<StripeEvent, 'data'>;
  body: Buffer;
  secretFingerprint: string;
  ignoreReason: IgnoreReason | null;
  contents: Contents | undefined;
  /** The ids to check against those of erased customers. */
  mentioned: string[];
  /** The body has had its personal details removed. */
  isStripped?: boolean;
  /** Set for an event that a reconciliation listed. A repeat of it does not count as a duplicate. */
  listed?: { reconciliationId: number; wasMissed: boolean };
}

/** The payloads are one value, so a batch is stored either whole or not at all. */
export type Insertion =
  | { stored: Map<number, IncomingEvent>; batchId: number; receipt: string }
  /** Some deliveries mention these ids. */
  | { erasedIds: string[] }
  /** The others were in the inbox already, and have been counted as duplicates. */
  | { remaining: IncomingEvent[] };

interface InsertResult {
  batchId: number;
  seqs: number[] | null;
  erased: string[] | null;
  /** Positions in the list of rows, from 1. */
  known: number[] | null;
}

const INSERT = `SELECT batch AS "batchId", new_seqs AS seqs, erased, known, ${INSIST_ON_DURABLE_COMMIT}
  FROM ledgerhook.store_batch($1, $2, $3, $4, $5, $6)`;

function rowOf(copies: IncomingEvent[]): object {
  const { event, body, secretFingerprint, ignoreReason, listed, isStripped } = copies[0]!;
  return {
    account: event.account,
    id: event.id,
    mode: event.mode,
    type: event.type,
    object: event.objectId,
    customer: event.customerId,
    request: event.requestId,
    created: event.created,
    secret: secretFingerprint,
    length: body.length,
    copies: copies.length,
    ignored: ignoreReason ?? undefined,
    reconciliation: listed?.reconciliationId,
    missed: listed?.wasMissed,
    stripped: isStripped,
  };
}

/**
 * One statement and one commit. The rows are sorted and without repeats, and duplicates are
 * counted in a table of their own: otherwise two processes with the same events would deadlock.
 */
export async function insertDeliveries(
  database: Database,
  deliveries: IncomingEvent[],
  keys: PayloadKeys,
  now: Date,
): Promise<Insertion> {
  const byName = groupBy(deliveries, ({ event }) => payloadName(event.id, event.account));
  const names = [...byName.keys()].sort(compareText);
  const groups = names.map((name) => byName.get(name)!);
  const bodies: Bodies = new Map(names.map((name, index) => [name, groups[index]![0]!.body]));
  const receipt = randomUUID();
  try {
    const [result] = await database.query<InsertResult>(INSERT, [
      JSON.stringify(groups.map(rowOf)),
      keys.sealBatch(bodies),
      now,
      keys.currentId,
      JSON.stringify(deliveries.map(({ mentioned }) => mentioned)),
      receipt,
    ]);
    const { batchId, seqs, erased, known } = result!;
    if (erased) return { erasedIds: erased };
    if (known) return { remaining: groups.filter((_, index) => !known.includes(index + 1)).flat() };
    const stored = new Map(seqs!.map((seq, index) => [seq, groups[index]![0]!]));
    return { stored, batchId, receipt };
  } catch (error) {
    // Another insert had one of the events too, and committed first.
    if ((error as { constraint?: string }).constraint !== 'stripe_events_key') throw error;
    return { remaining: deliveries };
  }
}

/** Waits for the batches that are being stored. Every event up to the seq that it gives is committed. */
export async function awaitIntake(database: Database): Promise<number> {
  const [row] = await database.query<{ seq: number }>('SELECT ledgerhook.await_intake() AS seq');
  return row!.seq;
}
