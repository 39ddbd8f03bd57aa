import pg from 'pg';
import {
  DataSource,
  DefaultNamingStrategy,
  getMetadataArgsStorage,
  type EntityTarget,
  type MigrationInterface,
  type ObjectLiteral,
  type QueryRunner,
  type Repository,
} from 'typeorm';
import { errorText } from '../text.js';
import { END_STALLED_SESSIONS, TolerantClient } from './client.js';
import { classified, DatabaseOutage, DiskFull, LockTimeout, ReadOnly } from './errors.js';

export const SCHEMA = 'ledgerhook';

export type Queryable = Database | Transaction;

/** The methods of a repository that need no transaction. */
type Statements<Row extends ObjectLiteral> = Pick<
  Repository<Row>,
  | Extract<keyof Repository<Row>, `${'find' | 'count' | 'exists'}${string}`>
  | 'maximum'
  | 'sum'
  | 'insert'
  | 'update'
  | 'delete'
>;

/** The property `raisedAt` is the column `raised_at`. */
class SnakeCaseColumns extends DefaultNamingStrategy {
  override columnName(property: string, given: string | undefined): string {
    return given ?? property.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  }
}

/** For the current transaction. Stricter settings, such as `remote_apply`, are left alone. */
export const INSIST_ON_DURABLE_COMMIT = `CASE WHEN current_setting('synchronous_commit') = 'off'
  THEN set_config('synchronous_commit', 'on', true) END`;

