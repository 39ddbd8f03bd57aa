import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { withServer } from './child.js';

/** Undefined where there is no redis-server on PATH. */
export const REDIS_VERSION = /v=(\S+)/.exec(spawnSync('redis-server', ['--version']).stdout)?.[1];

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

export async function withRedis(cwd, work) {
  const port = String(await freePort());
  return withServer(
    ['redis-server', '--port', port, '--bind', '127.0.0.1', '--save', ''],
    { cwd, ready: /Ready to accept connections/ },
    ({ cpuMs }) => work({ url: `redis://127.0.0.1:${port}`, cpuMs }),
  );
}
