import { subjectOfDestination, type AlertKind, type Condition } from '@ledgerhook/alerts';
import { DAY_SECONDS, HOUR_SECONDS, MINUTE_SECONDS, minuteText, sumOf } from '@ledgerhook/platform';
import type { ActivityName, ActivityCount } from '@ledgerhook/webhook';
import type { Stats } from './stats.js';
import { isUnusualSilence, SILENCE_SECONDS_MIN } from './silence.js';

const INBOX_WAIT_SECONDS = 5 * MINUTE_SECONDS;
const OUTBOX_WAIT_SECONDS = 15 * MINUTE_SECONDS;
/** Most differences come from a tie or a truncated list, and the next event closes them. */
const DIFFERENCE_WAIT_SECONDS = 5 * MINUTE_SECONDS;
const BAD_SIGNATURES_AN_HOUR = 5;
const SIGNATURES_GOOD_FOR_SECONDS = 15 * MINUTE_SECONDS;

export const CONDITION_KINDS = [
  'dead_events',
  'inbox_backlog',
  'dead_deliveries',
  'outbox_backlog',
  'open_differences',
  'webhooks_silent',
  'bad_signatures',
  'live_events_at_test',
  'reconciliation_overdue',
  'action_stuck',
] as const satisfies AlertKind[];

export const SIGNALS = [
  'received',
  'duplicates',
  'bad_signature',
  'stale_signature',
  'live_at_test',
] as const satisfies ActivityName[];
type SignalCounts = ActivityCount<(typeof SIGNALS)[number]>[];

function condition(
  kind: (typeof CONDITION_KINDS)[number],
  subject: string,
  message: string,
  lastEventAt: Date,
  shouldRaise = true,
): Condition {
  return { kind, subject, customer: null, message, lastEventAt, shouldRaise };
}

const secondsSince = (moment: Date, now: Date): number => (now.getTime() - moment.getTime()) / 1000;

const counted = (count: number, one: string, many: string): string =>
  `${count} ${count === 1 ? one : many}`;
const total = (counts: ActivityCount[]): number => sumOf(counts, ({ count }) => count);
const named = (counts: SignalCounts, ...names: (typeof SIGNALS)[number][]): SignalCounts =>
  counts.filter(({ name }) => names.includes(name));
/** The epoch, if there are no counts. */
const lastOf = (counts: ActivityCount[]): Date =>
  new Date(counts.reduce((last, { lastMs }) => Math.max(last, lastMs), 0));
const lastWebhookAt = (counts: SignalCounts): Date =>
  lastOf(named(counts, 'received', 'duplicates'));

export function* queueConditions(
  { inbox, outbox, differences }: Stats,
  now: Date,
): Generator<Condition> {
  if (inbox.lastDeadAt) {
    yield condition(
      'dead_events',
      'inbox',
      `${counted(inbox.dead, 'event is', 'events are')} dead.`,
      inbox.lastDeadAt,
    );
  }
  if (inbox.waitingSince && secondsSince(inbox.waitingSince, now) >= INBOX_WAIT_SECONDS) {
    const message = `${counted(inbox.pending, 'event is', 'events are')} pending, the oldest since ${minuteText(inbox.waitingSince)}.`;
    yield condition('inbox_backlog', 'inbox', message, inbox.waitingSince);
  }
  for (const {
    destinationId,
    url,
    isAboutDeliveries,
    pending,
    dead,
    waitingSince,
    lastDeadAt,
  } of outbox) {
    // Otherwise two destinations that are down would keep each other's alerts open permanently.
    if (isAboutDeliveries) continue;
    const subject = subjectOfDestination(destinationId);
    const deliveries = (count: number): string => counted(count, 'delivery is', 'deliveries are');
    const to = `destination ${destinationId} (${url})`;
    if (lastDeadAt)
      yield condition(
        'dead_deliveries',
        subject,
        `${deliveries(dead)} dead for ${to}.`,
        lastDeadAt,
      );
    if (waitingSince && secondsSince(waitingSince, now) >= OUTBOX_WAIT_SECONDS) {
      const message = `${deliveries(pending)} pending for ${to}, the oldest since ${minuteText(waitingSince)}.`;
      yield condition('outbox_backlog', subject, message, waitingSince);
    }
  }
  const { withoutAlert, firstAt, lastAt } = differences;
  if (firstAt && lastAt) {
    const message = `${counted(withoutAlert, 'difference is', 'differences are')} open, the oldest since ${minuteText(firstAt)}.`;
    yield condition(
      'open_differences',
      'differences',
      message,
      lastAt,
      secondsSince(firstAt, now) >= DIFFERENCE_WAIT_SECONDS,
    );
  }
}

