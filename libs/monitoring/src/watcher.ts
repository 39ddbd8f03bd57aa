import { Injectable, type OnModuleDestroy, type OnModuleInit } from '@nestjs/common';
import { Alerts, type Condition } from '@ledgerhook/alerts';
import {
  Clock,
  Database,
  DAY_SECONDS,
  Jobs,
  MAINTENANCE,
  takeLock,
  type Transaction,
} from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { loadCounts } from '@ledgerhook/webhook';
import { stuckOperations, loadPendingOperations } from '@ledgerhook/stripe-actions';
import {
  CONDITION_KINDS,
  isQuiet,
  overdueRun,
  queueConditions,
  SIGNALS,
  webhookConditions,
  afterOneMinute,
} from './conditions.js';
import { missedRunAt } from './stats.js';
import { loadStats } from './load-stats.js';
import { QUARTER_SECONDS } from './silence.js';

const WATCH_JOB = 'watch-for-alerts';
const CHECK_EVERY_MS = 30_000;

/** Raises and resolves the alerts about the service itself, and sends the digests of all alerts. */
@Injectable()
export class Watcher implements OnModuleInit, OnModuleDestroy {
  private seenAt = new Map<string, Date>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly database: Database,
    private readonly alerts: Alerts,
    private readonly jobs: Jobs,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    this.jobs.register({
      queue: MAINTENANCE,
      name: WATCH_JOB,
      repeat: { every: CHECK_EVERY_MS },
      handle: () => this.database.transaction((tx) => this.check(tx)),
    });
    if (this.settings.role === 'api') this.runOnTimer();
  }

  onModuleDestroy(): void {
    clearInterval(this.timer);
  }

  /** A job cannot report that no worker takes jobs, so API processes also check, on a timer. */
  private runOnTimer(): void {
    let lastRunMs = this.clock.nowMs();
    this.timer = setInterval(() => {
      if (Math.abs(this.clock.nowMs() - lastRunMs) < CHECK_EVERY_MS) return;
      lastRunMs = this.clock.nowMs();
      this.jobs
        .run(WATCH_JOB, [])
        .catch((error: unknown) => this.jobs.reportFailure(error, WATCH_JOB));
    }, 250);
  }

  private async check(tx: Transaction): Promise<void> {
    // Lock before loading, or a slow process could raise an alert that a faster one has just resolved.
    await takeLock(tx, 'watch');
    const now = this.clock.now();
    const stats = await loadStats(tx);
    // An API process need not have the workers' Stripe key or their schedule.
    const kinds = CONDITION_KINDS.filter(
      (kind) => this.settings.role !== 'api' || kind !== 'reconciliation_overdue',
    );
    const found = [
      ...queueConditions(stats, now),
      ...overdueRun(stats, missedRunAt(stats, this.settings, now)),
      ...stuckOperations(await loadPendingOperations(tx), now),
      ...(await this.aboutWebhooks(tx, now)),
    ].filter(({ kind }) => kinds.some((ours) => ours === kind));
    const { conditions, seenAt } = afterOneMinute(found, this.seenAt, now);
    this.seenAt = seenAt;
    await this.alerts.syncWith(tx, kinds, conditions, now);
    await this.alerts.sendDigests(tx, now);
  }

  private async aboutWebhooks(tx: Transaction, now: Date): Promise<Iterable<Condition>> {
    const seconds = Math.floor(now.getTime() / 1000);
    const dayAgo = seconds - DAY_SECONDS - QUARTER_SECONDS;
    const recent = await loadCounts(tx, SIGNALS, QUARTER_SECONDS, dayAgo, seconds);
    const older = isQuiet(recent, now)
      ? await loadCounts(tx, SIGNALS, QUARTER_SECONDS, 0, dayAgo - 1)
      : [];
    return webhookConditions([...older, ...recent], now);
  }
}
