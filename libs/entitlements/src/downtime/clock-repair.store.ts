import { MINUTE_SECONDS, type Transaction } from '@ledgerhook/platform';
import { reviewMoment } from '../access/source.js';
import { sourcesInPages } from '../access/sources.store.js';
import { anyClockAfterSql } from '../deploys/processes.store.js';
import type { Policy } from '../policy/policy.js';
import { forgetTimesAfter, latestTimeAfterSql } from './listening.store.js';

// The same tolerance as for the time of a webhook's signature.
const JUMP_SECONDS_MIN = 5 * MINUTE_SECONDS;
const IDS_AT_ONCE = 1000;

/**
 * SQL for a job's `due`: the time that a clock showed before it went back. While any process still
 * has such a clock, a repair would only be undone again, so there is no row. Nor is there one if
 * `stripeTime`, which is SQL for a time that Stripe has reached, shows that the present clock is the
 * wrong one. A repair would then move right times into the past, and so refill every allowance.
 */
export function clockWentBackSql(now: number, stripeTime: string): string {
  const later = now + JUMP_SECONDS_MIN;
  return `${latestTimeAfterSql(later)} AND NOT ${anyClockAfterSql(later)}
    AND (${stripeTime} > to_timestamp(${later})) IS NOT TRUE`;
}

/** Needs the apply lock. */
export async function repairAccessTimes(
  tx: Transaction,
  policy: Policy,
  now: number,
): Promise<void> {
  await forgetTimesAfter(tx, now);
  // Every customer is looked at again, and first those who were told something. Versions stay as
  // they are, because the application drops a message whose version is lower than one it has.
  await tx.query(
    `UPDATE ledgerhook.customer_access SET next_change_at = CASE WHEN version > $1::bigint * 1000 THEN 0 ELSE $1 END`,
    [now],
  );
  // If Stripe has dated an event after now, it is the present clock that is wrong, and not the cutoff.
  await tx.query(
    `UPDATE ledgerhook.import_state SET cutoff = $1 WHERE cutoff > $1 AND NOT EXISTS (
       SELECT FROM ledgerhook.access_sources WHERE type <> 'grant' AND news_at > $1::bigint + ${JUMP_SECONDS_MIN})`,
    [now],
  );
  await rescheduleReviews(tx, policy, now);
}

/** A review happens once, so those that the wrong clock made due would be missing at the real renewal. */
async function rescheduleReviews(tx: Transaction, policy: Policy, now: number): Promise<void> {
  for await (const page of sourcesInPages(tx, IDS_AT_ONCE)) {
    const reviews = page.map((source) => ({
      id: source.id,
      at: reviewMoment(source, policy, now),
    }));
    await tx.query(
      `UPDATE ledgerhook.access_sources SET review_at = review.at
       FROM json_to_recordset($1) AS review(id text, at bigint)
       WHERE access_sources.id = review.id AND review.at < coalesce(review_at, review.at + 1)`,
      [JSON.stringify(reviews)],
    );
  }
}
