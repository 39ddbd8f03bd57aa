import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../../support/network.js';
import { newFolder } from '../../support/postgres.js';
import { until } from '../../support/wait.js';

/** The embedded PostgreSQL in a data folder that a scenario made, if it takes connections. */
export function postgresIn(dataDir: string) {
  try {
    const lines = readFileSync(join(dataDir, 'postgres/data/postmaster.pid'), 'utf8').split('\n');
    const password = readFileSync(join(dataDir, 'database-password'), 'utf8').trim();
    const url = `postgres://ledgerhook:${password}@127.0.0.1:${lines[3]}/postgres`;
    return lines[7]?.trim() === 'ready' ? { pid: Number(lines[0]), url } : null;
  } catch {
    return null;
  }
}

/** Kills the server and all its children, so that what was only in memory is gone. */
export function crashPostgres(pid: number) {
  process.kill(pid, 'SIGSTOP');
  const children = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/).map(Number))
    .filter(([, parent]) => parent === pid);
  for (const [child] of children) process.kill(child!, 'SIGKILL');
  process.kill(pid, 'SIGKILL');
}

/** In transaction mode, with fewer server connections than the service's pools hold. */
export async function startPgBouncer(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const port = await freePort();
  const file = join(newFolder(), 'pgbouncer.ini');
  writeFileSync(
    file,
    `[databases]
postgres = host=127.0.0.1 port=${url.port} user=${url.username} password=${url.password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 6
server_round_robin = 1
`,
  );
  const server = spawn('pgbouncer', process.getuid?.() === 0 ? ['-u', 'nobody', file] : [file], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  await once(server, 'spawn');
  const exited = once(server, 'exit');
  let log = '';
  server.stderr.on('data', (text) => (log += text));
  await until('PgBouncer is up', () => log.includes('process up'));
  url.port = String(port);
  return {
    url: url.href,
    log: () => log,
    async kill() {
      server.kill('SIGKILL');
      await exited;
    },
  };
}
