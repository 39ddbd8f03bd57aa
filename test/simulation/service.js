import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Agent, createServer, request } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import pg from 'pg';
import { signatureHeader } from '../../dist/libs/sandbox/src/index.js';
import { POLICY } from './histories/shop.js';

const SECRET = 'whsec_for_the_simulation';
const KEY = 'administrator-key-of-the-simulation';
const CONNECTIONS = 64;

/** Longer than the 30 s for which the service waits for an event before it fetches the object. */
export const FETCH_DELAY_SECONDS = 40;

export const importFrom = (build, path) => import(pathToFileURL(join(build, path)).href);

/** Runs `work` for each entry, as many at once as there are connections. */
export async function inParallel(list, work) {
  const waiting = list.values();
  await Promise.all(
    Array.from({ length: CONNECTIONS }, async () => {
      for (const one of waiting) await work(one);
    }),
  );
}

export async function query(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/** Receives the service's messages, as an application would. */
async function startDestination(messages) {
  const server = createServer((call, reply) => {
    void json(call).then((message) => {
      messages.push({ ...message, id: call.headers['webhook-id'] });
      reply.writeHead(204).end();
    });
  }).listen(0, '127.0.0.1');
  server.keepAliveTimeout = 0;
  await once(server, 'listening');
  return server;
}

function clientOf(url) {
  // With a timeout, the agent heeds the server's keep-alive time and never reuses a closing socket.
  const agent = new Agent({
    keepAlive: true,
    maxSockets: CONNECTIONS,
    scheduling: 'fifo',
    timeout: 600_000,
  });

  /** Gives the status and the body. */
  async function send(method, path, body, headers = { authorization: `Bearer ${KEY}` }) {
    if (body) headers['content-type'] = 'application/json';
    const text = typeof body === 'object' ? JSON.stringify(body) : body;
    for (let attempt = 1; ; attempt++) {
      const [reply] = await once(
        request(url + path, { agent, method, headers }).end(text),
        'response',
      );
      const answer = await json(reply).catch(() => null);
      // An overloaded machine earns a 503, after which Stripe and an application both try again.
      if (reply.statusCode !== 503 || attempt === 20) return { status: reply.statusCode, answer };
      await sleep(250);
    }
  }

  async function call(method, path, ...rest) {
    const { status, answer } = await send(method, path, ...rest);
    if (status >= 300) throw new Error(`${path} answered ${status}: ${JSON.stringify(answer)}`);
    return answer;
  }
  return { send, call, close: () => agent.destroy() };
}

/** Starts the service of `build` as production does, on a new database and on the clock `now`. */
export async function startLedgerhook({
  build,
  postgresUrl,
  stripeUrl,
  now,
  sendsMessages = false,
}) {
  const { startService } = await importFrom(build, 'apps/ledgerhook/src/service.js');
  const { Clock } = await importFrom(build, 'libs/platform/src/index.js');
  const { Settings } = await importFrom(build, 'libs/settings/src/index.js');

  const name = `simulation_${randomBytes(6).toString('hex')}`;
  await query(postgresUrl, `CREATE DATABASE ${name} TEMPLATE template0`);
  const databaseUrl = Object.assign(new URL(postgresUrl), { pathname: name }).href;
  const messages = [];
  const destination = await startDestination(messages);
  const destinations = [
    { url: `http://127.0.0.1:${destination.address().port}/`, secretEnv: 'APP_SECRET' },
  ];
  // A worker runs in a temporary folder.
  writeFileSync(
    `${name}.yaml`,
    JSON.stringify({ ...POLICY, ...(sendsMessages && { destinations }) }),
  );

  const settings = new Settings({
    PORT: '0',
    LOG_LEVEL: 'error',
    DATABASE_URL: databaseUrl,
    POLICY_FILE: `${name}.yaml`,
    RECONCILE_CRON: 'off',
    STRIPE_WEBHOOK_SECRET: SECRET,
    STRIPE_SECRET_KEY: 'rk_test_sandbox',
    STRIPE_API_BASE: stripeUrl,
    STRIPE_CALLS_PER_SECOND: '1000',
    APP_API_KEY: `application-${KEY}`,
    ADMIN_API_KEY: KEY,
    APP_SECRET: `whsec_${randomBytes(32).toString('base64')}`,
  });
  const service = await startService(
    settings,
    Object.assign(new Clock(), { nowMs: () => now() * 1000 }),
  );
  const { send, call, close } = clientOf(service.url);

  return {
    jobs: service.jobs,
    databaseUrl,
    messages,
    send,
    call,
    get: (path) => call('GET', path),
    deliver: (body) =>
      call('POST', '/webhooks/stripe', body, {
        'stripe-signature': signatureHeader(body, SECRET, now()),
      }),
    /** `waitUntil` takes a function that says whether the run has ended. */
    async reconcile(scope, waitUntil) {
      let run = await call('POST', '/v1/admin/reconciliations', { scope });
      await waitUntil(async () => {
        run = await call('GET', `/v1/admin/reconciliations/${run.id}`);
        return run.state !== 'running';
      });
      if (run.state !== 'completed')
        throw new Error(`A reconciliation failed: ${JSON.stringify(run)}`);
      return run;
    },
    async stop() {
      close();
      await service.stop();
      destination.close().closeAllConnections();
      await query(postgresUrl, `DROP DATABASE ${name} WITH (FORCE)`);
    },
  };
}
