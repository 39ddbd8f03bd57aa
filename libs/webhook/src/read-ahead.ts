import { Injectable } from '@nestjs/common';
import { Settings } from '@ledgerhook/platform';
import type { StripeEvent } from '@ledgerhook/stripe';
import { contentsOf, type Contents } from './processing/event-plan.js';

const KEPT_MAX = 5000;
const BYTES_MAX = 32 * 1024;
// By then another worker has had it.
const FORGET_AFTER_MS = 10_000;

/**
 * Where one process both takes and applies events, what it read of an event at the door spares it
 * fetching and parsing the bytes again. Anything that is not here is read from the inbox.
 */
@Injectable()
export class ReadAhead {
  private readonly kept = new Map<number, { contents: Contents; at: number }>();

  constructor(private readonly settings: Settings) {}

  read(event: StripeEvent, bytes: number): Contents | undefined {
    if (this.settings.role !== 'all' || !event.data || bytes > BYTES_MAX || !this.hasRoom())
      return undefined;
    try {
      return contentsOf(event, event.data);
    } catch {
      // It is stored all the same, and fails by name when its turn comes.
      return undefined;
    }
  }

  keep(seq: number, contents: Contents): void {
    this.kept.set(seq, { contents, at: performance.now() });
  }

  take(seq: number): Contents | undefined {
    const kept = this.kept.get(seq);
    this.kept.delete(seq);
    return kept?.contents;
  }

  // Under a backlog the oldest are needed first, so it is the newest that are left out.
  private hasRoom(): boolean {
    if (this.kept.size < KEPT_MAX) return true;
    for (const [key, { at }] of this.kept) {
      if (performance.now() - at < FORGET_AFTER_MS) break;
      this.kept.delete(key);
    }
    return this.kept.size < KEPT_MAX;
  }
}
