import { groupBy } from '@ledgerhook/platform';
import type { PendingEvent } from './conclusions.js';
import type { ClaimedBatch, NewBatch } from './pending-batches.store.js';

const CUSTOMER_SHARE_MAX = 100;
// A late event costs little, but each job with one works through the customer's whole history.
const DEFERRED_BATCH_MAX = 250;

function chunks(events: PendingEvent[], size: number): PendingEvent[][] {
  return Array.from({ length: Math.ceil(events.length / size) }, (_, index) =>
    events.slice(index * size, (index + 1) * size),
  );
}

export function isolated(events: PendingEvent[], batchSize: number): NewBatch[] {
  return chunks(events, batchSize).map((chunk) => ({ events: chunk, isIsolated: true }));
}

export function deferred(events: PendingEvent[]): NewBatch[] {
  return [...groupBy(events, ({ customerId }) => customerId)].flatMap(([deferredCustomer, own]) =>
    chunks(own, DEFERRED_BATCH_MAX).map((chunk) => ({ events: chunk, deferredCustomer })),
  );
}

/**
 * The events to defer, so that one customer's flood holds up nobody else: those of each customer
 * who has over 100 in this job. An event is deferred only once, so the flood still makes progress.
 */
export function floodsAmong(
  events: PendingEvent[],
  claims: Pick<ClaimedBatch, 'seqs' | 'deferredCustomer'>[],
): Set<PendingEvent> {
  const wasDeferred = new Set(claims.flatMap((one) => (one.deferredCustomer ? one.seqs : [])));
  return new Set(
    [...groupBy(events, ({ customerId }) => customerId).values()]
      .flatMap((own) => (own.length > CUSTOMER_SHARE_MAX ? own : []))
      .filter(({ seq }) => !wasDeferred.has(seq)),
  );
}
