import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, ServiceUnavailableException } from '@nestjs/common';
import type { Changes } from '@ledgerhook/client';
import { Clock } from '@ledgerhook/platform';
import { LRUCache } from 'lru-cache';
import { AccessCache, TRUSTED_FOR_MS, type Freshness } from './access-cache.js';
import { cursorText } from './change-log.js';

const FOLLOWERS_MAX = 1000;
const FLUSH_LOOKS_EVERY_MS = 5;

/** A client that follows the feed. Times are on the monotonic clock. */
interface Follower {
  askedAt: number;
  /** The start of the poll that its latest reply was based on. */
  sentThrough: number;
  /** The same for the latest reply that it has applied, which it shows by asking again. */
  appliedThrough: number;
  hungUp: AbortSignal;
}

/**
 * Tells clients that cache which customers have changed. It is a long poll on top of the cache's own
 * polls, so it costs the database nothing, and each reply is whole, so no proxy can hold part of it.
 */
@Injectable()
export class ChangeFeed {
  private readonly followers = new LRUCache<string, Follower>({ max: FOLLOWERS_MAX });
  private flushedAt = -Infinity;

  constructor(
    private readonly cache: AccessCache,
    private readonly clock: Clock,
  ) {}

  /** Answers at once if there is something to tell, and otherwise after the next poll. */
  async next(freshness: Freshness, hungUp: AbortSignal, id = ''): Promise<Changes> {
    const { cache } = this;
    const askedAt = performance.now();
    const { cursor, since } = freshness;
    const sentThrough = this.followers.get(id)?.sentThrough ?? -Infinity;
    const follower = { askedAt, sentThrough, appliedThrough: sentThrough, hungUp };
    if (id !== '') this.followers.set(id, follower);

    // The cursor may come from a process that polled later, or from a history that is lost. A poll tells which.
    const needed = Math.max(
      cursor && !cache.log.hasReached(cursor) ? askedAt : (since ?? -Infinity),
      askedAt - TRUSTED_FOR_MS,
    );
    const isDue = since !== undefined || (id !== '' && sentThrough < this.flushedAt);
    if (cache.polledAt < needed) await cache.pollAfter(needed);
    else if (!isDue && cache.log.since(cursor)?.length === 0) await cache.nextPoll();
    if (cache.polledAt < needed)
      throw new ServiceUnavailableException('The database is out of reach. Try again shortly.');

    const customers = cache.log.since(cursor);
    const now = performance.now();
    follower.sentThrough = cache.polledAt;
    return {
      cursor: cursorText(cache.log.cursor),
      reset: customers === null,
      customers: customers ?? [],
      now: this.clock.now().toISOString(),
      heldMs: Math.floor(now - askedAt),
      ageMs: Math.ceil(now - cache.polledAt),
    };
  }

  /**
   * For a test's sake, waits until no client of this process can answer from what was true before the
   * call: each has taken in a later reply, or has been silent for too long to trust its cache.
   */
  async flush(): Promise<void> {
    const flushedAt = (this.flushedAt = performance.now());
    await this.cache.catchUp();
    const isBehind = ({ askedAt, sentThrough, appliedThrough, hungUp }: Follower): boolean =>
      appliedThrough < flushedAt &&
      !hungUp.aborted &&
      performance.now() < Math.min(flushedAt, Math.max(askedAt, sentThrough)) + TRUSTED_FOR_MS;
    while ([...this.followers.values()].some(isBehind)) await sleep(FLUSH_LOOKS_EVERY_MS);
  }
}
