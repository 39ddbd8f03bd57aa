import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Clock, DAY_SECONDS, HOUR_SECONDS, Jobs, MAINTENANCE } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { Payloads } from '@ledgerhook/webhook';

/** Once an hour, removes the payloads that are older than PAYLOAD_RETENTION_DAYS. */
@Injectable()
export class Retention implements OnModuleInit {
  constructor(
    private readonly payloads: Payloads,
    private readonly jobs: Jobs,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    const days = this.settings.payloadRetentionDays;
    if (days === null) return;
    this.jobs.register({
      queue: MAINTENANCE,
      name: 'remove-old-payloads',
      repeat: { every: HOUR_SECONDS * 1000 },
      handle: () =>
        this.payloads.removeFinishedBefore(
          new Date(this.clock.nowMs() - days * DAY_SECONDS * 1000),
        ),
    });
  }
}
