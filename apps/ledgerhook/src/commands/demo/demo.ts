import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Settings, type Variables } from '@ledgerhook/settings';
import { SandboxAccount, serveSandbox } from '@ledgerhook/sandbox';
import open from 'open';
import { startService } from '../../service.js';
import { DemoClient } from './client.js';
import { DemoClock } from './clock.js';
import { DAYS, LOCKED_OUT, Month, policyOfMonth, thinEventsOf } from './month.js';
import { describeScene, INTRODUCTION } from './report.js';
import { CUSTOMER, POLICY, STARTS_AT, story } from './story.js';

const INTERRUPTED_EXIT_CODE = 130;
const TICK_MS = 250;

class Demo {
  isConsoleOpen = false;
  // The story needs a subscription that starts `incomplete`, as it does with Checkout before basil.
  private readonly account = new SandboxAccount({
    startsAt: STARTS_AT,
    checkoutApiVersion: '2025-02-24.acacia',
  });
  private readonly clock = new DemoClock();
  private readonly key = randomBytes(18).toString('hex');

  constructor(
    private readonly folder: string,
    private readonly interrupted: AbortSignal,
  ) {
    this.clock.standAt(STARTS_AT);
  }

  tellStory(): Promise<void> {
    return this.withService(POLICY, {}, async (client) => {
      let number = 0;
      for (const scene of story(this.account)) {
        this.clock.standAt(this.account.now);
        const receipts = [];
        for (const event of scene.events) receipts.push(await client.deliver(event));
        console.log(describeScene(++number, scene.title, receipts, await client.lookUp(CUSTOMER)));
      }
      await client.deliverAll(thinEventsOf(this.account));
    });
  }

  /** Until it is interrupted. */
  async showConsole(): Promise<void> {
    console.log(`Playing ${DAYS} more days, with a hundred customers, for the console...`);
    const stripe = await serveSandbox(this.account);
    const application = createServer((request, response) =>
      request.resume().on('end', () => response.end()),
    );
    await once(application.listen(0, '127.0.0.1'), 'listening');
    const policy = policyOfMonth(`http://127.0.0.1:${(application.address() as AddressInfo).port}`);
    const variables = {
      STRIPE_SECRET_KEY: 'sk_test_demo',
      STRIPE_API_BASE: stripe.url,
      STRIPE_CALLS_PER_SECOND: '1000',
      RECONCILE_CRON: 'off',
      APP_WEBHOOK_SECRET: `whsec_${randomBytes(24).toString('base64')}`,
    };
    await this.withService(policy, variables, async (client, url) => {
      const month = new Month(this.account, client, this.clock);
      await month.play();
      await this.invite(`${url}/console#key=${this.key}`);
      for (;;) {
        await sleep(TICK_MS, null, { signal: this.interrupted });
        this.account.advance(Math.max(0, this.clock.nowSeconds() - this.account.now));
        await month.deliver();
      }
    });
  }

  private async invite(link: string): Promise<void> {
    this.isConsoleOpen = true;
    console.log(
      `\nThe console is open at ${link}\nTry it: ${LOCKED_OUT} says "I paid and I'm locked out". Ctrl-C ends the demo.`,
    );
    // The link above serves where there is no browser to start.
    if (process.stdout.isTTY) await open(link).catch(() => {});
  }

  private async withService(
    policy: string,
    variables: Variables,
    work: (client: DemoClient, url: string) => Promise<void>,
  ): Promise<void> {
    const policyFile = join(this.folder, 'ledgerhook.yaml');
    writeFileSync(policyFile, policy);
    const settings = new Settings({
      PORT: '0',
      DATA_DIR: join(this.folder, 'data'),
      POLICY_FILE: policyFile,
      LOG_LEVEL: 'error',
      ADMIN_API_KEY: `on-call:${this.key}`,
      ...variables,
    });
    const service = await startService(settings, this.clock);
    try {
      await work(new DemoClient(service.url, settings, this.clock, this.interrupted), service.url);
    } finally {
      await service.stop();
    }
  }
}

export async function demo({ console: withConsole }: { console: boolean }): Promise<void> {
  const interruption = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => interruption.abort());
  }
  // The PostgreSQL driver reads PG* by itself, whatever the settings say.
  for (const name of Object.keys(process.env)) if (name.startsWith('PG')) delete process.env[name];

  const folder = mkdtempSync(join(tmpdir(), 'ledgerhook-demo-'));
  const show = new Demo(folder, interruption.signal);
  try {
    console.log(INTRODUCTION);
    await show.tellStory();
    if (withConsole) await show.showConsole();
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  console.log("The demo's database is deleted. `ledgerhook serve` (or `npm start`) runs your own.");
  process.exit(interruption.signal.aborted && !show.isConsoleOpen ? INTERRUPTED_EXIT_CODE : 0);
}
