import { Injectable } from '@nestjs/common';
import { Settings } from '@ledgerhook/platform';
import type { StripeEvent } from '@ledgerhook/stripe';
import { contentsOf, type Contents } from './processing/event-plan.js';

const KEPT_MAX = 5000;
const BYTES_MAX = 32 * 1024;
// By then another worker has had it, or it was a duplicate.
const FORGET_AFTER_MS = 10_000;

/**
 * Where one process both takes and applies events, what it read of an event at the door spares it
 * fetching and parsing the bytes again. Anything that is not here is read from the inbox.
 */
@Injectable()
export class ReadAhead {
  private readonly kept = new Map<string, { contents: Contents; bytes: number; at: number }>();

  constructor(private readonly settings: Settings) {}

  keep(event: StripeEvent, bytes: number): void {
    if (this.settings.role !== 'all' || !event.data || bytes > BYTES_MAX) return;
    const at = performance.now();
    const key = `${event.id}\0${event.account}`;
    if (this.kept.has(key) || !this.hasRoom(at)) return;
    try {
      this.kept.set(key, { contents: contentsOf(event, event.data), bytes, at });
    } catch {
      // It is stored all the same, and fails by name when its turn comes.
    }
  }

  /** The length tells a redelivery in another API version from the one that was stored. */
  take({
    eventId,
    account,
    bytes,
  }: {
    eventId: string;
    account: string;
    bytes: number;
  }): Contents | undefined {
    const key = `${eventId}\0${account}`;
    const kept = this.kept.get(key);
    this.kept.delete(key);
    return kept?.bytes === bytes ? kept.contents : undefined;
  }

  // Under a backlog the oldest are needed first, so it is the newest that are left out.
  private hasRoom(now: number): boolean {
    if (this.kept.size < KEPT_MAX) return true;
    for (const [key, { at }] of this.kept) {
      if (now - at < FORGET_AFTER_MS) break;
      this.kept.delete(key);
    }
    return this.kept.size < KEPT_MAX;
  }
}
