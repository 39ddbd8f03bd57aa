import { DAY_SECONDS } from '@ledgerhook/platform';

const RECENT_SECONDS = 30 * DAY_SECONDS;

/** Old payouts stop at half of the budget, so that a long history leaves room for the nightly run. */
export function mayItemise(
  created: number,
  now: number,
  { used, allowed }: { used: number; allowed: number },
): boolean {
  return used < (now - created > RECENT_SECONDS ? allowed / 2 : allowed);
}
