import type { Queryable } from '@ledgerhook/platform';

export interface StoredPayload {
  payload: Buffer;
}

export async function findPayload(
  database: Queryable,
  eventId: string,
  account: string | undefined,
): Promise<StoredPayload | undefined> {
  const [row] = await database.query<StoredPayload>(
    `SELECT payload FROM ledgerhook.stripe_events
     WHERE event_id = $1 AND ($2::text IS NULL OR account = $2) ORDER BY account LIMIT 1`,
    [eventId, account],
  );
  return row;
}
