import {
  compareText,
  groupBy,
  INSIST_ON_DURABLE_COMMIT,
  type Database,
} from '@ledgerhook/platform';
import type { StripeEvent } from '@ledgerhook/stripe';
import type { IgnoreReason } from '../admission.js';
import type { PayloadKeys } from '../payloads/payload-keys.js';
import type { Contents } from '../processing/event-plan.js';

export interface Delivery {
  event: Omit<StripeEvent, 'data'>;
  body: Buffer;
  secretFingerprint: string;
  ignoreReason: IgnoreReason | null;
  contents: Contents | undefined;
  /** Set for an event that a reconciliation listed, which is no delivery to count. */
  listed?: { reconciliationId: number; wasMissed: boolean };
}

// The payloads travel as one binary parameter; in an array each would be spelled out in hex.
const INSERT = `SELECT ledgerhook.store_deliveries($1, $2, $3, $4) AS seqs, ${INSIST_ON_DURABLE_COMMIT}`;

/**
 * One statement and one commit. The rows are sorted and without repeats, and duplicates are
 * counted in a table of their own: otherwise two processes with the same events would deadlock.
 * Gives the deliveries that were new, by their place in the inbox.
 */
export async function insertDeliveries(
  database: Database,
  deliveries: readonly Delivery[],
  keys: PayloadKeys,
  now: Date,
): Promise<Map<number, Delivery>> {
  const byKey = [...groupBy(deliveries, ({ event }) => `${event.id}\0${event.account}`)];
  const bodies: Buffer[] = [];
  let end = 1;
  const rows = byKey
    .sort(([a], [b]) => compareText(a, b))
    .map(([, copies]) => {
      const { event, body: plain, secretFingerprint, ignoreReason, listed } = copies[0]!;
      const body = keys.seal(event.id, plain);
      bodies.push(body);
      end += body.length;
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
        ignored: ignoreReason,
        start: end - body.length,
        length: body.length,
        copies: copies.length,
        reconciliation: listed?.reconciliationId,
        missed: listed?.wasMissed,
      };
    });
  const [result] = await database.query<{ seqs: (number | null)[] }>(INSERT, [
    JSON.stringify(rows),
    Buffer.concat(bodies),
    now,
    keys.currentId,
  ]);
  return new Map(
    result!.seqs.flatMap((seq, index) => (seq === null ? [] : [[seq, byKey[index]![1][0]!]])),
  );
}

export async function countDuplicates(
  database: Database,
  eventIds: readonly string[],
): Promise<{ eventId: string; account: string; count: number }[]> {
  return database.query(
    `SELECT event_id AS "eventId", account, sum(deliveries) AS count
     FROM ledgerhook.duplicate_deliveries WHERE event_id = ANY($1) GROUP BY 1, 2`,
    [eventIds],
  );
}
