import { spawn } from 'node:child_process';
import { request, type IncomingMessage } from 'node:http';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { SandboxAddress } from './controls.js';

// No timer and no `fetch` is used here, since a test may have replaced both.

export interface SandboxProcess {
  address: SandboxAddress;
  readonly isStopped: boolean;
  /** A body makes it a POST. A refusal is thrown, with the sandbox's own words. */
  call<Reply>(path: string, body?: object): Promise<Reply>;
  stop(): Promise<void>;
}

function commandPath(): string {
  const load = createRequire(import.meta.url);
  const manifest = load.resolve('ledgerhook/package.json');
  return join(
    dirname(manifest),
    (load(manifest) as { bin: { ledgerhook: string } }).bin.ledgerhook,
  );
}

async function call<Reply>(
  { url, adminKey }: SandboxAddress,
  path: string,
  body?: object,
): Promise<Reply> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const headers = { authorization: `Bearer ${adminKey}` };
    request(`${url}/v1/sandbox${path}`, { method: body ? 'POST' : 'GET', headers, agent: false })
      .on('response', resolve)
      .on('error', ({ message }) => reject(new Error(`Ledgerhook's process is gone: ${message}.`)))
      .end(body && JSON.stringify(body));
  });
  const reply: unknown = JSON.parse(await text(response));
  if (response.statusCode !== 200) throw new Error((reply as { detail: string }).detail);
  return reply as Reply;
}

/** The service runs in a process of its own, so it meets neither the test runner's loader nor its mocks. */
export async function startSandboxProcess(flags: string[]): Promise<SandboxProcess> {
  const { PATH, TMPDIR, POSTGRES_BIN } = process.env;
  const child = spawn(
    process.execPath,
    [commandPath(), 'sandbox', '--port=0', '--json', '--until-stdin-closes', ...flags],
    // In a group of its own, it outlives a kill of the runner's group for long enough to clean up.
    { env: { PATH, TMPDIR, POSTGRES_BIN }, detached: true },
  );
  const ended = new Promise((resolve) => child.on('close', resolve).on('error', resolve));
  child.stdin.on('error', () => {});

  let output = '';
  let report = (line: string): unknown => (output += `${line}\n`);
  createInterface(child.stderr).on('line', (line) => report(line));
  const address = await new Promise<SandboxAddress | null>((resolve) => {
    createInterface(child.stdout).on('line', (line) =>
      line.startsWith('{"url":') ? resolve(JSON.parse(line) as SandboxAddress) : report(line),
    );
    void ended.then(() => resolve(null));
  });
  if (!address) throw new Error(`Ledgerhook did not start. ${output.trim()}`);
  report = (line): unknown => process.stderr.write(`Ledgerhook: ${line}\n`);

  // A test file that forgets `stop` still ends, and the sandbox with it.
  const handles = [child, child.stdin as Socket, child.stdout as Socket, child.stderr as Socket];
  for (const handle of handles) handle.unref();
  return {
    address,
    get isStopped(): boolean {
      return child.stdin.writableEnded;
    },
    async call<Reply>(path: string, body?: object): Promise<Reply> {
      if (child.stdin.writableEnded) throw new Error('This Ledgerhook has been stopped.');
      return call(address, path, body);
    },
    async stop(): Promise<void> {
      for (const handle of handles) handle.ref();
      child.stdin.end();
      await ended;
    },
  };
}
