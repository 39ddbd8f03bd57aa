import { spawn, type ChildProcess } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Role } from '@ledgerhook/settings';
import { Api, KEYS } from './api.js';
import { migratedDatabase } from './migrated-database.js';
import { newDatabase, newFolder } from './postgres.js';
import { until } from './wait.js';

const MAIN = fileURLToPath(new URL('../../dist/bundle/main.js', import.meta.url));

export interface ProcessOptions {
  /** All that the process gets, besides PATH and PORT=0. Undefined takes a variable away. */
  env?: Record<string, string | undefined>;
  /** A new, empty folder by default. */
  cwd?: string;
  /** The script of another build, such as an earlier release. */
  main?: string;
}

const running = new Set<Command>();

/** The built `ledgerhook` command, as a process of its own. */
export class Command {
  stdout = '';
  stderr = '';
  readonly cwd: string;
  /** The exit code, or the signal that ended it. */
  readonly ended: Promise<number | string>;
  private readonly child: ChildProcess;

  constructor(args: string[], { env, cwd = newFolder(), main = MAIN }: ProcessOptions = {}) {
    this.cwd = cwd;
    this.child = spawn(process.execPath, [main, ...args], {
      cwd,
      env: { PATH: process.env.PATH, PORT: '0', ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.child.stdout!.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.child.stderr!.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    running.add(this);
    this.ended = new Promise((resolve) =>
      this.child.on('close', (code, signal) => {
        running.delete(this);
        resolve(code ?? signal!);
      }),
    );
  }

  get output() {
    return this.stdout + this.stderr;
  }

  /** Waits until `serve` listens. */
  url(timeoutMs?: number) {
    const listening = () => {
      const url = /is listening on (\S+),/.exec(this.stdout)?.[1];
      if (!url && !running.has(this)) throw new Error(`The service did not start:\n${this.output}`);
      return url;
    };
    return until('the service listens', listening, timeoutMs);
  }

  get pid() {
    return this.child.pid!;
  }

  signal(signal: NodeJS.Signals) {
    this.child.kill(signal);
  }

  stop(signal: NodeJS.Signals = 'SIGTERM') {
    this.signal(signal);
    return this.ended;
  }
}

/** Runs a command to its end. A service that starts instead is stopped, so that no test hangs. */
export async function run(args: string[], options?: ProcessOptions) {
  const command = new Command(args, options);
  void command.url().then(
    () => command.stop(),
    () => {},
  );
  const code = await command.ended;
  return { code, stdout: command.stdout, stderr: command.stderr, output: command.output };
}

export async function serve({ role, ...options }: ProcessOptions & { role?: Role } = {}) {
  const command = new Command(role ? ['serve', '--role', role] : ['serve'], options);
  return Object.assign(command, { api: new Api(await command.url()) });
}

/** The settings of a service on an empty database of the run's PostgreSQL. */
export async function onNewDatabase() {
  return { ...KEYS, STRIPE_MODE: 'test', DATABASE_URL: await newDatabase() };
}

/** The same where the tables exist already, which makes the start quicker. */
export async function onMigratedDatabase() {
  return { ...KEYS, STRIPE_MODE: 'test', DATABASE_URL: await migratedDatabase() };
}

/** For `afterEach` or `afterAll`. */
export async function stopProcesses() {
  await Promise.all([...running].map((command) => command.stop()));
}
