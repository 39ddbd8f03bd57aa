import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  DatabaseOutage,
  errorText,
  type Clock,
  type Database,
  type Log,
} from '@ledgerhook/platform';
import type { Line } from '../destinations/destinations.js';
import { hasFailedSince, type StoredDestination } from '../destinations/destinations.store.js';
import { claimDue, conclude, giveUp, type ClaimedDelivery } from './deliveries.store.js';
import { CALL_TIMEOUT_MS, Endpoint } from './endpoint.js';
import { HEALTHY, isDown, nextCalls, paceAfter } from './pace.js';
import { brokenOff, concluded, RETRY_SPAN_MS, type Conclusion } from './retries.js';

/** Covers a call and the bookkeeping. The calls of a worker that died wait this long. */
const LEASE_MS = CALL_TIMEOUT_MS + 5000;
const STOP_GRACE_MS = 1000;
const DOWN_TOO_LONG = 'The destination has accepted nothing for three days.';

/**
 * Delivers to one destination. Calls run beside the bookkeeping, so a slow one takes up only its
 * own place, and those that end while a statement is under way share the next one.
 */
export class Courier {
  private readonly endpoint: Endpoint;
  /** Claimed and not yet recorded, each with its call. */
  private readonly inHand = new Map<number, Promise<void>>();
  private readonly unrecorded: Conclusion[] = [];
  private pace = HEALTHY;
  private bookkeeping: Promise<void> | null = null;
  private isWanted = false;
  private isStopping = false;

  constructor(
    private readonly destination: StoredDestination,
    private readonly line: Line,
    private readonly attempts: Record<'delivered' | 'failed', number>,
    private readonly database: Database,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    this.endpoint = new Endpoint(line.url);
  }

  /** Never waits and never throws. */
  look(): void {
    this.isWanted = true;
    this.bookkeeping ??= this.keepBooks();
  }

  /** Calls that are about to end may do so, which saves a repeat. The rest are given back. */
  async stop(): Promise<void> {
    this.isStopping = true;
    await this.bookkeeping;
    const calls = Promise.all(this.inHand.values());
    await Promise.race([calls, sleep(STOP_GRACE_MS, null, { ref: false })]);
    this.endpoint.close();
    await calls;
    this.look();
    await this.bookkeeping;
  }

  private async keepBooks(): Promise<void> {
    try {
      while (this.isWanted) {
        this.isWanted = false;
        await this.record();
        if (!this.isStopping) await this.claim();
      }
    } catch (error) {
      if (error instanceof DatabaseOutage) {
        this.log.warnSparingly('The database is out of reach', { error: errorText(error) });
      } else {
        this.log.error('Delivery failed; the next sweep tries again', error, this.logFields());
      }
    }
    this.bookkeeping = null;
  }

  /** What cannot be recorded is kept for the next try, so that an outage repeats no call. */
  private async record(): Promise<void> {
    const ended = [...this.unrecorded];
    if (ended.length === 0) return;
    await conclude(this.database, this.destination.id, ended, this.clock.now());
    this.unrecorded.splice(0, ended.length);
    for (const { id, state, attempt } of ended) {
      this.inHand.delete(id);
      if (!attempt) continue;
      this.attempts[attempt.error ? 'failed' : 'delivered']++;
      if (!attempt.error) continue;
      const fields = { ...this.logFields(), deliveryId: id, error: attempt.error };
      if (state === 'dead') this.log.warn('A delivery is dead', fields);
      else this.log.warnSparingly('A delivery failed and will be tried again', fields);
    }
    if (isDown(this.pace)) await this.giveUpOnOverdue();
  }

  /** Probes are too few to use up the attempts of a large backlog, so it ends by its age. */
  private async giveUpOnOverdue(): Promise<void> {
    const { id } = this.destination;
    const now = this.clock.now();
    const longAgo = new Date(now.getTime() - RETRY_SPAN_MS);
    if (!(await hasFailedSince(this.database, id, longAgo))) return;
    const count = await giveUp(this.database, id, longAgo, DOWN_TOO_LONG, now);
    if (count > 0) this.log.warn('Overdue deliveries are dead', { ...this.logFields(), count });
  }

  private async claim(): Promise<void> {
    const now = this.clock.now();
    const calls = nextCalls(this.pace, this.inHand.size, now);
    if (calls.count === 0) return;
    const isProbe = isDown(this.pace);
    const claimed = await claimDue(this.database, {
      ...calls,
      destinationId: this.destination.id,
      inHand: [...this.inHand.keys()],
      lease: randomUUID(),
      now,
      until: new Date(now.getTime() + LEASE_MS),
    });
    if (isProbe) this.pace = { ...this.pace, probes: this.pace.probes + claimed.length };
    for (const delivery of claimed) this.inHand.set(delivery.id, this.deliver(delivery));
  }

  private async deliver(delivery: ClaimedDelivery): Promise<void> {
    const reply = await this.endpoint.post(this.line.seal(delivery, this.clock.now()));
    const now = this.clock.now();
    if (reply) this.pace = paceAfter(this.pace, delivery.id, reply, now);
    this.unrecorded.push(
      reply ? concluded(delivery, reply, now, Math.random()) : brokenOff(delivery, now),
    );
    this.look();
  }

  private logFields(): Record<string, unknown> {
    return { destination: { id: this.destination.id, url: this.destination.redactedUrl } };
  }
}
