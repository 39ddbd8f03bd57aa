import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { Clock } from '@ledgerhook/platform';
import { Settings, type Role } from '@ledgerhook/settings';
import { serveSandbox, type SandboxAccount } from '@ledgerhook/sandbox';
import pg from 'pg';
import { startService, type Service } from '../../apps/ledgerhook/src/service.js';
import { Api, KEYS } from './api.js';
import { startLine } from './network.js';
import { migratedDatabase } from './migrated-database.js';
import { newFolder, sql } from './postgres.js';
import { startRedis } from './redis.js';

export const POLICY = `
customerKey: tenant_id
defaultPlan: free
plans:
  free:
    features: { projects: 3 }
  basic:
    stripe: [price_basic, price_basic_yearly]
    features: { reports: true, projects: 10, seats: { perUnit: 1 } }
  pro:
    stripe: [price_pro, price_pro_yearly]
    features: { reports: true, sso: true, projects: 50, seats: { perUnit: 1 } }
  extra_projects:
    addOn: true
    stripe: [price_extra]
    features: { projects: { perUnit: 10 } }
`;

/** Runs at the usual pace from wherever a test puts it. */
export class TestClock extends Clock {
  readonly onMove = new Set<() => void>();
  private offsetMs = 0;

  override nowMs() {
    return Date.now() + this.offsetMs;
  }

  set(seconds: number) {
    this.offsetMs = seconds * 1000 - Date.now();
    for (const listener of this.onMove) listener();
  }

  advance(seconds: number) {
    this.set(this.nowMs() / 1000 + seconds);
  }
}

export interface Options {
  /** The text of the policy file; null for no file. */
  policy?: string | null;
  env?: Record<string, string>;
  role?: Role;
  now?: number;
  clock?: TestClock;
  /** The URL of a stand-in for Stripe. Without it the service has no key. */
  stripe?: string;
}

/** The whole service in this process, through its production start-up, on a database of its own. */
export class Ledgerhook extends Api {
  private service: Service | null = null;
  private pool: pg.Pool | null = null;

  private constructor(
    readonly databaseUrl: string,
    readonly clock: TestClock,
    private options: Options,
  ) {
    super('', () => clock.nowSeconds());
    // Work that has fallen due need not wait for the next second's sweep.
    clock.onMove.add(() => this.service?.jobs.sweepNow());
  }

  static async start(options: Options = {}) {
    const clock = options.clock ?? new TestClock();
    if (options.now !== undefined) clock.set(options.now);
    const ledgerhook = new Ledgerhook(
      options.env?.DATABASE_URL ?? (await migratedDatabase()),
      clock,
      options,
    );
    await ledgerhook.restart();
    return ledgerhook;
  }

  /** A further process on the same database and clock. */
  beside(options: Options = {}) {
    const env = { ...this.options.env, DATABASE_URL: this.databaseUrl, ...options.env };
    return Ledgerhook.start({
      ...this.options,
      now: undefined,
      clock: this.clock,
      ...options,
      env,
    });
  }

  async restart(changes: Options = {}) {
    await this.stop();
    this.options = { ...this.options, ...changes };
    const { policy = POLICY, env, role, stripe } = this.options;
    const policyFile = join(newFolder(), 'ledgerhook.yaml');
    if (policy !== null) writeFileSync(policyFile, policy);
    const variables = {
      ...KEYS,
      PORT: '0',
      LOG_LEVEL: 'error',
      RECONCILE_CRON: 'off',
      STRIPE_CALLS_PER_SECOND: '1000',
      STRIPE_MODE: 'test',
      DATABASE_URL: this.databaseUrl,
      POLICY_FILE: policyFile,
      ...(stripe && { STRIPE_SECRET_KEY: 'rk_test_sandbox', STRIPE_API_BASE: stripe }),
      ...env,
    };
    this.service = await startService(new Settings(variables, role), this.clock);
    this.url = this.service.url;
    // A test that brings its own database may cut the connections to it, so none is kept there.
    if (!env?.DATABASE_URL)
      this.pool = new pg.Pool({ connectionString: this.databaseUrl }).on('error', () => {});
  }

  /** Lets this many heartbeats pass, without the wait between them. */
  async beat(times = 1) {
    for (let beat = 0; beat < times; beat++) await this.service!.heartbeat.beat();
  }

  async runJob(name: string) {
    await this.service!.jobs.run(name, []);
  }

  async stop() {
    await this.service?.stop();
    this.service = null;
    const { pool } = this;
    this.pool = null;
    await pool?.end();
  }

  async sql(text: string, values?: unknown[]) {
    return this.pool
      ? (await this.pool.query(text, values)).rows
      : sql(this.databaseUrl, text, values);
  }

  /** As it is stored: replies redact it. */
  async metadataOf(id: string) {
    const [row] = await this.sql('SELECT facts FROM ledgerhook.stripe_objects WHERE id = $1', [id]);
    return row.facts.metadata;
  }

  /** The data of the outbox's messages of one type that name this id, oldest first. */
  async messages(type: string, id: string) {
    const rows = await this.sql(
      `SELECT data FROM ledgerhook.outbox_events
       WHERE type = $1 AND $2 IN (data ->> 'id', data ->> 'customer', data ->> 'subject') ORDER BY id`,
      [type, id],
    );
    return rows.map((row) => row.data);
  }
}

/** Starts something for one test, and stops it after that test. Call it at the top of a file. */
export function perTest() {
  const closers: (() => Promise<unknown>)[] = [];
  afterEach(async () => {
    for (const close of closers.splice(0).reverse()) await close();
  });
  const own = <T>(thing: T, close: (thing: T) => Promise<unknown>) => {
    closers.push(() => close(thing));
    return thing;
  };
  const stop = (ledgerhook: Ledgerhook) => ledgerhook.stop();
  return {
    own,
    start: async (options?: Options) => own(await Ledgerhook.start(options), stop),
    beside: async (first: Ledgerhook, options?: Options) => own(await first.beside(options), stop),
    serve: async (account: SandboxAccount) =>
      own(await serveSandbox(account), (server) => server.close()),
    line: async (url: string) => own(await startLine(url), (line) => line.close()),
    redis: async (port?: number) => own(await startRedis(port), (redis) => redis.kill()),
  };
}

/** One service for all the tests of a file, which keep apart by their ids. */
export function shared(options?: Options) {
  const service = {} as { current: Ledgerhook };
  beforeAll(async () => {
    service.current = await Ledgerhook.start(options);
  });
  afterAll(() => service.current.stop());
  return () => service.current;
}
