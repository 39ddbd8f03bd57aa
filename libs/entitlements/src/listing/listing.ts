import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Clock, Database, Jobs, MAINTENANCE } from '@ledgerhook/platform';
import { copyChanged, CUSTOMERS_AT_ONCE } from './listing.store.js';

const REFRESH_EVERY_MS = 30_000;

/**
 * Keeps an indexed copy of each customer's plans and reasons, for the customer list's filters. It is
 * written apart from the events, so that it does not slow them. The list reads the customers that
 * have changed since from their sources, so a late copy makes it slower but never wrong.
 */
@Injectable()
export class Listing implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly jobs: Jobs,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    this.jobs.register({
      queue: MAINTENANCE,
      name: 'refresh-customer-list',
      repeat: { every: REFRESH_EVERY_MS },
      handle: () => this.refresh(),
    });
  }

  private async refresh(): Promise<{ customers: number }> {
    let customers = 0;
    let copied: number;
    do {
      copied = await this.database.transaction((tx) => copyChanged(tx, this.clock.nowSeconds()));
      customers += copied;
    } while (copied === CUSTOMERS_AT_ONCE && !this.jobs.isStopping);
    return { customers };
  }
}