export function overdueRun({ lastReconciledAt }: Stats, missedAt: Date | null): Condition[] {
  if (!missedAt) return [];
  const since = lastReconciledAt ? `since ${minuteText(lastReconciledAt)}` : 'yet';
  return [
    condition(
      'reconciliation_overdue',
      'reconciliation',
      `No reconciliation has completed ${since}.`,
      missedAt,
    ),
  ];
}

export function isQuiet(counts: SignalCounts, now: Date): boolean {
  return secondsSince(lastWebhookAt(counts), now) >= SILENCE_SECONDS_MIN;
}

/** `counts` cover the last day or, if `isQuiet`, everything that is kept. */
export function* webhookConditions(counts: SignalCounts, now: Date): Generator<Condition> {
  const within = (seconds: number, some: SignalCounts): SignalCounts =>
    some.filter(({ lastMs }) => secondsSince(new Date(lastMs), now) < seconds);
  const receivedAt = lastWebhookAt(counts);
  if (isQuiet(counts, now)) {
    const since = receivedAt.getTime() ? `since ${minuteText(receivedAt)}` : 'for over a month';
    const isUnusual = isUnusualSilence(
      named(counts, 'received'),
      receivedAt.getTime() / 1000,
      now.getTime() / 1000,
    );
    yield condition(
      'webhooks_silent',
      'webhooks',
      `No webhook has come ${since}, which is unusual for this account.`,
      receivedAt,
      isUnusual,
    );
  }

  // Stripe's retries grow further apart, so a pause ends the alert only once a good webhook has come.
  const bad = within(DAY_SECONDS, named(counts, 'bad_signature', 'stale_signature'));
  const lastBadAt = lastOf(bad);
  if (
    bad.length > 0 &&
    (secondsSince(lastBadAt, now) < SIGNATURES_GOOD_FOR_SECONDS || receivedAt < lastBadAt)
  ) {
    const since =
      receivedAt < lastBadAt
        ? 'No good webhook has come since.'
        : `Good webhooks have come again since, the last at ${minuteText(receivedAt)}. This alert ends 15 minutes after the last bad one.`;
    const message = `${counted(total(bad), 'webhook', 'webhooks')} had a bad or stale signature within a day, the last at ${minuteText(lastBadAt)}. ${since}`;
    yield condition(
      'bad_signatures',
      'webhooks',
      message,
      lastBadAt,
      total(within(HOUR_SECONDS, bad)) >= BAD_SIGNATURES_AN_HOUR,
    );
  }

  const live = within(DAY_SECONDS, named(counts, 'live_at_test'));
  if (live.length > 0) {
    const message = `This install is in test mode, and ignored ${counted(total(live), 'live event', 'live events')} within a day.`;
    yield condition('live_events_at_test', 'webhooks', message, lastOf(live));
  }
}

// A replayed event or delivery looks old at once, and a run that was missed while the service was
// down starts when it comes back. So these conditions must last a minute before they raise an alert.
const DELAYED_KINDS: AlertKind[] = ['inbox_backlog', 'outbox_backlog', 'reconciliation_overdue'];

/** `seenAt` comes from the previous call. It says when each condition was first seen. */
export function afterOneMinute(
  conditions: Condition[],
  seenAt: ReadonlyMap<string, Date>,
  now: Date,
): { conditions: Condition[]; seenAt: Map<string, Date> } {
  const stillSeenAt = new Map<string, Date>();
  const judged = conditions.map((one) => {
    if (!DELAYED_KINDS.includes(one.kind)) return one;
    const key = `${one.kind} ${one.subject}`;
    const first = seenAt.get(key) ?? now;
    stillSeenAt.set(key, first);
    return { ...one, shouldRaise: secondsSince(first, now) >= MINUTE_SECONDS };
  });
  return { conditions: judged, seenAt: stillSeenAt };
}
