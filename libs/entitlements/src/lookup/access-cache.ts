import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { Broadcast, Coalesced, Database, Jobs, Metrics } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import DataLoader from 'dataloader';
import { LRUCache } from 'lru-cache';
import { isSameVersion, Policies, type PolicyVersion } from '../policy/policies.js';
import type { CustomerView } from './customer-view.js';
import { pollStamps } from './lookups.store.js';
import { loadViews } from './views.js';

const POLL_EVERY_MS = 500;
const TRUSTED_FOR_MS = 2000;
const CHANGES_PER_POLL_MAX = 5000;
const LOAD_BATCH_SIZE = 1000;
// A customer counts as 1, plus 1 for each window. This holds about 20,000 subscribers in 60 MB.
const CACHE_SIZE = 80_000;

/**
 * Customers' access, in this process's memory. It polls the database for changes, and is used only
 * for two seconds from the start of the last successful poll. So no failure can leave it stale.
 */
@Injectable()
export class AccessCache implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly views = new LRUCache<string, CustomerView>({
    max: CACHE_SIZE,
    maxSize: CACHE_SIZE,
    sizeCalculation: ({ sources }) =>
      sources.reduce((size, { windows }) => size + windows.length, 1),
  });
  private readonly loading = new Map<string, Promise<CustomerView>>();
  private readonly loader: DataLoader<string, CustomerView>;
  private readonly polling = new Coalesced(() => this.poll());
  private readonly reads: Record<'hit' | 'miss' | 'bypass', number>;
  private seen: { stamp: number; policyVersion?: PolicyVersion } = { stamp: 0 };
  // On the monotonic clock, so that a correction of the system time does not affect it.
  private trustedUntil = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly database: Database,
    policies: Policies,
    private readonly broadcast: Broadcast,
    private readonly jobs: Jobs,
    private readonly settings: Settings,
    metrics: Metrics,
  ) {
    this.reads = metrics.counter(
      'cache_reads_total',
      "Reads of a customer's access; a bypass is one while the cache cannot be trusted.",
      'result',
      ['hit', 'miss', 'bypass'],
    );
    metrics.gauge('cache_customers', "Customers in this process's cache.", () => this.views.size);
    this.loader = new DataLoader((customers) => loadViews(database, policies, customers), {
      cache: false,
      maxBatchSize: LOAD_BATCH_SIZE,
      batchScheduleFn: setImmediate,
    });
  }

  async onApplicationBootstrap(): Promise<void> {
    if (this.settings.role === 'worker') return;
    this.timer = setInterval(() => void this.polling.run(), POLL_EVERY_MS);
    this.broadcast.listen(() => void (this.timer && this.polling.run()));
    await this.polling.run();
  }

  onModuleDestroy(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }

  view(customer: string): CustomerView | Promise<CustomerView> {
    if (performance.now() >= this.trustedUntil) {
      this.reads.bypass++;
      return this.loader.load(customer);
    }
    const view = this.views.get(customer);
    if (view) {
      this.reads.hit++;
      return view;
    }
    this.reads.miss++;
    return this.loading.get(customer) ?? this.load(customer);
  }

  /** Called after the commit, by whichever process made the change. */
  changed(customers: readonly string[]): void {
    this.forget(customers);
    this.broadcast.send();
  }

  /** After this, the process answers with everything that was committed before the call. */
  async catchUp(): Promise<void> {
    await this.poll();
  }

  private load(customer: string): Promise<CustomerView> {
    const loading = this.loader.load(customer);
    this.loading.set(customer, loading);
    // A load that overlaps an invalidation may have read the older state, and is not kept.
    const isCurrent = (): boolean =>
      this.loading.get(customer) === loading && this.loading.delete(customer);
    // During a failover, some connections may still reach a server that the polls have left.
    const isOfPolledHistory = ({ policy }: CustomerView): boolean =>
      policy.history === this.seen.policyVersion?.history;
    loading.then(
      (view) => isCurrent() && isOfPolledHistory(view) && this.views.set(customer, view),
      isCurrent,
    );
    return loading;
  }

  private forget(customers: readonly string[]): void {
    for (const customer of customers) {
      this.views.delete(customer);
      this.loading.delete(customer);
    }
  }

  private async poll(): Promise<void> {
    const startedAt = performance.now();
    const { seen } = this;
    try {
      const { policyVersion, latest, changed } = await pollStamps(
        this.database,
        seen.stamp,
        CHANGES_PER_POLL_MAX,
      );
      // The version includes the database's history: after a failover, stamps show nothing of what was lost.
      if (
        !seen.policyVersion ||
        !isSameVersion(policyVersion, seen.policyVersion) ||
        latest < seen.stamp ||
        changed.length === CHANGES_PER_POLL_MAX
      ) {
        this.views.clear();
        this.loading.clear();
      }
      this.forget(changed);
      this.seen = { stamp: latest, policyVersion };
      this.trustedUntil = Math.max(this.trustedUntil, startedAt + TRUSTED_FOR_MS);
    } catch (error) {
      this.jobs.reportOutage('database', error);
    }
  }
}
