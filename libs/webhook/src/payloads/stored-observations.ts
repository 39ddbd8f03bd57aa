import { observedByEvent, type Observation } from '@ledgerhook/billing';
import type { Queryable } from '@ledgerhook/platform';
import { isMirrored, readEvent, readSnapshots, UnreadablePayload } from '@ledgerhook/stripe';
import { Any } from 'typeorm';
import { StoredEvent } from '../stored-event.js';
import type { PayloadKeys } from './payload-keys.js';
import { loadPayloads } from './payloads.store.js';

function observationsIn(payload: Buffer): Observation[] {
  try {
    const event = readEvent(payload.toString());
    const { type, objectType, data } = event;
    if (!data || !isMirrored(objectType)) return [];
    return observedByEvent(
      event,
      readSnapshots(objectType, data.object, { type, previous: data.previous }),
    );
  } catch (error) {
    if (error instanceof UnreadablePayload) return [];
    throw error;
  }
}

/** Reads stored events again. It leaves out those whose payload is removed or cannot be opened. */
export async function loadStoredObservations(
  database: Queryable,
  keys: PayloadKeys,
  eventIds: readonly string[],
): Promise<Observation[]> {
  const events = await database
    .repository(StoredEvent)
    .find({ select: { id: true }, where: { eventId: Any([...eventIds]) } });
  const observations: Observation[] = [];
  // One at a time, because a payload may be 2 MiB.
  for (const { id: seq } of events) {
    const payload = (await loadPayloads(database, keys, [seq])).get(seq);
    if (Buffer.isBuffer(payload)) observations.push(...observationsIn(payload));
  }
  return observations;
}
