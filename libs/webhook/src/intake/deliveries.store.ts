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
// A new event is due at the epoch, so that it is due on a worker whose clock is behind ours too.
const INSERT = `
  WITH delivery AS MATERIALIZED (
    SELECT * FROM json_to_recordset($1) AS delivery(account text, id text, mode text, type text,
      object text, customer text, request text, created bigint, secret text, ignored text,
      start int, length int, copies int, reconciliation bigint, missed boolean)
  ), stored AS (
    INSERT INTO ledgerhook.stripe_events (account, event_id, mode, type, object_id, customer_id,
      request_id, created_at, received_at, secret_fingerprint, payload, payload_key)
    SELECT account, id, mode, type, object, customer, request, to_timestamp(created), $3, secret,
      substr($2::bytea, start, length), $4
    FROM delivery
    ON CONFLICT (event_id, account, provider) DO NOTHING
    RETURNING seq, event_id AS id, account
  ), outcome AS MATERIALIZED (
    SELECT * FROM delivery LEFT JOIN stored USING (id, account)
  ), states AS (
    INSERT INTO ledgerhook.event_states (seq, customer_id, bytes, reconciliation_id, was_missed,
      waiting_since, state, reason, next_attempt_at, finished_at)
    SELECT seq, customer, length, reconciliation, missed IS TRUE, $3,
      CASE WHEN ignored IS NULL THEN 'pending' ELSE 'ignored' END, ignored,
      CASE WHEN ignored IS NULL THEN 'epoch'::timestamptz END,
      CASE WHEN ignored IS NOT NULL THEN $3::timestamptz END
    FROM outcome WHERE seq IS NOT NULL
  ), repeated AS (
    INSERT INTO ledgerhook.duplicate_deliveries (event_id, account, deliveries, received_at)
    SELECT id, account, copies - (seq IS NOT NULL)::int, $3 FROM outcome
    WHERE (seq IS NULL OR copies > 1) AND reconciliation IS NULL
  )
  SELECT (SELECT json_agg(seq ORDER BY start) FROM outcome) AS seqs, ${INSIST_ON_DURABLE_COMMIT}`;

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
