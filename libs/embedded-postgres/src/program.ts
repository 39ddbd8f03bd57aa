import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import type { SystemUser } from './accounts.js';
import type { DataLayout } from './layout.js';
import { appendToLog } from './log-file.js';
import type { Watchdog } from './watchdog.js';

const TAIL_CHARS_MAX = 2000;

export interface PostgresInstallation {
  layout: DataLayout;
  /** The folder of `postgres` and `initdb`. */
  bin: string;
  /** Our copy of the npm package, where that is what runs. It is removed at the end. */
  copy?: string;
  watchdog: Watchdog;
  /** Settings of the server that take the place of ours. */
  settings?: Record<string, string | number>;
}

export interface Program {
  /** Settles when the process itself ends. Its children may live on. */
  exited: Promise<void>;
  /** Settles when all output is read, with undefined for success, else the last of that output. */
  failure: Promise<string | undefined>;
  isRunning(): boolean;
  interrupt(): void;
}

/** Runs one of PostgreSQL's programs, and leaves the server lock with it. */
export function runProgram(
  { layout, bin, watchdog }: PostgresInstallation,
  name: 'initdb' | 'postgres',
  options: { args: string[]; folder: string; account: SystemUser | undefined; serverLock: number },
): Program {
  const folder = openSync(options.folder, 'r');
  let child;
  try {
    child = spawn(join(bin, name), options.args, {
      ...options.account,
      cwd: '/',
      // Nothing is inherited, so PG* and locale variables have no effect.
      env: { LC_ALL: 'C', TZ: 'UTC' },
      // In a session of its own, Ctrl-C in the terminal does not reach it.
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe', options.serverLock, folder],
    });
  } finally {
    closeSync(options.serverLock);
    closeSync(folder);
  }
  watchdog.watch(child.pid);

  let tail = '';
  const record = (text: string): void => {
    tail = (tail + text).slice(-TAIL_CHARS_MAX);
    appendToLog(layout.log, text);
  };
  child.stderr?.setEncoding('utf8').on('data', record);
  child.on('error', (error) => record(`${error.message} (is ${bin} mounted noexec?)\n`));

  return {
    exited: new Promise((resolve) => {
      child.on('error', () => resolve());
      child.on('exit', () => {
        watchdog.watch(undefined);
        resolve();
      });
    }),
    failure: new Promise((resolve) => {
      child.on('close', (code, signal) => {
        resolve(code === 0 ? undefined : tail.trim() || `${name} ended with ${signal ?? code}`);
      });
    }),
    isRunning: () => child.exitCode === null && child.signalCode === null,
    interrupt: () => void child.kill('SIGINT'),
  };
}
