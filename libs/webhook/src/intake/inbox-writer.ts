import { Injectable } from '@nestjs/common';
import { idsIn } from '@ledgerhook/billing';
import { Policies } from '@ledgerhook/entitlements';
import { Clock, Database, Jobs } from '@ledgerhook/platform';
import { erasedPayload, mentionsIn } from '@ledgerhook/stripe';
import { PayloadKeys } from '../payloads/payload-keys.js';
import type { PendingEvent } from '../processing/conclusions.js';
import { ReadAhead } from '../read-ahead.js';
import { APPLY_EVENTS } from '../stored-event.js';
import { insertDeliveries, type IncomingEvent } from './deliveries.store.js';

/** Stores a batch of events and queues its job. An erased customer's event is stripped first. */
@Injectable()
export class InboxWriter {
  constructor(
    private readonly database: Database,
    private readonly keys: PayloadKeys,
    private readonly policies: Policies,
    private readonly readAhead: ReadAhead,
    private readonly jobs: Jobs,
    private readonly clock: Clock,
  ) {}

  /** Gives the deliveries that were new, by seq. */
  async store(deliveries: IncomingEvent[]): Promise<Map<number, IncomingEvent>> {
    if (deliveries.length === 0) return new Map();
    const now = this.clock.now();
    const result = await insertDeliveries(this.database, deliveries, this.keys, now);
    if ('remaining' in result) return this.store(result.remaining);
    if ('erasedIds' in result) {
      const { customerKey } = await this.policies.inForce(this.database);
      const erasedIds = new Set(result.erasedIds);
      return this.store(deliveries.map((one) => strippedIfErased(one, erasedIds, customerKey)));
    }
    const { stored, batchId, receipt } = result;
    this.readAhead.keep(receipt, pendingAmong(stored, batchId, now));
    this.jobs.enqueueDue(APPLY_EVENTS);
    return stored;
  }
}

/** Webhooks' events as `loadPending` would give them before their first attempt. */
function pendingAmong(
  stored: Map<number, IncomingEvent>,
  batchId: number,
  now: Date,
): PendingEvent[] {
  return [...stored]
    .filter(([, { ignoreReason }]) => !ignoreReason)
    .map(([seq, { event, body, contents }]) => ({
      seq,
      customerId: event.customerId,
      bytes: body.length,
      failures: 0,
      receivedAtMs: now.getTime(),
      resultBatchId: batchId,
      reconciliationId: null,
      wasMissed: false,
      attemptsBeforeReplay: null,
      contents,
    }));
}

/** The erased ids leave `mentioned`, so that they do not stop the next insert. */
function strippedIfErased(
  delivery: IncomingEvent,
  erasedIds: Set<string>,
  customerKey: string | null,
): IncomingEvent {
  const mentioned = delivery.mentioned.filter((id) => !erasedIds.has(id));
  if (mentioned.length === delivery.mentioned.length) return delivery;
  const event: unknown = JSON.parse(delivery.body.toString());
  if (!idsIn(mentionsIn(event, customerKey)).some((id) => erasedIds.has(id)))
    return { ...delivery, mentioned };
  const body = Buffer.from(JSON.stringify(erasedPayload(event, customerKey)));
  return { ...delivery, mentioned, body, contents: undefined, isStripped: true };
}
