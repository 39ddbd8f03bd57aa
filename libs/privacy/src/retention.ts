import { Injectable, type OnModuleInit } from '@nestjs/common';
import { DUE_UPGRADE_STEPS, findOldHistories, removeOldHistories } from '@ledgerhook/billing';
import { removeOldDecisions } from '@ledgerhook/entitlements';
import {
  Clock,
  Database,
  DAY_SECONDS,
  HOUR_SECONDS,
  Jobs,
  MAINTENANCE,
  type Transaction,
} from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { objectsWithoutEvents, Payloads } from '@ledgerhook/webhook';

/** Removes what is older than PAYLOAD_RETENTION_DAYS and EVENT_RETENTION_DAYS. */
@Injectable()
export class Retention implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly payloads: Payloads,
    private readonly jobs: Jobs,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    const { payloadRetentionDays, eventRetentionDays } = this.settings;
    if (payloadRetentionDays !== null) {
      this.jobs.register({
        queue: MAINTENANCE,
        name: 'remove-old-payloads',
        repeat: { every: HOUR_SECONDS * 1000 },
        handle: () => this.payloads.removeFinishedBefore(this.daysAgo(payloadRetentionDays)),
      });
    }
    if (eventRetentionDays !== null) {
      this.jobs.register({
        queue: MAINTENANCE,
        name: 'remove-old-events',
        repeat: { every: DAY_SECONDS * 1000 },
        handle: () => this.removeEvents(this.daysAgo(eventRetentionDays)),
      });
    }
  }

  private daysAgo(days: number): Date {
    return new Date(this.clock.nowMs() - days * DAY_SECONDS * 1000);
  }

  private async removeEvents(before: Date): Promise<void> {
    // An upgrade reads the stored events again, so they stay until it is over.
    if ((await this.database.query(DUE_UPGRADE_STEPS)).length > 0) return;
    await this.payloads.removeEventsFinishedBefore(before);
    await this.inSteps(async (tx, after) => {
      const { ids, last } = await findOldHistories(tx, after, before);
      // An event that is still stored can be replayed, and only the history shows where it belongs.
      const unused = ids ? await objectsWithoutEvents(tx, ids) : [];
      if (unused.length > 0) await removeOldHistories(tx, unused, before);
      return last;
    });
    await this.inSteps((tx, after) => removeOldDecisions(tx, after, before));
  }

  /** Each step may delete from append-only tables. It gives the last id that it has seen, or null at the end. */
  private async inSteps(
    step: (tx: Transaction, after: string) => Promise<string | null>,
  ): Promise<void> {
    for (let last: string | null = ''; last !== null && !this.jobs.isStopping;) {
      const after: string = last;
      last = await this.database.transaction(async (tx) => {
        await tx.query(`SELECT set_config('ledgerhook.retention', 'on', true)`);
        return step(tx, after);
      });
    }
  }
}
