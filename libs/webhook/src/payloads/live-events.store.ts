import type { Queryable } from '@ledgerhook/platform';
import type { PayloadKeys, Unavailable } from './payload-keys.js';
import { loadPayloads } from './payloads.store.js';

const EVENTS_AT_ONCE = 50;

// In a test install these are all ignored, and an ignored event has a state row.
const LIVE_EVENTS = `FROM ledgerhook.event_states JOIN ledgerhook.stripe_events USING (seq)
  WHERE state = 'ignored' AND mode = 'live' AND NOT is_erased`;

/** Counts the live events that a test install has stored and ignored. */
export async function countIgnoredLiveEvents(database: Queryable): Promise<number> {
  const [row] = await database.query<{ count: number }>(`SELECT count(*) ${LIVE_EVENTS}`);
  return row!.count;
}

/** Those events, oldest first, each with its payload as it came. */
export async function* ignoredLiveEvents(
  database: Queryable,
  keys: PayloadKeys,
): AsyncGenerator<{ seq: number; payload: Buffer | Unavailable }> {
  for (let after = 0; ;) {
    const page = await database.query<{ seq: number }>(
      `SELECT seq ${LIVE_EVENTS} AND seq > $1 ORDER BY seq LIMIT ${EVENTS_AT_ONCE}`,
      [after],
    );
    if (page.length === 0) return;
    const seqs = page.map(({ seq }) => seq);
    const stored = await loadPayloads(database, keys, seqs);
    for (const seq of seqs) yield { seq, payload: stored.get(seq)! };
    after = seqs.at(-1)!;
  }
}
