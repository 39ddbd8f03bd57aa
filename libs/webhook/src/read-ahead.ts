import { Injectable } from '@nestjs/common';
import { Settings } from '@ledgerhook/settings';
import type { StripeEvent } from '@ledgerhook/stripe';
import type { Contents, PendingEvent } from './processing/conclusions.js';
import { contentsOf } from './processing/event-plan.js';

const KEPT_MAX = 5000;
const BYTES_MAX = 32 * 1024;
// A batch that waits here for this long was applied by another process.
const FORGET_AFTER_MS = 10_000;

/**
 * A process that both receives and applies events keeps here what it parsed on receipt, so that it
 * need not load and parse them again. Any other batch is loaded from the inbox.
 */
@Injectable()
export class ReadAhead {
  /** By receipt, because after a failover that lost a batch, its id and seqs are given to another. */
  private readonly batches = new Map<string | null, { events: PendingEvent[]; at: number }>();
  private kept = 0;

  constructor(private readonly settings: Settings) {}

  read(event: StripeEvent, bytes: number): Contents | undefined {
    if (this.settings.role !== 'all' || !event.data || bytes > BYTES_MAX || !this.hasRoom())
      return undefined;
    try {
      return contentsOf(event, event.data);
    } catch {
      // The event is still stored. The worker meets the same error, and records it.
      return undefined;
    }
  }

  keep(receipt: string, events: PendingEvent[]): void {
    if (!events.some(({ contents }) => contents)) return;
    this.batches.set(receipt, { events, at: performance.now() });
    this.kept += events.length;
  }

  take(receipt: string | null): PendingEvent[] | undefined {
    const events = this.batches.get(receipt)?.events;
    this.batches.delete(receipt);
    this.kept -= events?.length ?? 0;
    return events;
  }

  // In a backlog the oldest events are needed first, so a full cache turns away the newest.
  private hasRoom(): boolean {
    if (this.kept < KEPT_MAX) return true;
    for (const [receipt, { at }] of this.batches) {
      if (performance.now() - at < FORGET_AFTER_MS) break;
      this.take(receipt);
    }
    return this.kept < KEPT_MAX;
  }
}
