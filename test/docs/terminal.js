import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { until } from '../support/standalone.js';

const COMMAND_MS_MAX = 900_000;
// The ports that pages may name: Ledgerhook's and an application's.
const PORT = /(?<=(?:127\.0\.0\.1|localhost):|listen\(|PORT=|port[ =])(3000|4000)\b/g;

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return String(port);
}

/** A reader's terminal: the folder, variables and functions carry over from one block to the next. */
export class Terminal {
  #running = new Set();

  static async open(folder, variables) {
    const ports = { 3000: await freePort(), 4000: await freePort() };
    return new Terminal(folder, variables, ports);
  }

  constructor(folder, variables, ports) {
    this.folder = folder;
    this.ports = ports;
    this.stateFile = `${folder}.state`;
    this.env = { ...variables, PORT: ports[3000] };
  }

  withFreePorts(text) {
    return text.replace(PORT, (port) => this.ports[port]);
  }

  write(name, text) {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${this.withFreePorts(text)}\n`);
  }

  start(script) {
    const child = spawn('bash', ['-aeo', 'pipefail', '-c', this.withFreePorts(script)], {
      cwd: this.folder,
      env: this.env,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: COMMAND_MS_MAX,
    });
    const command = { pid: child.pid, output: '', ended: once(child, 'close') };
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8');
      stream.on('data', (text) => (command.output += stripVTControlCharacters(text)));
    }
    this.#running.add(command);
    child.on('close', (status, signal) => {
      command.status = status ?? signal;
      this.#running.delete(command);
    });
    return command;
  }

  async run(script) {
    const save = `for name in $(compgen -A function); do export -f "$name"; done
      node -p 'JSON.stringify([process.cwd(), process.env])' >'${this.stateFile}'`;
    const command = this.start(`${script}\n${save}`);
    await command.ended;
    if (command.status === 0) {
      [this.folder, this.env] = JSON.parse(readFileSync(this.stateFile, 'utf8'));
    }
    return command;
  }

  /** Presses Ctrl-C in whatever still runs. */
  async interrupt() {
    for (const { pid } of this.#running) process.kill(-pid, 'SIGINT');
    await until('the commands of the page have stopped', () => this.#running.size === 0);
  }
}
