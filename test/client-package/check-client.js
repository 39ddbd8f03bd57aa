// Packs ledgerhook-client, installs it as an application would, and uses it against a sandbox.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, lstatSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { runInNewContext } from 'node:vm';
import { startLedgerhook } from 'ledgerhook/testing';
import { build } from 'rolldown';
import { Webhook } from 'standardwebhooks';
import { Tally } from '../support/standalone.js';
import { checkWorker, WORKERD } from './check-worker.js';

const INSTALLED_BYTES_MAX = 2_000_000;
const NEST_VERSIONS = ['11', '12'];
// All that the bundle is given beside the language itself. Every edge runtime has these.
const WEB_GLOBALS = `AbortController Headers Request Response TextDecoder TextEncoder URL
  atob btoa clearTimeout crypto fetch performance setTimeout`.split(/\s+/);
const POLICY = {
  customerKey: 'tenant_id',
  plans: { pro: { stripe: ['price_pro'], features: { reports: true, seats: 5 } } },
};

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const cwd = mkdtempSync(join(tmpdir(), 'ledgerhook-client-'));
const billing = await startLedgerhook({ policy: POLICY });
const env = { ...process.env, LEDGERHOOK_URL: billing.url, LEDGERHOOK_API_KEY: billing.apiKey };
const tally = new Tally();

async function run(program, ...args) {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env, timeout: 300_000 }).catch(
    (error) => assert.fail(error.message + error.stdout),
  );
  return stdout.trim();
}
const node = (...args) => run(process.execPath, ...args);
const install = (...names) => run('npm', 'install', '--no-audit', '--no-fund', ...names);
const compile = (...args) => node(inRepository('node_modules/typescript/bin/tsc'), ...args);

async function runOnEdge() {
  const { output } = await build({
    cwd,
    input: 'edge.js',
    platform: 'browser',
    write: false,
    output: { format: 'iife', name: 'worker' },
    // Such as an import of one of Node's modules.
    onLog: (_level, { message }) => assert.fail(message),
  });
  const globals = Object.fromEntries(WEB_GLOBALS.map((name) => [name, globalThis[name]]));
  const { start } = runInNewContext(`${output[0].code}; worker`, globals, {
    contextCodeGeneration: { strings: false, wasm: false },
  });
  const { reports, receive, client } = start(billing);
  const replies = [];
  for (const tenant of ['acme', 'acme', 'other', '']) {
    const reply = await reports(new Request(billing.url, { headers: { 'x-tenant': tenant } }));
    replies.push(`${reply.status} ${(await reply.json()).reason}`);
  }
  client.close();
  assert.deepEqual(replies, ['200 shown', '200 shown', '403 not_entitled', '403 no_customer']);

  const body = JSON.stringify(billing.messages[0]);
  const now = new Date();
  const headers = {
    'webhook-id': 'msg_1',
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': new Webhook(billing.webhookSecret).sign('msg_1', now, body),
  };
  const message = await receive(new Request(billing.url, { method: 'POST', headers, body }));
  assert.equal(message.type, billing.messages[0].type);
}

try {
  await billing.subscribe('acme', 'pro');
  cpSync(fileURLToPath(new URL('application', import.meta.url)), cwd, { recursive: true });
  const [{ filename }] = JSON.parse(
    await run('npm', 'pack', '--json', inRepository('libs/client')),
  );
  await install(`./${filename}`);

  await tally.check('it installs in under 2 MB, with its README and licence', () => {
    const modules = join(cwd, 'node_modules');
    const bytes = readdirSync(modules, { recursive: true })
      .map((name) => lstatSync(join(modules, name)))
      .reduce((sum, { blocks }) => sum + 512 * blocks, 0);
    console.log(`ledgerhook-client takes ${Math.round(bytes / 1000)} kB of disk, installed.`);
    assert.ok(bytes < INSTALLED_BYTES_MAX);
    assert.deepEqual(readdirSync(join(modules, 'ledgerhook-client')).sort(), [
      'LICENSE',
      'README.md',
      'dist',
      'package.json',
    ]);
  });
  await tally.check('require and import give the same classes', async () => {
    const script = `import('ledgerhook-client').then(({ RequestRefused }) =>
      console.log(RequestRefused === require('ledgerhook-client').RequestRefused))`;
    assert.equal(await node('-e', script), 'true');
  });
  await tally.check('it bundles with no module of Node’s, and runs on Web APIs alone', runOnEdge);
  await install('--ignore-scripts', WORKERD);
  await checkWorker(tally, cwd, billing);

  for (const version of NEST_VERSIONS) {
    const nest = ['common', 'core', 'platform-express'].map((name) => `@nestjs/${name}@${version}`);
    await install(...nest, 'reflect-metadata', 'rxjs', '@types/express@5', '@types/node@20');
    await tally.check(`the guards compile and work on NestJS ${version} and Express`, async () => {
      await compile();
      const replies = ['200', '403 over_limit', '403 not_entitled', '403 no_customer', '500'];
      assert.deepEqual(JSON.parse(await node('-e', 'require("./server.js").print()')), {
        nest: replies,
        express: replies,
      });
    });
    // NestJS 12 is itself an ES module, which Jest's default mode cannot load.
    if (version.startsWith('11')) {
      await tally.check('Jest loads it with no configuration', () =>
        node(inRepository('node_modules/jest/bin/jest.js')),
      );
      await tally.check('its types are found by projects that do not read `exports`', () => {
        const older = ['--module', 'commonjs', '--moduleResolution', 'node10'];
        return compile('--noEmit', '--ignoreDeprecations', '6.0', ...older);
      });
    }
    // npm would refuse to replace one of NestJS's packages beside the others.
    await run('npm', 'uninstall', ...nest.map((name) => name.replace(/@\d.*/, '')));
  }
} finally {
  await billing.stop();
  rmSync(cwd, { recursive: true, force: true });
}
tally.close();
