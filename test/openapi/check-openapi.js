// Generates a client from the running service's OpenAPI document, type checks program.ts against
// it, and runs that. Every reply and message is compared with the document, and so is the traffic
// that `npm test` kept in TRAFFIC_FILE, if that is set.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { createClient } from '@hey-api/openapi-ts';
import { Validator } from '@seriousme/openapi-schema-validator';
import { SandboxAccount } from '../../dist/libs/sandbox/src/index.js';
import { Tally, until, withService } from '../support/standalone.js';
import { conformanceTo } from './conformance.js';

const DAY = 86_400;
const tally = new Tally();
const folder = mkdtempSync(join(tmpdir(), 'ledgerhook-openapi-'));
// Under root, PostgreSQL runs as another user.
chmodSync(folder, 0o755);

const messages = [];
const destination = createServer((request, response) => {
  void json(request).then((body) => {
    messages.push({ headers: request.headers, body });
    response.end();
  });
}).listen(0, '127.0.0.1');
await once(destination, 'listening');

writeFileSync(
  join(folder, 'ledgerhook.yaml'),
  `customerKey: tenant
plans:
  pro:
    stripe: [price_pro]
    trial: 14d
    features: { seats: { perUnit: 1 } }
    credits: { ai: 100 }
balances:
  ai: { lowAt: 10 }
destinations:
  - { url: 'http://127.0.0.1:${destination.address().port}', secretEnv: MESSAGE_SECRET }
`,
);

/** Two days of an account, in which each kind of message about Stripe has a cause. */
function story() {
  const account = new SandboxAccount({ startsAt: Math.floor(Date.now() / 1000) - 2 * DAY });
  account.createPrice({ id: 'price_pro', amount: 3000 });
  const items = [{ price: 'price_pro', quantity: 3 }];
  const customer = account.createCustomer({ metadata: { tenant: 'acme' } });
  const { checkout } = account.checkout({ customer, items });
  account.refund(account.checkout({ items }).charge);
  account.dispute(account.checkout({ items }).charge);
  account.checkout({ items: [{ price: account.createPrice({ amount: 100 }) }] });
  account.createSubscription({ items, trialDays: 4 });
  const declined = account.createCustomer();
  account.setPaymentOutcome(declined, 'declines');
  account.createSubscription({ customer: declined, items });
  account.payout();
  account.advance(2 * DAY);
  return { checkout, events: account.takeEvents() };
}

async function compiledProgram(document) {
  await createClient({
    input: structuredClone(document),
    output: { path: join(folder, 'generated'), module: { extension: '.js' } },
    logs: { level: 'silent', file: false },
  });
  cpSync('test/openapi/program.ts', join(folder, 'program.ts'));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  const options = '--strict --skipLibCheck --module nodenext --target es2023 --types node';
  const tsc = [resolve('node_modules/typescript/bin/tsc'), ...options.split(' ')];
  const typeRoots = ['--typeRoots', resolve('node_modules/@types')];
  execFileSync(process.execPath, [...tsc, ...typeRoots, 'program.ts'], {
    cwd: folder,
    stdio: 'inherit',
  });
  return import(join(folder, 'program.js'));
}

async function checkTraffic(file, conformance) {
  const succeeded = new Set();
  const faults = new Set();
  let count = 0;
  for await (const line of (await open(file)).readLines()) {
    const reply = JSON.parse(line);
    // A worker answers 404 to every route of the API.
    if (reply.text.includes('This process is a worker')) continue;
    // Node refuses oversized headers before it knows the route.
    if (reply.status === 431) continue;
    try {
      const id = conformance.reply(reply);
      if (id) count++;
      if (id && reply.status < 300) succeeded.add(id);
    } catch (error) {
      faults.add(error.message);
    }
  }
  const { length } = conformance.operations;
  console.log(`${count} replies conform, with a success of ${succeeded.size} of ${length} routes.`);
  assert.ok(faults.size === 0 && count > 0, [...faults].join('\n'));
}

const env = {
  APP_API_KEY: randomBytes(16).toString('hex'),
  MESSAGE_SECRET: `whsec_${randomBytes(32).toString('base64')}`,
  LOG_LEVEL: 'error',
};

async function check(service) {
  const document = await (await fetch(`${service.url}/docs-json`)).json();
  const conformance = conformanceTo(document);

  await tally.check('the document is valid OpenAPI 3.1', async () => {
    const validator = new Validator();
    assert.deepEqual(await validator.validate(structuredClone(document)), { valid: true });
    assert.equal(validator.version, '3.1');
  });
  await tally.check('each route has a readable id, a summary, a known tag and a success', () => {
    for (const { operationId, summary, tags, responses } of conformance.operations) {
      assert.match(operationId, /^[a-z][A-Za-z]+$/, `${operationId} needs @Operation.`);
      assert.ok(summary && document.tags.some(({ name }) => name === tags[0]), operationId);
      assert.match(Object.keys(responses)[0], /^2/, operationId);
    }
  });
  await tally.check('each parameter in a path is described, in the order of the path', () => {
    for (const [path, methods] of Object.entries(document.paths)) {
      for (const { parameters } of Object.values(methods)) {
        const names = parameters.filter((one) => one.in === 'path').map(({ name }) => `{${name}}`);
        assert.deepEqual(names, path.match(/{\w+}/g) ?? [], path);
      }
    }
  });

  const { checkout, events } = story();
  for (const event of events) await service.deliver(event);
  const program = await compiledProgram(document);
  const replies = [];
  const recording = async (request) => {
    const response = await fetch(request);
    const { status, headers } = response;
    const path = request.url.slice(service.url.length);
    const text = await response.clone().text();
    replies.push({ method: request.method, path, status, type: headers.get('content-type'), text });
    return response;
  };
  const as = (auth) => ({ baseUrl: service.url, auth, fetch: recording });
  await tally.check('an application works through the generated client', () =>
    program.application(as(env.APP_API_KEY), checkout),
  );
  const adminKey = service.secret('admin-api-key');
  await tally.check('so does an operator', () => program.operator(as(adminKey)));

  await tally.check('every type of message is sent, and is as described', async () => {
    const lacking = () =>
      Object.keys(document.webhooks).filter((type) => !messages.some((m) => m.body.type === type));
    await until('each type has come', () => lacking().length === 0).catch(() =>
      assert.fail(`These never came: ${lacking().join(', ')}`),
    );
    for (const message of messages) conformance.message(message);
    assert.ok(messages.some(({ body }) => program.amountPaid(body) === 9000));
  });
  await tally.check('every reply is as described, also those of all plain lists', async () => {
    const headers = { authorization: `Bearer ${adminKey}` };
    for (const [path, { get }] of Object.entries(document.paths)) {
      const isPlain = get && !get.parameters.some(({ required }) => required);
      if (isPlain) await recording(new Request(service.url + path, { headers }));
    }
    for (const reply of replies) assert.ok(conformance.reply(reply), reply.path);
  });
  const { TRAFFIC_FILE } = process.env;
  if (TRAFFIC_FILE)
    await tally.check('so are the replies that the tests got', () =>
      checkTraffic(TRAFFIC_FILE, conformance),
    );
}

try {
  await withService(
    [process.execPath, resolve('dist/bundle/main.js'), 'serve'],
    { cwd: folder, env },
    check,
  );
} finally {
  destination.close();
  rmSync(folder, { recursive: true, force: true });
}
tally.close();
