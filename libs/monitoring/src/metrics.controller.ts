import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Header } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Clock, Database, Jobs, Metrics, Operation } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { OpenTo } from '@ledgerhook/auth';
import { Registry } from 'prom-client';
import { gaugesOf } from './gauges.js';
import { missedRunAt, type Stats } from './stats.js';
import { loadStats } from './load-stats.js';

const STATS_WITHIN_MS = 3000;
/** Stats that took 100 ms to load are reused for 1 s, which limits the load that scrapes can cause. */
const REUSE_FACTOR = 10;
const REUSE_MS_MAX = 5000;

@ApiTags('Health')
@OpenTo('application')
@Controller('metrics')
export class MetricsController {
  private latest: Promise<Stats | null> = Promise.resolve(null);
  private reusedUntil = 0;

  constructor(
    private readonly database: Database,
    private readonly metrics: Metrics,
    private readonly jobs: Jobs,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  @Get()
  @Header('content-type', Registry.PROMETHEUS_CONTENT_TYPE)
  @Operation(
    'getMetrics',
    "This process's counters and the installation's gauges, for Prometheus",
    { 200: 'Also while the database is out of reach.' },
  )
  async scrape(): Promise<string> {
    if (performance.now() >= this.reusedUntil) this.latest = this.load();
    const stats = await this.latest;
    const now = this.clock.now();
    const isRunOverdue = stats !== null && missedRunAt(stats, this.settings, now) !== null;
    return Registry.merge([this.metrics.registry, gaugesOf(stats, isRunOverdue, now)]).metrics();
  }

  private async load(): Promise<Stats | null> {
    const startedAt = performance.now();
    this.reusedUntil = Infinity;
    const stats = await Promise.race([
      this.loadUnlessUnwritable(),
      sleep(STATS_WITHIN_MS, null, { ref: false }),
    ]).catch((error: unknown) => {
      this.jobs.reportOutage('database', error);
      return null;
    });
    const endedAt = performance.now();
    this.reusedUntil = endedAt + Math.min((endedAt - startedAt) * REUSE_FACTOR, REUSE_MS_MAX);
    return stats;
  }

  /** A database that takes no webhooks must not pass for up. */
  private async loadUnlessUnwritable(): Promise<Stats | null> {
    return (await this.database.writeProblem()) ? null : this.database.transaction(loadStats);
  }
}
