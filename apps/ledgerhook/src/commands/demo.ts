import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Clock, Settings } from '@ledgerhook/platform';
import { SandboxAccount } from '@ledgerhook/sandbox';
import { startService } from '../service.js';
import { DemoClient } from './demo-client.js';
import { describeScene, INTRODUCTION } from './demo-report.js';
import { CUSTOMER, POLICY, STARTS_AT, story } from './demo-story.js';

const INTERRUPTED_EXIT_CODE = 130;

class AccountClock extends Clock {
  constructor(private readonly account: SandboxAccount) {
    super();
  }

  override nowMs(): number {
    return this.account.now * 1000;
  }
}

async function play(folder: string, interrupted: AbortSignal): Promise<void> {
  const policyFile = join(folder, 'ledgerhook.yaml');
  writeFileSync(policyFile, POLICY);
  const settings = new Settings({
    PORT: '0',
    DATA_DIR: join(folder, 'data'),
    POLICY_FILE: policyFile,
    LOG_LEVEL: 'error',
  });
  const account = new SandboxAccount({ startsAt: STARTS_AT });
  const clock = new AccountClock(account);
  const service = await startService(settings, clock);
  try {
    const client = new DemoClient(service.url, settings, clock);
    let number = 0;
    for (const scene of story(account)) {
      const receipts = [];
      for (const event of scene.events) {
        interrupted.throwIfAborted();
        receipts.push(await client.deliver(event));
      }
      console.log(describeScene(++number, scene.title, receipts, await client.lookUp(CUSTOMER)));
    }
  } finally {
    await service.stop();
  }
}

export async function demo(): Promise<void> {
  const interruption = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => interruption.abort());
  }
  // The PostgreSQL driver reads PG* by itself, whatever the settings say.
  for (const name of Object.keys(process.env)) if (name.startsWith('PG')) delete process.env[name];

  const folder = mkdtempSync(join(tmpdir(), 'ledgerhook-demo-'));
  try {
    console.log(INTRODUCTION);
    await play(folder, interruption.signal);
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  console.log("The demo's database is deleted. `ledgerhook serve` (or `npm start`) runs your own.");
  process.exit(interruption.signal.aborted ? INTERRUPTED_EXIT_CODE : 0);
}
