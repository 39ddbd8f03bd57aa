import { groupBy, isoFromSeconds, sumOf } from '@ledgerhook/platform';
import { REFUSAL_CAUSES, type ActivityName, type RefusalCause } from './activity.js';
import type { ActivityCount } from './activity.store.js';

export interface Lag {
  /** How many events were measured. Replays are not. */
  events: number;
  /** @fractional */
  meanSeconds: number;
  /** @fractional */
  maxSeconds: number;
}

export interface ActivityBucket {
  /** The start of the bucket. The last one is still filling. */
  at: string;
  /** New events, ignored ones too. */
  received: number;
  duplicates: number;
  processed: number;
  /** Attempts, so an event that fails three times counts three times. */
  failed: number;
  refused: number;
  /** From creation at Stripe to receipt. */
  deliveryLag: Lag | null;
  /** From receipt to applied. */
  applyLag: Lag | null;
}

export interface ActivityView {
  bucketSeconds: number;
  data: ActivityBucket[];
}

export interface RefusalView {
  cause: RefusalCause;
  advice: string;
  count: number;
  firstAt: string;
  lastAt: string;
}

const ADVICE: Record<RefusalCause, string> = {
  missing_signature:
    'Stripe always signs, so these came from someone else, unless a proxy drops the Stripe-Signature header.',
  bad_signature:
    "Check that STRIPE_WEBHOOK_SECRET is this endpoint's signing secret, and that no proxy changes the body.",
  stale_signature:
    "The secret is right, but the time is over 5 minutes off. Check this server's clock.",
  not_an_event:
    'The body was signed with your secret, but is no Stripe event. Check what else has the secret.',
  too_large:
    "The body was over 2 MiB. If Stripe's dashboard shows a failed delivery, run a reconciliation.",
  overloaded:
    'Too many events were waiting for the database. Stripe sends them again; check its load.',
  not_stored:
    'The database did not commit in time. Stripe sends them again; check that it is up and takes writes.',
};

const total = (counts: readonly ActivityCount[]): number => sumOf(counts, ({ count }) => count);
const toMillisecond = (seconds: number): number => Math.round(seconds * 1000) / 1000;

function lagOf([bucket]: ActivityCount[]): Lag | null {
  if (!bucket) return null;
  return {
    events: bucket.count,
    meanSeconds: toMillisecond(bucket.sum / bucket.count),
    maxSeconds: toMillisecond(bucket.max),
  };
}

export function bucketsOf(
  counts: ActivityCount<ActivityName>[],
  starts: number[],
): ActivityBucket[] {
  const byStart = groupBy(counts, ({ startsAt }) => startsAt);
  return starts.map((start) => {
    const named = (...names: ActivityName[]): ActivityCount[] =>
      byStart.get(start)?.filter(({ name }) => names.includes(name)) ?? [];
    return {
      at: isoFromSeconds(start),
      received: total(named('received')),
      duplicates: total(named('duplicates')),
      processed: total(named('processed')),
      failed: total(named('failed')),
      refused: total(named(...REFUSAL_CAUSES)),
      deliveryLag: lagOf(named('delivery_lag')),
      applyLag: lagOf(named('apply_lag')),
    };
  });
}

/** Takes the counts oldest first, and gives the most frequent cause first. */
export function refusalsOf(counts: ActivityCount<RefusalCause>[]): RefusalView[] {
  return [...groupBy(counts, ({ name }) => name)]
    .map(([cause, buckets]) => ({
      cause,
      advice: ADVICE[cause],
      count: total(buckets),
      firstAt: new Date(buckets[0]!.firstMs).toISOString(),
      lastAt: new Date(buckets.at(-1)!.lastMs).toISOString(),
    }))
    .sort((a, b) => b.count - a.count);
}
