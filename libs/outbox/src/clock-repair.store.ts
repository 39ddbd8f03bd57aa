import type { Transaction } from '@ledgerhook/platform';
import { MoreThan } from 'typeorm';
import { ROUTE_GRACE_MS } from './destinations/destinations.store.js';
import { DestinationRecord, Route } from './outbox.entity.js';

/** After a clock was ahead: a removed destination would stay open, and a failing one look healthy. */
export async function repairOutboxTimes(tx: Transaction, now: Date): Promise<void> {
  const closesAt = new Date(now.getTime() + ROUTE_GRACE_MS);
  await tx.repository(Route).update({ closesAt: MoreThan(closesAt) }, { closesAt });
  await tx
    .repository(DestinationRecord)
    .update({ failingSince: MoreThan(now) }, { failingSince: now });
}
