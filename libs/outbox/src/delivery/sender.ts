import { setTimeout as sleep } from 'node:timers/promises';
import { DAY_SECONDS, type Clock, type Database, type Log } from '@ledgerhook/platform';
import type { Target } from '../destinations/destinations.js';
import {
  hasFailedSince,
  markFailing,
  type StoredDestination,
} from '../destinations/destinations.store.js';
import { HEALTHY, healthAfter, isDown, nextCalls } from './circuit-breaker.js';
import {
  claimDue,
  dropSuperseded,
  giveUp,
  outcomeOf,
  saveOutcomes,
  type ClaimedDelivery,
  type DeliveryOutcome,
} from './deliveries.store.js';
import { Endpoint } from './endpoint.js';

/** While a job runs, it looks this often for deliveries that other processes wrote. */
const POLL_MS = 100;
const RETRY_SAVE_MS = 1000;
const STOP_GRACE_MS = 1000;
const DOWN_TOO_LONG = {
  reason: 'The destination has accepted nothing for three days.',
  overdueMs: 3 * DAY_SECONDS * 1000,
};

export type CallCounts = Record<'delivered' | 'failed', number>;

interface Services {
  database: Database;
  clock: Clock;
  log: Log;
  callsMetric: CallCounts;
  reportFailure(error: unknown): void;
}

function settlesWithin(ms: number, promise: Promise<void>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    void promise.then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}

/**
 * Sends to one destination. Whenever a call ends, the next delivery takes its place, so a slow call
 * delays no other. Calls that end while a statement is running are saved together by the next one.
 */
export class Sender {
  private readonly endpoint: Endpoint;
  /** The deliveries that are claimed and not saved yet. */
  private readonly inFlight = new Set<number>();
  private readonly unsaved: DeliveryOutcome[] = [];
  private health = HEALTHY;
  /** What this job last wrote to `failing_since`, so that it writes only changes. */
  private isMarkedFailing: boolean | null = null;
  /** Makes a running `sendAll` look for work at once. */
  wake: () => void = () => {};
  private isStopping = false;

  constructor(
    private readonly destination: StoredDestination,
    private readonly target: Target,
    private readonly services: Services,
  ) {
    this.endpoint = new Endpoint(target.url);
  }

  /** The destination is down, and it is too early for the next probe. */
  get isPaused(): boolean {
    return this.isStopping || nextCalls(this.health, 0, this.services.clock.now()).count === 0;
  }

  /** Sends until nothing is due and every call's outcome is saved. */
  async sendAll(): Promise<CallCounts> {
    const counts = { delivered: 0, failed: 0 };
    this.isMarkedFailing = null;
    for (;;) {
      const woken = new Promise<void>((resolve) => (this.wake = resolve));
      try {
        await this.save(counts);
        if (!this.isStopping) await this.startCalls();
      } catch (error) {
        if (this.inFlight.size === 0 || this.isStopping) throw error;
        // The outcomes stay in memory until they are saved, so a database outage repeats no call.
        this.services.reportFailure(error);
        await sleep(RETRY_SAVE_MS);
      }
      if (this.inFlight.size === 0 && this.isStopping) return counts;
      // The job waits once more before it ends, so that a steady stream of messages shares one job.
      const wasWoken = await settlesWithin(POLL_MS, woken);
      if (this.inFlight.size === 0 && !wasWoken) return counts;
    }
  }

  /** Calls in flight get a second to end. Those that take longer are aborted, and sent again later. */
  stop(): void {
    this.isStopping = true;
    this.wake();
    setTimeout(() => this.endpoint.close(), this.inFlight.size > 0 ? STOP_GRACE_MS : 0);
  }

  private async startCalls(): Promise<void> {
    const { database, clock } = this.services;
    const calls = nextCalls(this.health, this.inFlight.size, clock.now());
    if (calls.count === 0) return;
    const isProbe = isDown(this.health);
    const claimed = await claimDue(database, clock, this.destination.id, calls, [...this.inFlight]);
    if (isProbe) this.health = { ...this.health, probes: this.health.probes + claimed.length };
    for (const delivery of claimed) {
      this.inFlight.add(delivery.id);
      void this.call(delivery);
    }
  }

  private async call(delivery: ClaimedDelivery): Promise<void> {
    const { clock } = this.services;
    // A stop may have come while the delivery was being claimed.
    const reply = this.isStopping
      ? null
      : await this.endpoint.post(this.target.requestFor(delivery, clock.now()));
    const now = clock.now();
    if (reply) this.health = healthAfter(this.health, delivery.id, reply, now);
    this.unsaved.push(outcomeOf(delivery, reply, now));
    this.wake();
  }

  private async save(counts: CallCounts): Promise<void> {
    const { database, clock, log, callsMetric } = this.services;
    const outcomes = [...this.unsaved];
    if (outcomes.length === 0) return;
    await this.saveHealth(outcomes.filter(({ attempt }) => attempt));
    await saveOutcomes(database, clock, outcomes);
    this.unsaved.splice(0, outcomes.length);
    for (const { id, state, attempt } of outcomes) {
      this.inFlight.delete(id);
      if (!attempt) continue;
      const result = attempt.error ? 'failed' : 'delivered';
      counts[result]++;
      callsMetric[result]++;
      if (!attempt.error) continue;
      const fields = { ...this.logFields(), deliveryId: id, error: attempt.error };
      if (state === 'dead') log.warn('A delivery is dead', fields);
      else log.warnSparingly('A delivery failed and will be tried again', fields);
    }
    await dropSuperseded(database, outcomes);
    if (isDown(this.health)) await this.giveUpOnOverdue();
  }

  private async saveHealth(attempted: DeliveryOutcome[]): Promise<void> {
    const { database, clock } = this.services;
    const isFailing = attempted.every(({ state }) => state !== 'delivered');
    if (attempted.length === 0 || isFailing === this.isMarkedFailing) return;
    await markFailing(database, this.destination.id, isFailing ? clock.now() : null);
    this.isMarkedFailing = isFailing;
  }

  /** Probes are too few to use up the attempts of a large backlog, so its age decides instead. */
  private async giveUpOnOverdue(): Promise<void> {
    const { database, clock, log } = this.services;
    const { id } = this.destination;
    const longAgo = new Date(clock.nowMs() - DOWN_TOO_LONG.overdueMs);
    if (!(await hasFailedSince(database, id, longAgo))) return;
    const count = await giveUp(database, clock, id, DOWN_TOO_LONG);
    if (count > 0) log.warn('Overdue deliveries are dead', { ...this.logFields(), count });
  }

  private logFields(): Record<string, unknown> {
    return { destination: { id: this.destination.id, url: this.destination.redactedUrl } };
  }
}
