import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Role } from '@ledgerhook/settings';
import { Api } from '../../support/api.js';
import { newFolder } from '../../support/postgres.js';
import { Command } from '../../support/process.js';
import { until } from '../../support/wait.js';

const TRIPWIRE = new URL('tripwire.js', import.meta.url).href;
// The tripwire patches pg and BullMQ, which it cannot reach inside the bundle.
const UNBUNDLED = fileURLToPath(
  new URL('../../../dist/apps/ledgerhook/src/main.js', import.meta.url),
);

export interface Orders {
  /** A moment that tripwire.js knows. */
  at?: string;
  poison?: string;
  clockOffsetMs?: number;
}

/** One process of the service, over all its lives. */
export class Member {
  readonly api = new Api('');
  readonly cwd = newFolder();
  command!: Command;
  isRunning = false;
  private readonly ordersFile = join(this.cwd, 'orders.json');
  private serial = 0;
  private looksFrom = 0;

  constructor(
    readonly name: string,
    readonly role: Role,
    readonly env: Record<string, string | undefined>,
  ) {
    writeFileSync(this.ordersFile, '{}');
  }

  async start() {
    const env = {
      ...this.env,
      NODE_OPTIONS: `--import=${TRIPWIRE}`,
      TRIPWIRE_FILE: this.ordersFile,
    };
    this.command = new Command(['serve', '--role', this.role], {
      env,
      cwd: this.cwd,
      main: UNBUNDLED,
    });
    this.isRunning = true;
    this.looksFrom = 0;
    void this.command.ended.then(() => (this.isRunning = false));
    this.api.url = await this.command.url(120_000);
  }

  /** Whether it has asked the database for due events, and got an answer, since `forgetLooks`. */
  get hasLooked() {
    return this.command.stdout.includes('TRIPWIRE looked', this.looksFrom);
  }

  forgetLooks() {
    this.looksFrom = this.command.stdout.length;
  }

  async order(orders: Orders) {
    const serial = ++this.serial;
    writeFileSync(this.ordersFile, JSON.stringify({ ...orders, serial }));
    if (!this.isRunning) return;
    const { command } = this;
    command.signal('SIGUSR2');
    await until(
      `${this.name} has its orders`,
      () => !this.isRunning || command.stdout.includes(`TRIPWIRE read ${serial}\n`),
    );
  }

  /** Waits until the process has killed or frozen itself at this moment. Its next life is spared. */
  async tripAt(at: string) {
    const { command } = this;
    const from = command.stdout.length;
    await this.order({ at });
    await until(`${this.name} trips ${at}`, () => command.stdout.includes(`tripped ${at}`, from));
    writeFileSync(this.ordersFile, '{}');
  }

  async end(signal: NodeJS.Signals) {
    const ended = this.command.stop(signal);
    // A frozen process takes only SIGKILL.
    this.command.signal('SIGCONT');
    return ended;
  }
}
