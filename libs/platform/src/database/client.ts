import type { Socket } from 'node:net';
import pg from 'pg';

const SILENCE_MS = 6000;
const ASK_WITHIN_MS = 2000;
// A backup or a restore waits on its file, for as long as a table takes.
const IS_COPY = `query LIKE 'COPY %'`;

/**
 * The limit on idle transactions misses a process that froze, or was cut off, in the middle of a
 * statement: the server waits for it forever, with its locks held. Only our own sessions are ended.
 */
export const END_STALLED_SESSIONS = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE datname = current_database() AND usename = current_user
    AND application_name LIKE 'ledgerhook%' AND state = 'active' AND NOT ${IS_COPY}
    AND wait_event IN ('ClientRead', 'ClientWrite') AND query_start < now() - interval '9 s'
    AND EXISTS (SELECT FROM pg_locks WHERE pg_locks.pid = pg_stat_activity.pid
      AND locktype IN ('advisory', 'transactionid') AND granted)`;

// Behind a pooler a connection has no process id of its own, so any long statement of ours counts.
const LONG_STATEMENTS = `SELECT FROM pg_stat_activity
  WHERE datname = current_database() AND application_name = current_setting('application_name')
    AND (state = 'disabled' OR state = 'active' AND (wait_event_type IS DISTINCT FROM 'Client' OR ${IS_COPY})
      AND query_start < now() - interval '${SILENCE_MS / 2} ms')`;

/** A connection that neither ends the process when it breaks, nor hangs when it falls silent. */
export class TolerantClient extends pg.Client {
  /** What broke the connection, once something has. */
  connectionError: unknown;
  /** What the server gave this session when it was opened. */
  session = { isReadOnly: false, isReadCommitted: true };
  private bytesAnswered = 0;

  constructor(private readonly config: pg.ClientConfig = {}) {
    super(config);
    // A break between two queries raises an event, which ends the process if nobody listens, as in
    // BullMQ's migrations. The next query fails all the same, and is reported then.
    this.on('error', (error) => (this.connectionError ??= error));
    this.once('connect', () => {
      // No option of the driver's tells silence from slow work (see `hangUpIfForgotten`), so we watch
      // the socket. This field is in its published types, and is the TLS socket where there is one.
      const socket = this.connection.stream as Socket;
      const noteAnswered = (): number => (this.bytesAnswered = socket.bytesWritten);
      noteAnswered();
      this.on('drain', noteAnswered);
      socket.setTimeout(SILENCE_MS).on('timeout', () => void this.hangUpIfForgotten(socket));
    });
  }

  /** The driver reads only ISO dates. A pooler keeps DateStyle for each client, so it is safe to set. */
  async prepareSession(): Promise<void> {
    const { rows } = await this.query<TolerantClient['session']>(
      `SELECT set_config('DateStyle', 'ISO', false),
         current_setting('transaction_read_only') = 'on' AS "isReadOnly",
         current_setting('default_transaction_isolation') = 'read committed' AS "isReadCommitted"`,
    );
    this.session = rows[0]!;
  }

  /**
   * After a failover no reset may come, and TCP takes a quarter of an hour to give up. The driver's
   * `query_timeout` would end long migrations and reports too, so we ask the server, over another
   * connection, whether it is still working.
   */
  private async hangUpIfForgotten(socket: Socket): Promise<void> {
    if (socket.bytesWritten === this.bytesAnswered) return;
    const { bytesRead } = socket;
    const isAtWork = await this.isServerAtWork();
    if (socket.bytesRead > bytesRead) return;
    if (isAtWork) socket.setTimeout(SILENCE_MS);
    else socket.destroy(new Error('The database has fallen silent'));
  }

  private async isServerAtWork(): Promise<boolean> {
    const other = new pg.Client({
      ...this.config,
      connectionTimeoutMillis: ASK_WITHIN_MS,
      query_timeout: ASK_WITHIN_MS,
    }).on('error', () => {});
    try {
      await other.connect();
      const { rows } = await other.query(LONG_STATEMENTS);
      if (rows.length > 0) await other.query(END_STALLED_SESSIONS);
      return rows.length > 0;
    } catch (error) {
      // A server that refuses us, for example for too many connections, is still running.
      return error instanceof pg.DatabaseError;
    } finally {
      void other.end();
    }
  }
}
