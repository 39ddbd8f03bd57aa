import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterEach, describe, expect, it } from '@jest/globals';
import { ServiceUnreachable } from '@ledgerhook/client';
import { startLedgerhook } from '@ledgerhook/testing';
import { KEYS } from '../support/api.js';
import { perTest } from '../support/ledgerhook.js';
import { newFolder } from '../support/postgres.js';
import { Command, stopProcesses } from '../support/process.js';
import { until } from '../support/wait.js';

const KIT = new URL('../../dist/libs/testing/src/index.js', import.meta.url).href;
const PLANS = { pro: { stripe: ['price_pro'], features: { sso: true } } };

const { own, start } = perTest();
afterEach(stopProcesses);

const started = async (policy: object | string) =>
  own(await startLedgerhook({ policy }), (billing) => billing.stop());

function processes() {
  const rows = execFileSync('ps', ['-axo', 'pid=,ppid=,stat='], { encoding: 'utf8' }).trim();
  return rows
    .split('\n')
    .map((row) => row.trim().split(/ +/))
    .filter(([, , state]) => !state!.startsWith('Z'))
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));
}

function descendantsOf(pid: number, all = processes()): number[] {
  const children = all.filter(({ parent }) => parent === pid);
  return children.flatMap((child) => [child.pid, ...descendantsOf(child.pid, all)]);
}

describe('startLedgerhook', () => {
  it('gives each caller a service of its own, which follows its policy on ids', async () => {
    const [byReference, byStripeId] = await Promise.all([
      started(`plans:\n  ${JSON.stringify(PLANS)}`),
      started({ plans: PLANS, clientReferenceId: false }),
    ]);
    await byReference.subscribe('acme', 'pro');
    await byReference.advance('1w');

    expect((await byReference.client.check('acme', 'sso')).allowed).toBe(true);
    expect((await byStripeId.client.check('acme', 'sso')).allowed).toBe(false);
    await expect(byStripeId.subscribe('acme', 'pro')).rejects.toThrow('such as cus_123');
    expect(Math.abs(byStripeId.now.getTime() - Date.now())).toBeLessThan(120_000);

    await byReference.stop();
    await expect(byReference.advance('1d')).rejects.toThrow('has been stopped');
    await expect(byReference.client.startTrial('acme', 'pro')).rejects.toThrow(ServiceUnreachable);
  });

  it.each<[string, object]>([
    ['There is no policy file missing.yaml', { policy: 'missing.yaml' }],
    ['plans.pro.feature is not a known key', { policy: { plans: { pro: { feature: {} } } } }],
    ["policy must be a file's path", { policy: null }],
    ["policy must be a file's path", { policy: Buffer.from('plans: {}\n') }],
    ['must be in a file', { policy: `plans: {}\n#${'-'.repeat(140_000)}` }],
    ['`now` must be a time', { policy: { plans: PLANS }, now: '2027-02-30' }],
    ['webhook is not an option', { webhook: 'http://127.0.0.1:4000' }],
  ])('refuses to start: %s', async (words, options) => {
    await expect(startLedgerhook(options)).rejects.toThrow(words);
  });

  it.each(['ends without stop', 'is killed', 'is killed in the start', 'loses the sandbox'])(
    'leaves no process and no file when the test %s',
    async (how) => {
      const temp = newFolder();
      const script = `
        const { startLedgerhook } = await import('${KIT}');
        await startLedgerhook({ policy: ${JSON.stringify({ plans: PLANS })} });
        console.log('ready');
        process.stdin.resume();`;
      const test = spawn(process.execPath, ['--input-type=module', '-e', script], {
        env: { PATH: process.env.PATH, TMPDIR: temp },
        stdio: ['pipe', 'pipe', 'inherit'],
      });
      if (how === 'is killed in the start')
        await until('there is a folder', () => readdirSync(temp).length > 0);
      else await once(test.stdout, 'data');
      const itsOwn = descendantsOf(test.pid!);
      expect(readdirSync(temp)).toHaveLength(1);

      if (how === 'loses the sandbox') process.kill(itsOwn[0]!, 'SIGKILL');
      if (how.startsWith('is killed')) test.kill('SIGKILL');
      else test.stdin.end();

      const left = () => processes().filter(({ pid }) => itsOwn.includes(pid));
      await until('all is gone', () => left().length + readdirSync(temp).length === 0);
    },
  );
});

