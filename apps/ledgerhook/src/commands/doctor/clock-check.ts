import { Clock } from '@ledgerhook/platform';
import { databaseTimeMs } from '@ledgerhook/schema';
import { SIGNATURE_TOLERANCE_SECONDS } from '@ledgerhook/stripe';
import { failed, inTime, ok, skipped, warning, type CheckResult } from './check-result.js';
import type { SetUp } from './set-up.js';

const DRIFT_SECONDS_MAX = 5;

/** The other clock was read at some moment during the call, so only what lies outside it is drift. */
async function compare(whose: string, read: () => Promise<number | null>): Promise<CheckResult[]> {
  const clock = new Clock();
  const before = clock.nowMs();
  const theirs = await inTime(read());
  if (theirs === null) return [];
  const ahead = (before - theirs) / 1000;
  const drift = Math.round(Math.max(ahead, (theirs - clock.nowMs()) / 1000));
  if (drift <= DRIFT_SECONDS_MAX) return [ok(`It agrees with ${whose}.`)];
  const message = `This machine's is ${drift} s ${ahead > 0 ? 'ahead of' : 'behind'} ${whose}.`;
  const fix = `Turn on time synchronisation (NTP). At ${SIGNATURE_TOLERANCE_SECONDS} s from Stripe's, every webhook is refused.`;
  return [(drift < SIGNATURE_TOLERANCE_SECONDS ? warning : failed)(message, fix)];
}

async function againstStripe(setUp: SetUp): Promise<CheckResult[]> {
  const stripe = setUp.stripe();
  return stripe ? compare("Stripe's", () => stripe.timeMs()) : [];
}

async function againstDatabase(setUp: SetUp): Promise<CheckResult[]> {
  // The embedded one has this machine's clock.
  const inspected = setUp.settings('DATABASE_URL').DATABASE_URL && (await setUp.database());
  return inspected ? compare("the database's", () => databaseTimeMs(inspected.database)) : [];
}

export async function checkClock(setUp: SetUp): Promise<CheckResult[]> {
  // If one of them cannot be reached, its own check says why.
  const comparisons = [againstStripe(setUp), againstDatabase(setUp)];
  const results = (await Promise.all(comparisons.map((one) => one.catch(() => [])))).flat();
  return results.length > 0
    ? results
    : [skipped('Neither Stripe nor a database server could be asked the time.')];
}
