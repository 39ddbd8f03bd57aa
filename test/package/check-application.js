import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const TSC = fileURLToPath(new URL('../../node_modules/typescript/bin/tsc', import.meta.url));
const TIMEOUT_MS = 300_000;

/** Installs the tarball in an application with a NestJS of its own, and uses both entry points. */
export async function checkApplication(tally, tarball, variables) {
  const cwd = mkdtempSync(join(tmpdir(), 'ledgerhook-application-'));
  const options = { cwd, env: { ...process.env, ...variables }, timeout: TIMEOUT_MS };
  function run(program, ...args) {
    const { status, stdout, stderr } = spawnSync(program, args, { ...options, encoding: 'utf8' });
    assert.equal(status, 0, stdout + stderr);
    return stdout.trim().split('\n');
  }
  const node = (...args) => run(process.execPath, ...args);
  const loadedBy = (entry) => node('loaded-by.mjs', entry);

  try {
    cpSync(fileURLToPath(new URL('application', import.meta.url)), cwd, { recursive: true });
    run('npm', 'install', '--no-audit', '--no-fund', '--omit=optional', tarball);

    await tally.check('the client loads only itself and standardwebhooks', () => {
      const loaded = loadedBy('ledgerhook/client');
      assert.ok(loaded.some((url) => url.endsWith('/libs/client/src/client.js')));
      const own = /\/libs\/client\/src\/[^/]+$|\/node_modules\/standardwebhooks\//;
      assert.deepEqual(
        loaded.filter((url) => !own.test(url)),
        [],
      );
    });
    await tally.check('the guard loads none of the server', () => {
      const loaded = loadedBy('ledgerhook/nestjs');
      assert.ok(loaded.some((url) => url.endsWith('/entitlement.guard.js')));
      const server = /\/ledgerhook\/dist\/(?!libs\/client\/)|\/(typeorm|pg|bullmq|fastify)\//;
      assert.deepEqual(
        loaded.filter((url) => server.test(url)),
        [],
      );
    });
    await tally.check('an application’s TypeScript compiles against both', () => {
      node(TSC);
      // As older NestJS projects are set up, which do not read `exports`.
      const older = ['--module', 'commonjs', '--moduleResolution', 'node10', '--skipLibCheck'];
      node(TSC, '--noEmit', '--ignoreDeprecations', '6.0', ...older);
    });
    await tally.check('the guard works from require, beside another copy of NestJS', () => {
      assert.ok(existsSync(join(cwd, 'node_modules/ledgerhook/node_modules/@nestjs/common')));
      assert.deepEqual(node('main.js'), ['200 subscribed', '403 not_entitled', '403 no_customer']);
    });
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
