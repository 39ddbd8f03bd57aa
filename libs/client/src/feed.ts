import type { Connection } from './connection.js';
import { BEHIND_MS_MAX, freshSince } from './freshness.js';
import type { Changes } from './replies.js';
import { isChanges } from './reply-shapes.js';
import { inBackground, waitFor } from './timers.js';

// Between two requests nothing keeps Node running, so a program that has finished can exit.
const GAP_MS = 30;
const RETRY_MS_MAX = 1000;
const TIMEOUT_MS = 3000;
const STALLED_MS = TIMEOUT_MS + 2 * RETRY_MS_MAX;
const IDLE_MS = 60_000;

/**
 * Follows the service's feed of changes, while checks are being made. Each reply vouches for the
 * cache for a while, counted from when it was asked for. So a reply that is delayed, or a connection
 * that hangs, cannot leave the cache in use for longer.
 */
export class Feed {
  cursor: string | undefined;
  private id: string | undefined;
  private following: AbortController | undefined;
  private isClosed = false;
  private usedAt = 0;
  private trustedUntil = 0;
  // The monotonic clock stands still while a machine sleeps, so the time of day must agree.
  private trustedUntilDate = 0;
  private serviceClockAheadMs = 0;
  private sentAt = 0;
  private opening: { at: number; firstReply: Promise<void> } | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly onChanges: (changes: Changes) => void,
  ) {}

  get isConnected(): boolean {
    return this.isTrustedAt(performance.now());
  }

  /** The latest that the service's clock can show now. Undefined while the cache may not be used. */
  serviceTime(): number | undefined {
    this.usedAt = performance.now();
    // An edge runtime cancels the feed, with no error, when the request that started it ends.
    const isRunning = this.following && this.usedAt < this.sentAt + STALLED_MS;
    if (!isRunning && !this.isClosed) this.start();
    return this.isTrustedAt(this.usedAt) ? this.usedAt + this.serviceClockAheadMs : undefined;
  }

  /** Waits for the feed's first reply, until `ms` after it was asked for. */
  async opened(ms: number): Promise<void> {
    const leftMs = (this.opening?.at ?? -Infinity) + ms - performance.now();
    if (leftMs > 0) await waitFor(leftMs, this.opening!.firstReply);
  }

  /** The cache is not used until the feed has told of everything that was committed before now. */
  refresh(): void {
    if (this.following) this.start();
  }

  close(): void {
    this.isClosed = true;
    this.stop();
  }

  private isTrustedAt(now: number): boolean {
    return now < this.trustedUntil && Date.now() < this.trustedUntilDate;
  }

  private start(): void {
    // Not in the constructor: some edge runtimes give no random values while a module loads.
    this.id ??= crypto.randomUUID();
    this.stop();
    this.following = new AbortController();
    const at = performance.now();
    this.opening = { at, firstReply: this.poll(this.following.signal, at, GAP_MS) };
  }

  private stop(): void {
    this.following?.abort();
    this.following = undefined;
    this.trustedUntil = 0;
  }

  private async poll(signal: AbortSignal, since: number, lastGapMs: number): Promise<void> {
    if (signal.aborted) return;
    const sentAt = (this.sentAt = performance.now());
    const sentAtDate = Date.now();
    if (sentAt > this.usedAt + IDLE_MS) return this.stop();
    const cursor = this.cursor ? `&cursor=${encodeURIComponent(this.cursor)}` : '';
    // Whatever fails here also fails the checks that then go to the service, and they report it.
    const changes = await this.connection
      .call({
        path: `/v1/changes?follower=${this.id}${cursor}`,
        headers: freshSince(since),
        timeoutMs: TIMEOUT_MS,
        isOurs: isChanges,
        signal,
      })
      .catch(() => undefined);
    if (signal.aborted) return;
    if (changes) {
      this.onChanges(changes);
      this.cursor = changes.cursor;
      const trustedForMs = changes.heldMs - changes.ageMs + BEHIND_MS_MAX;
      this.trustedUntil = sentAt + trustedForMs;
      this.trustedUntilDate = sentAtDate + trustedForMs;
      this.serviceClockAheadMs = Date.parse(changes.now) - (sentAt + changes.heldMs);
    }
    const gapMs = changes ? GAP_MS : Math.min(2 * lastGapMs, RETRY_MS_MAX);
    inBackground(gapMs, () => void this.poll(signal, changes ? -Infinity : since, gapMs));
  }
}
