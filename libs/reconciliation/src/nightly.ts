import { Injectable, type OnModuleInit } from '@nestjs/common';
import { StripeFetches } from '@ledgerhook/billing';
import { Clock, Database, Jobs } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { installedAt } from '@ledgerhook/schema';
import { CronExpressionParser } from 'cron-parser';
import { isFullDue } from './plan.js';
import { RECONCILIATION_QUEUE } from './reconciliation.processor.js';
import { Reconciliations } from './reconciliations.js';
import { dueNightSql, lastFullAt, takeNight } from './runs.store.js';

/** Starts the nightly run. However many nights were missed, one run makes up for them. */
@Injectable()
export class Nightly implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly reconciliations: Reconciliations,
    private readonly fetches: StripeFetches,
    private readonly jobs: Jobs,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    if (!this.fetches.possible || !this.settings.reconciliation) return;
    const { cron: pattern, timeZone: tz } = this.settings.reconciliation;
    // One millisecond is added, because `prev` leaves out the present moment.
    const latestNight = (): Date =>
      CronExpressionParser.parse(pattern, { currentDate: this.clock.nowMs() + 1, tz })
        .prev()
        .toDate();
    this.jobs.register({
      queue: RECONCILIATION_QUEUE,
      name: 'start-nightly-run',
      repeat: { pattern, tz },
      // For a night on which the service or Redis was down.
      due: () => dueNightSql(latestNight()),
      handle: () => this.start(latestNight()),
    });
  }

  private start(night: Date): Promise<{ id: number | null }> {
    return this.database.transaction(async (tx) => {
      const installed = await installedAt(tx);
      // An install that seems to lie in the future was made under a wrong clock.
      const isBeforeInstall = night <= installed && installed <= this.clock.now();
      if (!(await takeNight(tx, night)) || isBeforeInstall) return { id: null };
      const lastFull = await lastFullAt(tx);
      const isFull = isFullDue(lastFull && lastFull.getTime() / 1000, this.clock.nowSeconds());
      const scope = isFull ? 'full' : 'recent';
      return {
        id: await this.reconciliations.request(tx, { scope, dryRun: false, customer: null }),
      };
    });
  }
}
