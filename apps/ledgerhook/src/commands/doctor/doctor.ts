import { connectionAdvice, errorText } from '@ledgerhook/platform';
import { processVariables, type Variables } from '@ledgerhook/settings';
import { checkClock } from './clock-check.js';
import { failed, skipped, Unchecked, type CheckResult } from './check-result.js';
import {
  checkDatabase,
  checkPayloads,
  checkPolicy,
  checkQueue,
  checkSettings,
} from './local-checks.js';
import { checkLiveEvents, checkPolicyInForce } from './deploy-checks.js';
import { SetUp } from './set-up.js';
import { checkKey, checkPrices, checkWebhooks } from './stripe-checks.js';
import { printable } from '../output.js';

type Check = (setUp: SetUp) => CheckResult[] | Promise<CheckResult[]>;
type Result = CheckResult & { check: string };

const IN_SETTINGS =
  'Correct it in .env or the environment; docs/reference/settings.md lists the settings.';
const IN_DATABASE = 'See that PostgreSQL is running and not stuck, and that DATABASE_URL is right.';

/** Each with what to do where it throws. */
const CHECKS: [name: string, Check, fix: string][] = [
  ['settings', checkSettings, IN_SETTINGS],
  ['policy', checkPolicy, 'Correct it; docs/reference/policy.md describes the file.'],
  ['in force', checkPolicyInForce, IN_DATABASE],
  [
    'database',
    checkDatabase,
    `${IN_DATABASE} The embedded one logs to DATA_DIR/postgres/postgres.log.`,
  ],
  ['mode', checkLiveEvents, IN_DATABASE],
  ['payloads', checkPayloads, IN_DATABASE],
  ['queue', checkQueue, IN_DATABASE],
  ['clock', checkClock, IN_SETTINGS],
  [
    'key',
    checkKey,
    "See that the key is still listed in Stripe's Dashboard, and that this machine reaches Stripe.",
  ],
  ['webhooks', checkWebhooks, IN_SETTINGS],
  ['prices', checkPrices, IN_DATABASE],
];

async function examine(setUp: SetUp): Promise<Result[]> {
  const results = CHECKS.map(async ([check, run, fix]) => {
    let findings: CheckResult[];
    try {
      findings = await run(setUp);
    } catch (error) {
      findings = [
        error instanceof Unchecked
          ? skipped(error.message)
          : failed(errorText(error), connectionAdvice(error) ?? fix),
      ];
    }
    return findings.map((finding) => ({ check, ...finding }));
  });
  return (await Promise.all(results)).flat();
}

function asText(results: Result[]): string {
  const lines = results.flatMap(({ check, status, message, fix }) =>
    [...message.split('\n'), ...(fix ? [`Fix: ${fix}`] : [])].map(
      // Ids come from Stripe, and must not steer the terminal.
      (line, index) => (index === 0 ? status.padEnd(9) + check : '').padEnd(19) + printable(line),
    ),
  );
  const count = (wanted: CheckResult['status']): number =>
    results.filter(({ status }) => status === wanted).length;
  return `${lines.join('\n')}\n\nFailures: ${count('failed')}. Warnings: ${count('warning')}.`;
}

/** Runs every check. It changes nothing, and works whether or not the service is running. */
export async function runChecks(
  readVariables: () => Variables,
): Promise<{ ok: boolean; findings: Result[] }> {
  let findings: Result[];
  try {
    const setUp = new SetUp(readVariables());
    findings = await examine(setUp).finally(() => setUp.close());
  } catch (error) {
    // If .env cannot be read, every other check would look at the wrong set-up.
    findings = [{ check: 'settings', ...failed(errorText(error), IN_SETTINGS) }];
  }
  return { ok: findings.every(({ status }) => status !== 'failed'), findings };
}

export async function doctor({ json }: { json?: true }): Promise<void> {
  const { ok, findings } = await runChecks(processVariables);
  const report = json ? JSON.stringify({ ok, findings }, null, 2) : asText(findings);
  // A connection that hangs would keep the process alive.
  process.stdout.write(`${report}\n`, () => process.exit(ok ? 0 : 1));
}
