import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Agent, createServer, request } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import pg from 'pg';
import { signatureHeader } from '../../dist/libs/sandbox/src/index.js';
import { POLICY } from './shop.js';

const SECRET = 'whsec_for_the_simulation';
const KEY = 'administrator-key-of-the-simulation';
const CONNECTIONS = 64;
const LONG_WAIT_SECONDS = 30;
const LONG_WAITS_MAX = 60;

async function bodyOf(stream) {
  const chunks = [];
  stream.on('data', (chunk) => chunks.push(chunk));
  await once(stream, 'end');
  return JSON.parse(Buffer.concat(chunks).toString());
}

/** The service of `build`, through its production start-up, on Stripe's clock. */
export async function startLedgerhook({
  build,
  folder,
  databaseUrl,
  stripe,
  stripeUrl,
  onMessage,
  passTime,
}) {
  const load = (path) => import(pathToFileURL(join(build, path)).href);
  const { startService } = await load('apps/ledgerhook/src/service.js');
  const { BackgroundWork, Clock, Settings } = await load('libs/platform/src/index.js');

  // The service looks for due work once a second. With days passing in less, it is told to look.
  const tasks = [];
  const register = Reflect.get(BackgroundWork.prototype, 'register');
  BackgroundWork.prototype.register = function (name, step) {
    tasks.push({ name, run: () => this.run(name) });
    register.call(this, name, step);
  };

  const destination = createServer((call, reply) => {
    void bodyOf(call).then((message) => {
      onMessage({ ...message, id: call.headers['webhook-id'] });
      reply.writeHead(204).end();
    });
  }).listen(0, '127.0.0.1');
  destination.keepAliveTimeout = 0;
  await once(destination, 'listening');
  const url = `http://127.0.0.1:${destination.address().port}/`;
  const policyFile = join(folder, `policy-${process.pid}.yaml`);
  writeFileSync(
    policyFile,
    JSON.stringify({ ...POLICY, destinations: [{ url, secretEnv: 'APP_SECRET' }] }),
  );

  const settings = new Settings({
    PORT: '0',
    LOG_LEVEL: 'error',
    DATABASE_URL: databaseUrl,
    POLICY_FILE: policyFile,
    RECONCILE_CRON: 'off',
    STRIPE_WEBHOOK_SECRET: SECRET,
    STRIPE_SECRET_KEY: 'rk_test_sandbox',
    STRIPE_API_BASE: stripeUrl,
    STRIPE_CALLS_PER_SECOND: '1000',
    APP_API_KEY: `application-${KEY}`,
    ADMIN_API_KEY: KEY,
    APP_SECRET: `whsec_${randomBytes(32).toString('base64')}`,
  });
  const clock = Object.assign(new Clock(), { nowMs: () => stripe.now * 1000 });
  const service = await startService(settings, clock);
  const database = new pg.Client(databaseUrl);
  await database.connect();

  const agent = new Agent({
    keepAlive: true,
    maxSockets: CONNECTIONS,
    scheduling: 'fifo',
    // With one, the agent heeds the server's keep-alive time and never reuses a closing socket.
    timeout: 600_000,
  });
  const { hostname, port } = new URL(service.url);
  async function call(path, body, headers = { authorization: `Bearer ${KEY}` }) {
    if (body) headers['content-type'] = 'application/json';
    for (let attempt = 1; ; attempt++) {
      const method = body ? 'POST' : 'GET';
      const [reply] = await once(
        request({ agent, hostname, port, path, method, headers }).end(body),
        'response',
      );
      const answer = await bodyOf(reply);
      if (reply.statusCode < 300) return answer;
      // A starved machine earns a 503, after which Stripe and an application both try again.
      if (reply.statusCode !== 503 || attempt === 20)
        throw new Error(`${path} answered ${reply.statusCode}: ${JSON.stringify(answer)}`);
      await sleep(250);
    }
  }

  const sql = async (text, values) => (await database.query(text, values)).rows;
  const now = () => new Date(stripe.now * 1000);
  async function workUntil(whatIsLeft) {
    let [passedAt, waits] = [performance.now(), 0];
    for (let pauseMs = 2; ; pauseMs = Math.min(50, pauseMs * 2)) {
      await Promise.all(tasks.map(({ run }) => run()));
      const left = await whatIsLeft();
      if (!left) return;
      // On a starved machine a transaction times out, and its lease must then be able to run out.
      if (performance.now() - passedAt > LONG_WAIT_SECONDS * 1000) {
        if (++waits === LONG_WAITS_MAX) throw new Error(`Gave up on ${JSON.stringify(left)}`);
        passTime(LONG_WAIT_SECONDS);
        passedAt = performance.now();
      }
      await sleep(pauseMs);
    }
  }

  return {
    call,
    sql,
    deliver: (json) =>
      call('/webhooks/stripe', json, {
        'stripe-signature': signatureHeader(json, SECRET, stripe.now),
      }),
    applyInbox: () => tasks.find(({ name }) => name === 'inbox').run(),
    async reconcile(scope) {
      const { id } = await call('/v1/admin/reconciliations', JSON.stringify({ scope }));
      let run;
      await workUntil(async () => {
        run = await call(`/v1/admin/reconciliations/${id}`);
        return run.state === 'running' && run;
      });
      if (run.state !== 'completed') throw new Error(`A run ended so: ${JSON.stringify(run)}`);
      return run;
    },
    settle: () =>
      workUntil(async () => {
        const [due] = await sql(
          `SELECT to_json(e) AS due FROM ledgerhook.event_states e WHERE state = 'pending'
           UNION ALL SELECT to_json(r) FROM ledgerhook.stripe_reads r WHERE due_at <= $1 OR postponements > 0
           UNION ALL SELECT to_json(a) FROM ledgerhook.customer_access a WHERE next_change_at <= $2
           UNION ALL SELECT to_json(d) FROM ledgerhook.deliveries d WHERE state = 'pending'
           LIMIT 1`,
          [now(), stripe.now],
        );
        return due;
      }),
    async stop() {
      agent.destroy();
      await database.end();
      await service.stop();
      destination.close().closeAllConnections();
    },
  };
}

/** At most as many at once as there are connections. */
export async function inParallel(list, work) {
  const waiting = list.values();
  await Promise.all(
    Array.from({ length: CONNECTIONS }, async () => {
      for (const one of waiting) await work(one);
    }),
  );
}
