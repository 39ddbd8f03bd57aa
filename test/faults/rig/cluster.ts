import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startEmbeddedPostgres } from '@ledgerhook/embedded-postgres';
import type { Role } from '@ledgerhook/settings';
import { serveSandbox, type SandboxServer } from '@ledgerhook/sandbox';
import pg from 'pg';
import { KEYS } from '../../support/api.js';
import { DESTINATION_SECRET, startDestination } from '../../support/destination.js';
import { freePort, startLine } from '../../support/network.js';
import { newFolder } from '../../support/postgres.js';
import { startRedis } from '../../support/redis.js';
import { newShop, SHOP_POLICY } from '../../support/shop.js';
import { until } from '../../support/wait.js';
import { Member } from './member.js';
import { postgresIn, startPgBouncer } from './servers.js';

export interface Shape {
  /** One process on its own PostgreSQL and no Redis, in place of two APIs and two workers. */
  embedded?: boolean;
  redis?: 'none' | 'down';
  /** What stands between the processes and PostgreSQL. */
  via?: 'line' | 'pgbouncer';
  env?: Record<string, string>;
  /** The scenario starts the processes itself. */
  unstarted?: boolean;
}

/** The service's processes and all around them. Only Stripe is a stand-in. */
export class Cluster {
  readonly account = newShop({ startsAt: Math.floor(Date.now() / 1000) });
  members: Member[] = [];
  dataDir!: string;
  stripe!: SandboxServer;
  stripeLine!: Awaited<ReturnType<typeof startLine>>;
  destinations!: Awaited<ReturnType<typeof startDestination>>[];
  redisPort!: number;
  redis?: Awaited<ReturnType<typeof startRedis>>;
  line?: Awaited<ReturnType<typeof startLine>>;
  pgBouncer?: Awaited<ReturnType<typeof startPgBouncer>>;
  private pool?: pg.Pool;
  private readonly closers: (() => unknown)[] = [];

  constructor(readonly shape: Shape) {}

  get apis() {
    return this.members.filter(({ role }) => role !== 'worker');
  }

  get workers() {
    return this.members.filter(({ role }) => role !== 'api');
  }

  async build() {
    this.stripe = this.own(await serveSandbox(this.account));
    this.stripeLine = this.own(await startLine(this.stripe.url));
    this.destinations = [this.own(await startDestination()), this.own(await startDestination())];
    const listed = this.destinations.map(({ url }) => ({ url, secretEnv: 'APP_SECRET' }));
    const policyFile = join(newFolder(), 'ledgerhook.yaml');
    writeFileSync(policyFile, `${SHOP_POLICY}destinations: ${JSON.stringify(listed)}\n`);
    this.dataDir = join(newFolder(), 'data');
    const env = {
      ...KEYS,
      POLICY_FILE: policyFile,
      APP_SECRET: DESTINATION_SECRET,
      STRIPE_SECRET_KEY: 'rk_test_sandbox',
      STRIPE_API_BASE: this.stripeLine.url,
      RECONCILE_CRON: 'off',
      ...this.shape.env,
    };
    this.members = this.shape.embedded
      ? [new Member('ledgerhook', 'all', { ...env, DATA_DIR: this.dataDir })]
      : await this.apisAndWorkers(env);
    if (!this.shape.unstarted) await this.start();
  }

  async start() {
    await this.revive();
  }

  /** What a process supervisor does. */
  async revive(members = this.members) {
    await Promise.all(members.filter(({ isRunning }) => !isRunning).map((one) => one.start()));
  }

  async startRedis() {
    this.redis = await startRedis(this.redisPort);
  }

  postgres() {
    return until('PostgreSQL is up', () => postgresIn(this.dataDir));
  }

  /** Straight to PostgreSQL, whose port changes when the embedded service starts again. */
  async sql(text: string, values?: unknown[]): Promise<any[]> {
    const url = postgresIn(this.dataDir)?.url;
    if (!url) throw new Error('PostgreSQL is down');
    if (this.pool?.options.connectionString !== url) {
      void this.pool?.end();
      this.pool = new pg.Pool({ connectionString: url, max: 3 })
        .on('error', () => {})
        .on('connect', (client) => client.on('error', () => {}));
    }
    return (await this.pool.query(text, values)).rows;
  }

  async count(from: string, values?: unknown[]): Promise<number> {
    return (await this.sql(`SELECT count(*)::int FROM ${from}`, values))[0].count;
  }

  async close() {
    const signal = this.shape.embedded ? 'SIGTERM' : 'SIGKILL';
    await Promise.all(this.members.filter((one) => one.isRunning).map((one) => one.end(signal)));
    await this.redis?.kill();
    await this.pgBouncer?.kill();
    await this.pool?.end();
    for (const close of this.closers.reverse()) await close();
  }

  private own<T extends { close(): unknown }>(thing: T) {
    this.closers.push(() => thing.close());
    return thing;
  }

  private async apisAndWorkers(env: Record<string, string>) {
    const { redis, via } = this.shape;
    const postgres = await startEmbeddedPostgres(this.dataDir);
    this.closers.push(() => postgres.stop());
    // So a crash loses any commit for which the service did not insist on the disk.
    await this.sql('ALTER DATABASE postgres SET synchronous_commit = off');
    if (via === 'line') this.line = this.own(await startLine(postgres.url));
    if (via === 'pgbouncer') this.pgBouncer = await startPgBouncer(postgres.url);
    this.redisPort = await freePort();
    if (!redis) await this.startRedis();

    const url = (this.line ?? this.pgBouncer ?? postgres).url;
    return (['api', 'api', 'worker', 'worker'] as Role[]).map((role, index) => {
      const name = `ledgerhook-${role}-${(index % 2) + 1}`;
      return new Member(name, role, {
        ...env,
        DATABASE_URL: `${url}&application_name=${name}`,
        REDIS_URL: redis === 'none' ? undefined : `redis://127.0.0.1:${this.redisPort}`,
      });
    });
  }
}
