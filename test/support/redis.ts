import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { freePort } from './network.js';
import { newFolder } from './postgres.js';
import { until } from './wait.js';

export const hasRedis = spawnSync('redis-server', ['--version']).status === 0;

/** A Redis of this test's own, which keeps nothing on disk. */
export async function startRedis(port?: number) {
  port ??= await freePort();
  const options = [
    '--port',
    String(port),
    '--bind',
    '127.0.0.1',
    '--save',
    '',
    '--dir',
    newFolder(),
  ];
  const server = spawn('redis-server', options, { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(server, 'exit');
  let output = '';
  server.stdout.on('data', (text) => (output += text));
  await until('Redis is ready', () => output.includes('Ready to accept connections'));
  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    signal: (signal: NodeJS.Signals) => server.kill(signal),
    async kill() {
      server.kill('SIGKILL');
      await exited;
    },
  };
}
