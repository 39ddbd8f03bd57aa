import { ACTIVITY_RANGES, type ActivityCount } from '@ledgerhook/webhook';
import { DAY_SECONDS, distinct, HOUR_SECONDS, sumOf } from '@ledgerhook/platform';

export const QUARTER_SECONDS = ACTIVITY_RANGES['24h'].bucketSeconds;
export const SILENCE_SECONDS_MIN = HOUR_SECONDS;

const WEEK_SECONDS = 7 * DAY_SECONDS;
// One checkout is a dozen events or more, so a count says little until it is large, and spread out.
const BUSY_EVENTS = 300;
const BUSY_QUARTERS = 3;
// More than one working day, so that a public holiday does not reach it.
const STEADY_HOURS = 12;

type Quarter = Pick<ActivityCount, 'startsAt' | 'count'>;

function isBusy(quarters: Quarter[]): boolean {
  const events = sumOf(quarters, ({ count }) => count);
  return events >= BUSY_EVENTS && quarters.length >= BUSY_QUARTERS;
}

function hoursWithEvents(quarters: Quarter[]): number {
  return distinct(quarters.map(({ startsAt }) => Math.floor(startsAt / HOUR_SECONDS))).length;
}

/**
 * A silence is unusual if the same hours were busy in most earlier weeks. So a quiet Sunday night is
 * compared with earlier Sunday nights. In the first week, it is compared with earlier days.
 * `history` is the quarters of an hour that had events, oldest first.
 */
export function isUnusualSilence(history: Quarter[], from: number, now: number): boolean {
  const earlier = (step: number): Quarter[][] => {
    const stretches: Quarter[][] = [];
    const knownFrom = history[0]?.startsAt ?? Infinity;
    for (let back = Math.ceil((now - from) / step) * step; from - back >= knownFrom; back += step) {
      stretches.push(
        history.filter(
          ({ startsAt }) => startsAt >= from - back && startsAt + QUARTER_SECONDS <= now - back,
        ),
      );
    }
    return stretches;
  };
  const weeks = earlier(WEEK_SECONDS);
  // With so little history, a busy stretch may have been a working day or a billing run.
  const isAlwaysActive =
    hoursWithEvents(history.filter(({ startsAt }) => startsAt > from - DAY_SECONDS)) >= 24;
  const trustsCounts = weeks.length > 1 || isAlwaysActive;
  const votes =
    weeks.length > 0
      ? weeks.map(
          (quarters) =>
            (trustsCounts && isBusy(quarters)) || hoursWithEvents(quarters) >= STEADY_HOURS,
        )
      : earlier(DAY_SECONDS).map((quarters) => trustsCounts && isBusy(quarters));
  return votes.filter(Boolean).length > votes.length / 2;
}
