import pg from 'pg';
import { startEmbeddedPostgres } from '../../dist/libs/embedded-postgres/src/embedded-postgres.js';
import { serverCpuMs } from './cpu.js';

async function connect(connectionString) {
  const client = new pg.Client({ connectionString });
  await client.connect();
  return client;
}

async function query(connectionString, sql, values) {
  const client = await connect(connectionString);
  try {
    return (await client.query(sql, values)).rows;
  } finally {
    await client.end();
  }
}

function databaseAt(url, cpuMs) {
  return {
    url,
    /** Of the whole server. */
    cpuMs,
    connect: () => connect(url),
    query: (sql, values) => query(url, sql, values),
    async bytes() {
      const [{ bytes }] = await query(url, 'SELECT pg_database_size(current_database()) AS bytes');
      return Number(bytes);
    },
  };
}

export async function startPostgres(folder) {
  // The driver reads PG* by itself, whatever the URL says.
  for (const name of Object.keys(process.env)) if (name.startsWith('PG')) delete process.env[name];
  const server = await startEmbeddedPostgres(folder);
  const [{ pid }] = await query(
    server.url,
    `SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'`,
  );
  const named = (name) =>
    databaseAt(Object.assign(new URL(server.url), { pathname: `/${name}` }).href, () =>
      serverCpuMs(pid),
    );
  const drop = (name) => query(server.url, `DROP DATABASE IF EXISTS ${name} WITH (FORCE)`);
  const create = async (name) => {
    await drop(name);
    await query(server.url, `CREATE DATABASE ${name}`);
    return named(name);
  };
  return {
    named,
    create,
    stop: () => server.stop(),
    async describe() {
      const [{ version, fsync, commit }] = await query(
        server.url,
        `SELECT current_setting('server_version') AS version, current_setting('fsync') AS fsync,
           current_setting('synchronous_commit') AS commit`,
      );
      return `PostgreSQL ${version} (fsync ${fsync}, synchronous_commit ${commit})`;
    },
    /** Dropped afterwards, so that its vacuuming costs the next turn nothing. */
    async withNewDatabase(work) {
      const database = await create('bench');
      try {
        return await work(database);
      } finally {
        await drop('bench');
      }
    },
  };
}
