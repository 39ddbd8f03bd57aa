import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { withService } from '../support/standalone.js';
import { subscriptionEvent } from '../support/subscription-event.js';

const TIMEOUT_MS = 300_000;

/** A user's project, in a new folder. */
export class Project {
  constructor(cwd, dependencies = {}) {
    this.cwd = cwd;
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'package.json'), JSON.stringify({ private: true, dependencies }));
  }

  /** Gives the lines of standard output, and fails unless the program succeeds. */
  run([program, ...args], variables = {}) {
    const { status, stdout, stderr } = spawnSync(program, args, {
      cwd: this.cwd,
      env: { ...process.env, ...variables },
      timeout: TIMEOUT_MS,
      encoding: 'utf8',
    });
    assert.equal(status, 0, stdout + stderr);
    return stdout.trim().split('\n');
  }

  install(...args) {
    this.run(['npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...args]);
  }

  /** Checks the main job on `npx ledgerhook serve`, and then runs `work` against it. */
  async serve(check, work) {
    // Node writes there the URL of every script that a process has loaded.
    const coverage = join(this.cwd, 'coverage');
    const options = { cwd: this.cwd, env: { NODE_V8_COVERAGE: coverage } };
    await withService(['npx', '--no', 'ledgerhook', 'serve'], options, async (service) => {
      await check('a signed subscription event gives access, to that customer alone', async () => {
        assert.equal((await service.deliver(subscriptionEvent('buyer'))).state, 'processed');
        const { allowed, reason } = await service.lookUp('cus_buyer', 'prod_pro');
        assert.deepEqual({ allowed, reason }, { allowed: true, reason: 'subscribed' });
        assert.equal((await service.lookUp('cus_other', 'prod_pro')).allowed, false);
      });
      await check('a bad request is refused', () =>
        assert.rejects(service.post('admin/grants', { customer: 7 }), /answered 400/),
      );
      await check('the API’s pages are served, with their scripts and styles', async () => {
        const page = await (await fetch(`${service.url}/docs`)).text();
        const assets = page.match(/\/docs\/[\w-]+\.(js|css|png)/g);
        assert.ok(assets.includes('/docs/swagger-ui-bundle.js'));
        for (const path of ['/docs-json', ...assets]) {
          const reply = await fetch(service.url + path);
          assert.equal(reply.status, 200, `${path}: ${await reply.text()}`);
        }
      });
      await work(service);
    });
    await check('the service loads no package of the project', () => {
      const loaded = readdirSync(coverage)
        .flatMap((name) => JSON.parse(readFileSync(join(coverage, name), 'utf8')).result)
        .map(({ url }) => url.split(`${pathToFileURL(this.cwd).href}/node_modules/`)[1])
        .filter(Boolean);
      assert.ok(loaded.includes('ledgerhook/dist/bundle/main.js'));
      assert.deepEqual(
        loaded.filter((path) => !path.startsWith('ledgerhook/dist/bundle/')),
        [],
      );
    });
  }
}