describe('ledgerhook sandbox', () => {
  it("serves the controls, and touches nothing that the user's settings or policy name", async () => {
    let connections = 0;
    const listener = createServer((socket) => {
      connections++;
      socket.destroy();
    });
    await once(listener.listen(0, '127.0.0.1').unref(), 'listening');
    const { port } = listener.address() as AddressInfo;
    const [cwd, temp] = [newFolder(), newFolder()];
    const settings = {
      DATABASE_URL: `postgres://user:password@127.0.0.1:${port}/real`,
      REDIS_URL: `redis://127.0.0.1:${port}`,
      STRIPE_API_BASE: `http://127.0.0.1:${port}`,
      STRIPE_SECRET_KEY: 'rk_live_madeup',
      SLACK_URL: `http://127.0.0.1:${port}/slack`,
      APP_SECRET: `whsec_${'a'.repeat(32)}`,
      PGHOST: '127.0.0.1',
      PGPORT: String(port),
      PGOPTIONS: '-c default_transaction_read_only=on',
    };
    const lines = Object.entries(settings).map(([name, value]) => `${name}=${value}`);
    writeFileSync(join(cwd, '.env'), lines.join('\n'));
    const policy = {
      plans: PLANS,
      destinations: [{ url: `http://127.0.0.1:${port}/billing`, secretEnv: 'APP_SECRET' }],
      alerts: { slackUrlEnv: 'SLACK_URL' },
    };
    writeFileSync(join(cwd, 'ledgerhook.yaml'), JSON.stringify(policy));

    const sandbox = new Command(['sandbox', '--port=0', '--json', '--now=2027-01-31'], {
      cwd,
      env: { ...settings, TMPDIR: temp },
    });
    await until('it is ready', () => sandbox.output.endsWith('\n'), 30_000);
    const { url, apiKey, adminKey } = JSON.parse(sandbox.output);
    const post = (name: string, body: object, key = adminKey) =>
      fetch(`${url}/v1/sandbox/${name}`, {
        method: 'POST',
        headers: { authorization: `Bearer ${key}` },
        body: JSON.stringify(body),
      });

    expect((await post('buy', { customer: 'acme', plan: 'pro' })).status).toBe(200);
    expect((await post('dispute', { customer: 'acme' })).status).toBe(200);
    expect((await post('advance', { by: '1d' }, apiKey)).status).toBe(403);
    expect(await (await post('advance', { by: '1mo' })).json()).toEqual({
      now: '2027-02-28T00:00:01.000Z',
    });

    expect({ code: await sandbox.stop('SIGINT'), stderr: sandbox.stderr }).toEqual({
      code: 0,
      stderr: '',
    });
    expect(connections).toBe(0);
    expect([readdirSync(cwd).sort(), readdirSync(temp)]).toEqual([['.env', 'ledgerhook.yaml'], []]);
  });

  it('has routes that the real service lacks', async () => {
    const { url } = await start();
    const headers = { authorization: `Bearer ${KEYS.ADMIN_API_KEY}` };
    const statuses = [(await fetch(`${url}/v1/sandbox`, { headers })).status];
    for (const name of ['advance', 'renew', 'reset']) {
      const body = '{"by":"1d"}';
      statuses.push(
        (await fetch(`${url}/v1/sandbox/${name}`, { method: 'POST', headers, body })).status,
      );
    }
    expect(statuses).toEqual([404, 404, 404, 404]);
    expect(await (await fetch(`${url}/v1/admin/installation`, { headers })).json()).toMatchObject({
      isSandbox: false,
    });
  });
});