// The settings are local, since a pooler may hand the session to someone else afterwards. The
// idle limit takes the apply lock away from a frozen process. The wait for a lock ends well within
// a lease, or workers would take each other's events for abandoned.
// Our locks rely on READ COMMITTED: what we load after a lock must show what its last holder wrote.
const PREPARE_TRANSACTION = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
  SELECT ${INSIST_ON_DURABLE_COMMIT},
  set_config('idle_in_transaction_session_timeout', '10s', true),
  set_config('lock_timeout', '5s', true),
  set_config('jit', 'off', true)`;

// An insert may fit into a table's free space even on a full disk, so the probe creates a table.
const TAKE_SOME_DISK = `CREATE UNLOGGED TABLE ${SCHEMA}.disk_probe AS SELECT generate_series(1, 20000)`;

// Every bigint of ours was a safe integer when it was written.
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

// Plain `query()` answers UPDATE and DELETE with [rows, count]; the structured result does not.
async function records<T>(runner: QueryRunner, sql: string, parameters?: unknown[]): Promise<T[]> {
  const result = await runner.query(sql, parameters, true);
  return result.records as T[];
}

export class Transaction {
  readonly committed: (() => void)[] = [];

  constructor(readonly runner: QueryRunner) {}

  repository<Row extends ObjectLiteral>(entity: EntityTarget<Row>): Repository<Row> {
    return this.runner.manager.getRepository(entity);
  }

  query<T = unknown>(sql: string, parameters?: unknown[]): Promise<T[]> {
    return records(this.runner, sql, parameters);
  }

  /** Does the work to learn what it would do, and then undoes it. */
  async rehearse<T>(work: () => Promise<T>): Promise<T> {
    const effects = this.committed.length;
    await this.query('SAVEPOINT rehearsal');
    const result = await work();
    await this.query('ROLLBACK TO SAVEPOINT rehearsal');
    this.committed.length = effects;
    return result;
  }

  /** For logs and wake-ups only: a crash after the commit skips it. */
  afterCommit(effect: () => void): void {
    this.committed.push(effect);
  }
}

async function inTransaction<T>(
  runner: QueryRunner,
  work: (tx: Transaction) => Promise<T>,
): Promise<T> {
  const tx = new Transaction(runner);
  let result: T;
  try {
    await runner.startTransaction();
    await runner.query(PREPARE_TRANSACTION);
    result = await work(tx);
    await runner.commitTransaction();
  } catch (error) {
    // If the rollback fails the connection is gone, and the transaction with it.
    await runner.rollbackTransaction().catch(() => {});
    throw error;
  }
  for (const effect of tx.committed) effect();
  return result;
}

export class Database {
  private wasDiskFull = false;

  private constructor(private readonly dataSource: DataSource) {}

  static async connect(
    url: string,
    poolSize: number,
    migrations: (new () => MigrationInterface)[] = [],
  ): Promise<Database> {
    const dataSource = new DataSource({
      type: 'postgres',
      driver: pg,
      schema: SCHEMA,
      // Every class that a lib has declared with @Entity.
      entities: getMetadataArgsStorage().tables.map(({ target }) => target),
      namingStrategy: new SnakeCaseColumns(),
      migrations,
      migrationsTableName: 'schema_migrations',
      installExtensions: false,
      applicationName: 'ledgerhook',
      connectTimeoutMS: 3000,
      poolSize,
      extra: {
        Client: TolerantClient,
        connectionString: url,
        onConnect: (client: TolerantClient) => client.prepareSession(),
        types,
        keepAlive: true,
        keepAliveInitialDelayMillis: 5000,
      },
      // The pool drops an idle connection that broke, and the next query opens another.
      poolErrorHandler: () => {},
    });
    return new Database(await dataSource.initialize());
  }

  async query<T = unknown>(sql: string, parameters?: unknown[]): Promise<T[]> {
    return this.withoutTransaction((runner) => records<T>(runner, sql, parameters));
  }

  /** Each call takes a connection as `query` does, so that an outage becomes a `DatabaseOutage` too. */
  repository<Row extends ObjectLiteral>(entity: EntityTarget<Row>): Statements<Row> {
    return new Proxy({} as Statements<Row>, {
      get:
        (_, method: keyof Statements<Row>) =>
        (...args: unknown[]): Promise<unknown> =>
          this.withoutTransaction(async ({ manager }) => {
            const repository = manager.getRepository(entity);
            return Reflect.apply(repository[method], repository, args) as unknown;
          }),
    });
  }

  async transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    try {
      return await this.withRunner((runner) => inTransaction(runner, work));
    } catch (error) {
      if (error instanceof LockTimeout) await this.query(END_STALLED_SESSIONS).catch(() => {});
      throw error;
    }
  }

  /**
   * Why a write would fail now, or null. The disk is probed only once a write has found it full, or
   * with `probeDisk`, since a health check should not create a table every few seconds.
   */
  async writeProblem({ probeDisk = false } = {}): Promise<'read_only' | 'disk_full' | null> {
    const [row] = await this.query<{ transaction_read_only: string }>('SHOW transaction_read_only');
    if (row?.transaction_read_only !== 'off') return 'read_only';
    if (!probeDisk && !this.wasDiskFull) return null;
    try {
      await this.transaction((tx) => tx.rehearse(() => tx.query(TAKE_SOME_DISK)));
    } catch (error) {
      if (error instanceof DiskFull) return 'disk_full';
      // Any other error, such as a role that may not create tables, says nothing about the disk.
      if (error instanceof DatabaseOutage) throw error;
    }
    this.wasDiskFull = false;
    return null;
  }

  async close(): Promise<void> {
    await this.dataSource.destroy();
  }

  /**
   * Where the database's default is stricter than READ COMMITTED, a lone statement would fail on a
   * concurrent update. So there it gets a transaction after all, which sets the level.
   */
  private withoutTransaction<T>(work: (runner: QueryRunner) => Promise<T>): Promise<T> {
    return this.withRunner((runner, { session }) =>
      session.isReadCommitted ? work(runner) : inTransaction(runner, () => work(runner)),
    );
  }

  private async withRunner<T>(
    work: (runner: QueryRunner, client: TolerantClient) => Promise<T>,
  ): Promise<T> {
    const runner = this.dataSource.createQueryRunner();
    const client = (await runner.connect().catch((error: unknown) => {
      throw new DatabaseOutage(errorText(error));
    })) as TolerantClient;
    try {
      return await work(runner, client);
    } catch (thrown) {
      const error = classified(thrown, client.connectionError);
      if (error instanceof DiskFull) this.wasDiskFull = true;
      if (error instanceof ReadOnly) client.session.isReadOnly = true;
      throw error;
    } finally {
      // If it stayed in the pool, it would refuse writes even after the database accepts them again.
      if (client.session.isReadOnly) void client.end();
      await runner.release();
    }
  }
}
