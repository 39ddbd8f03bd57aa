import { Injectable } from '@nestjs/common';
import { Database } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { possibleIdsIn, readEvent, UnreadablePayload } from '@ledgerhook/stripe';
import { reasonToIgnore } from './admission.js';
import type { IncomingEvent } from './intake/deliveries.store.js';
import { InboxWriter } from './intake/inbox-writer.js';
import { countUntried, objectsWithPendingEvents } from './inbox.store.js';

/** Takes events from Stripe's Events API into the same inbox as the webhooks. */
@Injectable()
export class CatchUp {
  constructor(
    private readonly database: Database,
    private readonly writer: InboxWriter,
    private readonly settings: Settings,
  ) {}

  /** An event newer than `missedBefore` may still arrive by webhook, so it is not a difference. */
  async store(
    events: object[],
    account: string,
    reconciliationId: number,
    missedBefore: number,
  ): Promise<void> {
    const deliveries = events.flatMap((payload): IncomingEvent[] => {
      // A connected account's webhooks name the account, but its listed events do not.
      const text = JSON.stringify(account ? { ...payload, account } : payload);
      try {
        const event = readEvent(text);
        if (reasonToIgnore(event, this.settings)) return [];
        const listed = { reconciliationId, wasMissed: event.created < missedBefore };
        return [
          {
            event,
            body: Buffer.from(text),
            secretFingerprint: 'events_api',
            ignoreReason: null,
            contents: undefined,
            mentioned: possibleIdsIn(event),
            listed,
          },
        ];
      } catch (error) {
        // The reconciliation still compares the event's object.
        if (error instanceof UnreadablePayload) return [];
        throw error;
      }
    });
    await this.writer.store(deliveries);
  }

  untried(reconciliationId: number): Promise<number> {
    return countUntried(this.database, reconciliationId);
  }

  withPendingEvents(objectIds: readonly string[]): Promise<string[]> {
    return objectsWithPendingEvents(this.database, objectIds);
  }
}
