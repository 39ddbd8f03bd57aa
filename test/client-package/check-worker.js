// Runs the client in workerd, Cloudflare's runtime, which cancels a request's work when it ends.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'rolldown';
import { until } from '../support/standalone.js';

export const WORKERD = 'workerd@1.20261229.1';
const DISTANCE_MS = 40;

/** The service at a distance, so that a request of the worker can end before its check does. */
async function startDistantService(url) {
  const server = createServer((request, response) => {
    const { method, headers } = request;
    const forward = async () => {
      const body = method === 'GET' ? undefined : await buffer(request);
      await sleep(DISTANCE_MS);
      const reply = await fetch(url + request.url, { method, headers, body });
      response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
    };
    forward().catch(() => response.destroy());
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return server;
}

async function startWorker(cwd, address, apiKey) {
  await build({ cwd, input: 'worker.js', platform: 'browser', output: { file: 'bundled.js' } });
  writeFileSync(
    join(cwd, 'worker.capnp'),
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "worker")],
      services = [
        (name = "ledgerhook", external = (address = "${address}", http = ())),
        (name = "worker", worker = (
          modules = [(name = "worker", esModule = embed "bundled.js")],
          compatibilityDate = "2026-01-01",
          globalOutbound = "ledgerhook",
          bindings = [(name = "URL", text = "http://${address}"), (name = "API_KEY", text = "${apiKey}")],
        )),
      ],
    );`,
  );
  const program = createRequire(join(cwd, 'package.json'))('workerd').default;
  const child = spawn(program, ['serve', 'worker.capnp', '--control-fd=3'], {
    cwd,
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
  });
  let errors = '';
  child.stderr.on('data', (text) => (errors += text));
  for await (const line of createInterface(child.stdio[3]))
    return { child, url: `http://127.0.0.1:${JSON.parse(line).port}` };
  throw new Error(`workerd did not start. ${errors}`);
}

/** `cwd` has the client and workerd installed, and `acme` is subscribed in `billing`. */
export async function checkWorker(tally, cwd, billing) {
  const service = await startDistantService(billing.url);
  const address = `127.0.0.1:${service.address().port}`;
  const { child, url } = await startWorker(cwd, address, billing.apiKey);
  const ask = async (body) =>
    (await fetch(url, { method: 'POST', body: JSON.stringify(body) })).json();

  await tally.check('in workerd, the cache works again after its feed was canceled', async () => {
    const check = { cache: true, customer: 'leaver' };
    await billing.subscribe('leaver', 'pro');
    await until('an answer is cached', async () => (await ask(check)).hits > 0);
    await billing.cancel('leaver');
    const { reason, hits } = await ask(check);
    assert.equal(reason, 'canceled');
    const again = await until('the cache is used again', async () => {
      const reply = await ask(check);
      return reply.hits > hits && reply;
    });
    assert.equal(again.reason, 'canceled');
  });
  await tally.check('in workerd, a request that ends early fails no other’s check', async () => {
    const visit = async (_, visitor) => {
      const reasons = [];
      for (let round = 0; round < 20; round++) {
        const leaveAfterMs = visitor % 2 === 0 ? 1 + round : undefined;
        const { reason } = await ask({ cache: false, customer: 'acme', leaveAfterMs });
        if (!leaveAfterMs) reasons.push(reason);
      }
      return reasons;
    };
    const reasons = await Promise.all(Array.from({ length: 20 }, visit));
    assert.deepEqual(new Set(reasons.flat()), new Set(['subscribed']));
  });

  child.kill('SIGKILL');
  service.close().closeAllConnections();
}
