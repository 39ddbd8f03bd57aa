import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { batchLoader, Broadcast, Coalesced, Database, Jobs, Metrics } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { LRUCache } from 'lru-cache';
import { Policies } from '../policy/policies.js';
import { ChangeLog, CHANGES_MAX, epochOf, type Cursor } from './change-log.js';
import type { CustomerView } from './customer-view.js';
import { pollStamps } from './lookups.store.js';
import { loadViews, withPast } from './views.js';

const POLL_EVERY_MS = 500;
export const TRUSTED_FOR_MS = 2000;
const WAIT_FOR_POLL_MS_MAX = 1000;
// A customer counts as 1, plus 1 for each window and each answer. This is about 20,000 subscribers.
const CACHE_SIZE = 100_000;
const PASTS_SIZE = 40_000;

const sizeOf = ({ sources, answerCount }: CustomerView): number =>
  sources.reduce((size, { windows }) => size + windows.length, 1 + answerCount);

/** What a caller has seen already, and an answer may not be older than. */
export interface Freshness {
  cursor?: Cursor;
  /** On the monotonic clock. */
  since?: number;
}

/**
 * Customers' access, in this process's memory. It polls the database for changes, and is used only
 * for two seconds from the start of the last successful poll. So no failure can leave it stale.
 */
@Injectable()
export class AccessCache implements OnApplicationBootstrap, OnModuleDestroy {
  readonly log = new ChangeLog();
  /** When the last successful poll started, on the monotonic clock, which nobody corrects. */
  polledAt = -Infinity;
  private readonly views = new LRUCache<string, CustomerView>({
    max: CACHE_SIZE,
    maxSize: CACHE_SIZE,
    sizeCalculation: sizeOf,
  });
  // Views with their whole history. The key is the recent view, so an entry goes stale with it.
  private readonly pasts = new LRUCache<CustomerView, CustomerView>({
    maxSize: PASTS_SIZE,
    sizeCalculation: (whole, view) => sizeOf(whole) + sizeOf(view) + view.policy.features.size,
  });
  private readonly loading = new Map<string, Promise<CustomerView>>();
  private readonly loadView: (customer: string) => Promise<CustomerView>;
  private readonly polling = new Coalesced(() => this.poll());
  private readonly reads: Record<'hit' | 'miss' | 'bypass', number>;
  private readonly waiting = new Set<(isPolled: boolean) => void>();
  private isStopping = false;
  private caughtUpAt = -Infinity;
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
    this.loadView = batchLoader((customers) => loadViews(database, policies, customers));
  }

  async onApplicationBootstrap(): Promise<void> {
    if (this.settings.role === 'worker') return;
    this.timer = setInterval(() => void this.polling.run(), POLL_EVERY_MS);
    this.broadcast.listen(() => void (this.isStopping || this.polling.run()));
    await this.polling.run();
  }

  onModuleDestroy(): void {
    clearInterval(this.timer);
    this.isStopping = true;
    for (const wake of this.waiting) wake(false);
  }

  view(customer: string, freshness: Freshness = {}): CustomerView | Promise<CustomerView> {
    if (!this.isTrusted(freshness)) {
      this.reads.bypass++;
      return this.loadView(customer);
    }
    const view = this.views.get(customer);
    if (view) {
      this.reads.hit++;
      return view;
    }
    this.reads.miss++;
    return this.loading.get(customer) ?? this.load(customer);
  }

  /** The view with the older history that an ordinary lookup does not load. */
  withPast(view: CustomerView): CustomerView | Promise<CustomerView> {
    return (
      this.pasts.get(view) ??
      withPast(this.database, view).then((whole) => {
        this.pasts.set(view, whole);
        return whole;
      })
    );
  }

  /** Called after the commit, by whichever process made the change. */
  changed(customers: readonly string[]): void {
    this.forget(customers);
    this.broadcast.send();
  }

  /** After this, the process answers with everything that was committed before the call. */
  async catchUp(): Promise<void> {
    this.caughtUpAt = performance.now();
    await this.pollAfter(this.caughtUpAt);
  }

  /** Polls now, and waits for one that started after `moment`. It gives up if a poll fails or hangs. */
  async pollAfter(moment: number): Promise<void> {
    void this.polling.run();
    while (this.polledAt < moment) if (!(await this.nextPoll())) return;
  }

  /** False if the poll fails or hangs, or the process stops. */
  nextPoll(): Promise<boolean> {
    if (this.isStopping) return Promise.resolve(false);
    return new Promise((resolve) => {
      const wake = (isPolled: boolean): void => {
        clearTimeout(timer);
        this.waiting.delete(wake);
        resolve(isPolled);
      };
      const timer = setTimeout(wake, WAIT_FOR_POLL_MS_MAX, false);
      this.waiting.add(wake);
    });
  }

  private isTrusted({ cursor, since = -Infinity }: Freshness): boolean {
    if (this.polledAt < since || (cursor && !this.log.hasReached(cursor))) {
      void this.polling.run();
      return false;
    }
    return this.polledAt >= this.caughtUpAt && performance.now() < this.polledAt + TRUSTED_FOR_MS;
  }

  private load(customer: string): Promise<CustomerView> {
    const loading = this.loadView(customer);
    this.loading.set(customer, loading);
    // A load that overlaps an invalidation may have read the older state, and is not kept.
    const isCurrent = (): boolean =>
      this.loading.get(customer) === loading && this.loading.delete(customer);
    // During a failover, some connections may still reach a server that the polls have left.
    const isOfPolledEpoch = ({ policy }: CustomerView): boolean =>
      epochOf(policy) === this.log.cursor.epoch;
    loading.then((view) => isCurrent() && isOfPolledEpoch(view) && this.keep(view), isCurrent);
    return loading;
  }

  private keep(view: CustomerView): void {
    const { customer } = view;
    this.views.set(customer, view);
    // The size is worked out only when an entry is added.
    view.onGrowth = () => {
      if (this.views.peek(customer) === view && this.views.delete(customer))
        this.views.set(customer, view);
    };
  }

  private forget(customers: readonly string[]): void {
    for (const customer of customers) {
      this.views.delete(customer);
      this.loading.delete(customer);
    }
  }

  private async poll(): Promise<void> {
    const startedAt = performance.now();
    try {
      const stamps = await pollStamps(this.database, this.log.cursor.stamp, CHANGES_MAX);
      const changed = this.log.record(stamps);
      if (changed) this.forget(changed);
      else for (const kept of [this.views, this.pasts, this.loading]) kept.clear();
      this.polledAt = startedAt;
    } catch (error) {
      this.jobs.reportOutage('database', error);
    }
    for (const wake of this.waiting) wake(this.polledAt === startedAt);
  }
}
