import { randomBytes } from 'node:crypto';
import { parsePolicy, readPolicyFile } from '@ledgerhook/entitlements';
import { errorText, isoFromSeconds, Log, StartupError } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { serveSandbox } from '@ledgerhook/sandbox';
import type { SandboxAddress, StartOptions } from '@ledgerhook/testing';
import { startService } from '../../service.js';
import { SandboxControls } from './controls.js';
import { DrivenService } from './driven-service.js';
import { Mailbox } from './mailbox.js';
import { Sandbox } from './sandbox.js';

const KEEP_UP_EVERY_MS = 250;
const STRIPE_KEY = 'sk_test_sandbox';
const ISO_TIME = /^2\d{3}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/;

export interface SandboxFlags extends Omit<StartOptions, 'policy' | 'now'> {
  policy: string;
  policyText?: string;
  port: string;
  host: string;
  now?: string;
  apiKey?: string;
  adminKey?: string;
  json?: true;
  untilStdinCloses?: true;
}

const randomKey = (prefix: string): string => prefix + randomBytes(24).toString('hex');

function secondOf(time: string): number {
  const day = time.slice(0, 10);
  // `Date.parse` takes 30 February for 2 March.
  if (ISO_TIME.test(time) && Date.parse(time) && new Date(day).toISOString().startsWith(day))
    return Math.floor(Date.parse(time) / 1000);
  throw new StartupError('`now` must be a time such as 2027-01-31 or 2027-01-31T12:00:00Z.');
}

function policyOf({ policy: file, policyText }: SandboxFlags): ReturnType<typeof parsePolicy> {
  const policy = policyText ? parsePolicy(policyText, 'The policy') : readPolicyFile(file);
  if (!policy) throw new StartupError(`There is no policy file ${file} in ${process.cwd()}.`);
  // These are the real application's, and the real team's.
  return { ...policy, destinations: [], alerts: {} };
}

/** No setting comes from the environment or from `.env`: they may name a real database or Stripe key. */
export async function startSandbox(
  flags: SandboxFlags,
  database: Promise<{ url: string }>,
  stopping: AbortSignal,
): Promise<SandboxAddress> {
  const {
    apiKey = randomKey('lh_app_'),
    adminKey = randomKey('lh_admin_'),
    webhookSecret = `whsec_${randomBytes(32).toString('base64')}`,
  } = flags;
  const policy = policyOf(flags);
  const mailbox = new Mailbox(webhookSecret);
  mailbox.sendTo(flags.webhookUrl ?? null);
  const sandbox = new Sandbox(policy, mailbox, {
    startsAt: flags.now === undefined ? undefined : secondOf(flags.now),
    afterRetries: flags.afterRetries,
  });
  const stripe = await serveSandbox(sandbox.account);
  const { url: databaseUrl } = await database.catch((error: unknown) => {
    throw new StartupError(errorText(error));
  });
  const settings = new Settings({
    PORT: flags.port,
    HOST: flags.host,
    DATABASE_URL: databaseUrl,
    APP_API_KEY: apiKey,
    ADMIN_API_KEY: adminKey,
    STRIPE_WEBHOOK_SECRET: randomKey('whsec_'),
    STRIPE_SECRET_KEY: STRIPE_KEY,
    STRIPE_API_BASE: stripe.url,
    STRIPE_CALLS_PER_SECOND: '99999',
    RECONCILE_CRON: 'off',
    LOG_LEVEL: 'error',
  });
  const { url } = await startService(settings, sandbox.clock, {
    policy,
    module: {
      module: class SandboxModule {},
      controllers: [SandboxControls],
      providers: [{ provide: Sandbox, useValue: sandbox }],
    },
    async takeOver(app, ownUrl) {
      sandbox.service = new DrivenService(app, ownUrl, sandbox.clock);
      await sandbox.service.rememberStart();
      setInterval(() => {
        // Nothing reads the stand-in's record of requests here.
        stripe.requests.length = 0;
        sandbox.keepUp().catch((error: unknown) => {
          if (!stopping.aborted) app.get(Log).error('A job failed', error);
        });
      }, KEEP_UP_EVERY_MS);
    },
  });
  const now = isoFromSeconds(sandbox.clock.seconds);
  return {
    url,
    apiKey,
    adminKey,
    webhookSecret,
    stripe: { url: stripe.url, key: STRIPE_KEY },
    now,
  };
}
