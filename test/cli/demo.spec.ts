import { once } from 'node:events';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterEach, describe, expect, it } from '@jest/globals';
import { newFolder } from '../support/postgres.js';
import { Command, stopProcesses } from '../support/process.js';
import { until } from '../support/wait.js';

afterEach(stopProcesses);

function scenesIn(output: string) {
  return output.split('\n\n').filter((paragraph) => /^\d\. /.test(paragraph));
}

function lookupIn(scene: string) {
  return scene.split(/Lookup +/)[1]!.split(/\n +/);
}

describe('ledgerhook demo', () => {
  it("tells its story, and touches nothing that the user's settings name", async () => {
    let connections = 0;
    const listener = createServer((socket) => {
      connections++;
      socket.destroy();
    });
    await once(listener.listen(0, '127.0.0.1').unref(), 'listening');
    const { port } = listener.address() as AddressInfo;
    const [cwd, temp] = [newFolder(), newFolder()];
    const dataDir = join(newFolder(), 'real-data');
    const settings = {
      DATABASE_URL: `postgres://user:password@127.0.0.1:${port}/real`,
      REDIS_URL: `redis://127.0.0.1:${port}`,
      STRIPE_API_BASE: `http://127.0.0.1:${port}`,
      STRIPE_SECRET_KEY: 'rk_live_madeup',
      STRIPE_WEBHOOK_SECRET: '',
      DATA_DIR: dataDir,
      PORT: String(port),
      PGHOST: '127.0.0.1',
      PGPORT: String(port),
      PGOPTIONS: '-c default_transaction_read_only=on',
    };
    const lines = Object.entries(settings).map(([name, value]) => `${name}=${value}`);
    writeFileSync(join(cwd, '.env'), lines.join('\n'));
    writeFileSync(join(cwd, 'ledgerhook.yaml'), 'not a policy');

    const demo = new Command(['demo', '--no-console'], { cwd, env: { ...settings, TMPDIR: temp } });

    expect({ code: await demo.ended, stderr: demo.stderr }).toEqual({ code: 0, stderr: '' });
    const scenes = scenesIn(demo.stdout);
    const pro = (reason: string, end: string) => [
      `projects: up to 50 (${reason})`,
      `sso: yes (${reason}, until ${end})`,
    ];
    // A month of Pro, and the rest of the month in which it was taken up.
    const overdue = 'overdue: 79.04 USD';
    expect(scenes.map(lookupIn)).toEqual([
      ['projects: up to 10 (subscribed)', 'sso: no (not_entitled)'],
      pro('subscribed', '2027-02-05 10:00'),
      pro('subscribed', '2027-02-05 10:00'),
      [...pro('grace', '2027-02-11 11:00'), overdue],
      ['projects: up to 3 (default)', 'sso: no (payment_failed)', overdue],
      pro('subscribed', '2027-03-05 10:00'),
    ]);
    expect(scenes[2]).toMatch(/subscription\.created \(incomplete\) +-> stale/);
    expect(scenes[2]).toMatch(/subscription\.updated \(active\) +-> duplicate/);

    expect(connections).toBe(0);
    expect(existsSync(dataDir)).toBe(false);
    expect(readdirSync(cwd).sort()).toEqual(['.env', 'ledgerhook.yaml']);
    expect(readdirSync(temp)).toEqual([]);
    listener.close();
  });

  it.each([
    ['while it starts', 'simulated Stripe'],
    ['in mid-story', '1. Acme'],
  ])('leaves nothing behind after Ctrl-C %s', async (_, cue) => {
    const temp = newFolder();
    const demo = new Command(['demo'], { env: { TMPDIR: temp } });
    await until(`the demo prints "${cue}"`, () => demo.stdout.includes(cue));
    expect(readdirSync(temp)).toHaveLength(1);

    expect(await demo.stop('SIGINT')).toBe(130);
    expect(scenesIn(demo.stdout).length).toBeLessThan(6);
    expect(readdirSync(temp)).toEqual([]);
  });
});
