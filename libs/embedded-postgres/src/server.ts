import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { handOver, pathFromInside, serverAccount } from './accounts.js';
import { messageOf } from './errors.js';
import { appendToLog } from './log-file.js';
import { readPidFile } from './pid-file.js';
import { type PostgresInstallation, type Program, runProgram } from './program.js';
import { takeOver } from './take-over.js';

export const HOST = '127.0.0.1';

const PORT_ATTEMPTS_MAX = 5;
const READY_POLL_MS = 10;
const RESTART_DELAY_MS = { first: 100, max: 5000 };

const SETTINGS = {
  listen_addresses: HOST,
  unix_socket_directories: '',
  fsync: 'on',
  synchronous_commit: 'on',
  jit: 'off',
  max_connections: 100,
  shared_buffers: '128MB',
  max_wal_size: '1GB',
  // This level leaves out ERROR, whose text can quote a value. The client still gets the error.
  log_min_messages: 'log',
  log_min_error_statement: 'panic',
  log_error_verbosity: 'terse',
  log_checkpoints: 'off',
};

export interface Server {
  port: number;
  stop(): Promise<void>;
}

/** Starts PostgreSQL on a free port, and again on that port whenever it dies. */
export async function startServer(installation: PostgresInstallation): Promise<Server> {
  handOver(installation.layout.cluster, serverAccount());
  const { port, program } = await launchOnFreePort(installation);
  const stopping = new AbortController();
  const supervised = supervise(installation, port, program, stopping.signal);
  return {
    port,
    stop: () => {
      stopping.abort();
      return supervised;
    },
  };
}

async function supervise(
  installation: PostgresInstallation,
  port: number,
  first: Program,
  stopping: AbortSignal,
): Promise<void> {
  let program = first;
  let delayMs = RESTART_DELAY_MS.first;
  stopping.addEventListener('abort', () => program.interrupt());
  await program.exited;
  while (!stopping.aborted) {
    try {
      await delay(delayMs, undefined, { signal: stopping });
      program = await launch(installation, port, stopping);
      if (stopping.aborted) program.interrupt();
      await untilReady(installation, program);
      delayMs = RESTART_DELAY_MS.first;
      await program.exited;
    } catch (error) {
      if (!stopping.aborted) appendToLog(installation.layout.log, `${messageOf(error)}\n`);
      delayMs = Math.min(delayMs * 2, RESTART_DELAY_MS.max);
    }
  }
}

async function launchOnFreePort(
  installation: PostgresInstallation,
): Promise<{ port: number; program: Program }> {
  for (let attempt = 1; ; attempt++) {
    const port = await freePort();
    const program = await launch(installation, port);
    try {
      await untilReady(installation, program);
      return { port, program };
    } catch (error) {
      // Another process can take the port between our look and PostgreSQL's bind.
      if (attempt === PORT_ATTEMPTS_MAX || !messageOf(error).includes('could not bind'))
        throw error;
    }
  }
}

async function launch(
  installation: PostgresInstallation,
  port: number,
  stopping?: AbortSignal,
): Promise<Program> {
  const { layout } = installation;
  const settings = Object.entries({
    cluster_name: layout.id,
    port,
    ...SETTINGS,
    ...installation.settings,
  });
  return runProgram(installation, 'postgres', {
    args: [
      '-D',
      pathFromInside(layout.cluster),
      ...settings.flatMap(([name, value]) => ['-c', `${name}=${value}`]),
    ],
    folder: layout.cluster,
    account: serverAccount(),
    serverLock: await takeOver(layout, stopping),
  });
}

// There is no deadline: recovery after a crash takes as long as the write-ahead log is.
async function untilReady({ layout }: PostgresInstallation, program: Program): Promise<void> {
  while (program.isRunning()) {
    if (readPidFile(layout.pidFile)?.ready) return;
    await delay(READY_POLL_MS);
  }
  throw new Error(
    'The embedded PostgreSQL did not start. Fix the cause below, or set DATABASE_URL.\n' +
      ((await program.failure) ?? 'It was told to shut down.'),
  );
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, HOST);
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}
