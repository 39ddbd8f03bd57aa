import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import {
  Clock,
  Coalesced,
  Database,
  HOUR_SECONDS,
  Jobs,
  MAINTENANCE,
  MINUTE_SECONDS,
} from '@ledgerhook/platform';
import { addCounts, pruneCounts, type ActivityCount } from './activity.store.js';

const FLUSH_EVERY_MS = 1000;
const LAST_FLUSH_MS = 1000;
/** The most counts to keep in memory while the database is down: about a day's worth. */
const UNSAVED_MAX = 20_000;

export const REFUSAL_CAUSES = [
  'missing_signature',
  'bad_signature',
  'stale_signature',
  'not_an_event',
  'too_large',
  'overloaded',
  'not_stored',
] as const;
export type RefusalCause = (typeof REFUSAL_CAUSES)[number];

export const THROUGHPUT = [
  'received',
  'duplicates',
  'processed',
  'failed',
  'delivery_lag',
  'apply_lag',
] as const;

/** The names are fixed, so that a stranger's requests cannot make the table grow. */
export type ActivityName = (typeof THROUGHPUT)[number] | RefusalCause | 'live_at_test';

/** Counts by minute in memory, and adds them to those of the other processes once a second. */
@Injectable()
export class Activity implements OnModuleInit, OnApplicationShutdown {
  private unsaved: ActivityCount[] = [];
  private readonly newest = new Map<ActivityName, ActivityCount>();
  private readonly flushing = new Coalesced(() => this.flush());

  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly database: Database,
    private readonly jobs: Jobs,
    private readonly clock: Clock,
  ) {}

  count(name: ActivityName, count = 1, sum = 0, max = 0): void {
    if (count === 0) return;
    const nowMs = Math.floor(this.clock.nowMs());
    const startsAt = Math.floor(nowMs / 1000 / MINUTE_SECONDS) * MINUTE_SECONDS;
    let bucket = this.newest.get(name);
    if (bucket?.startsAt !== startsAt) {
      bucket = { startsAt, name, count: 0, sum: 0, max: 0, firstMs: nowMs, lastMs: nowMs };
      this.newest.set(name, bucket);
      this.unsaved.push(bucket);
    }
    bucket.count += count;
    bucket.sum += sum;
    bucket.max = Math.max(bucket.max, max);
    bucket.lastMs = nowMs;
  }

  /** Saves the counts without waiting for the next second. */
  save(): Promise<void> {
    return this.flushing.run();
  }

  onModuleInit(): void {
    this.jobs.register({
      queue: MAINTENANCE,
      name: 'prune-activity',
      repeat: { every: HOUR_SECONDS * 1000 },
      handle: () => pruneCounts(this.database, this.clock.nowSeconds()),
    });
    // A timer and not a job, because each process has to save the counts in its own memory.
    this.timer = setInterval(() => void this.flushing.run(), FLUSH_EVERY_MS);
  }

  // This hook comes after the last request has been answered.
  async onApplicationShutdown(): Promise<void> {
    clearInterval(this.timer);
    await Promise.race([this.flushing.run(), sleep(LAST_FLUSH_MS, null, { ref: false })]);
  }

  private async flush(): Promise<void> {
    const saving = this.unsaved;
    if (saving.length === 0) return;
    this.unsaved = [];
    this.newest.clear();
    try {
      await addCounts(this.database, saving);
    } catch (error) {
      this.unsaved = [...saving, ...this.unsaved].slice(-UNSAVED_MAX);
      for (const bucket of this.unsaved) this.newest.set(bucket.name as ActivityName, bucket);
      this.jobs.reportOutage('database', error);
    }
  }
}
