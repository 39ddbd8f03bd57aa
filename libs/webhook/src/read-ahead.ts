import { Injectable } from '@nestjs/common';
import { Settings } from '@ledgerhook/settings';
import type { StripeEvent } from '@ledgerhook/stripe';
import { contentsOf, type Contents } from './processing/event-plan.js';

const KEPT_MAX = 5000;
const BYTES_MAX = 32 * 1024;
// An event that waits here for this long was applied by another process.
const FORGET_AFTER_MS = 10_000;

/**
 * A process that both receives and applies events keeps here what it parsed on receipt, so that it
 * need not load and parse the payload again. Any other event is loaded from the inbox.
 */
@Injectable()
export class ReadAhead {
  private readonly kept = new Map<number, { eventId: string; contents: Contents; at: number }>();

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

  keep(seq: number, eventId: string, contents: Contents): void {
    this.kept.set(seq, { eventId, contents, at: performance.now() });
  }

  take(seq: number, eventId: string): Contents | undefined {
    const kept = this.kept.get(seq);
    this.kept.delete(seq);
    // After a failover that lost an event, its seq is given to another.
    return kept?.eventId === eventId ? kept.contents : undefined;
  }

  // In a backlog the oldest events are needed first, so a full cache turns away the newest.
  private hasRoom(): boolean {
    if (this.kept.size < KEPT_MAX) return true;
    for (const [key, { at }] of this.kept) {
      if (performance.now() - at < FORGET_AFTER_MS) break;
      this.kept.delete(key);
    }
    return this.kept.size < KEPT_MAX;
  }
}
