import { backoffMs, DAY_SECONDS, HOUR_SECONDS } from '@ledgerhook/platform';

// The 19 waits add up to between 66 and 83 hours.
const ATTEMPTS_MAX = 20;
export const RETRY_SPAN_MS = 3 * DAY_SECONDS * 1000;

const FIRST_RETRY_MS = 5000;
const RETRY_MS_MAX = 12 * HOUR_SECONDS * 1000;
/** Takes up to a fifth off each wait. */
const JITTER_SCALE = 0.4;

export const DELIVERY_STATES = ['pending', 'delivered', 'dead'] as const;
export type DeliveryState = (typeof DELIVERY_STATES)[number];

export type Reply = { status: number; retryAfter?: string } | { status: null; error: string };

export interface Attempt {
  at: string;
  status: number | null;
  error: string | null;
}

export interface DeliveryRef {
  id: number;
  lease: string;
  failures: number;
}

/** How one turn at a delivery ended. */
export interface Conclusion extends DeliveryRef {
  state: DeliveryState;
  nextAttemptAt: Date | null;
  /** Null where we broke off the call ourselves, which uses up nothing. */
  attempt: Attempt | null;
}

export function isAccepted({ status }: Reply): boolean {
  return status !== null && status >= 200 && status < 300;
}

/** Zero where the reply names no wait, or none that can be read. */
export function retryAfterMs(reply: Reply, now: Date): number {
  const header = (reply.status !== null && reply.retryAfter) || '';
  // HTTP's dates begin with the day's name, and are in GMT even where they do not say so.
  const dateMs = /^[A-Z][a-z]{2}/.test(header)
    ? Date.parse(header.endsWith('GMT') ? header : `${header} GMT`)
    : NaN;
  const waitMs = /^\d+$/.test(header) ? Number(header) * 1000 : dateMs - now.getTime();
  return waitMs > 0 ? Math.min(waitMs, RETRY_MS_MAX) : 0;
}

// Neither the body nor `Location` is quoted: both often repeat the URL that was called.
function errorOf(reply: Reply): string {
  if (reply.status === null) return reply.error;
  const isRedirect = reply.status >= 300 && reply.status < 400;
  return `Answered ${reply.status}${isRedirect ? '; redirects are not followed' : ''}.`;
}

export function concluded(
  { id, lease, failures }: DeliveryRef,
  reply: Reply,
  now: Date,
  jitter: number,
): Conclusion {
  const error = isAccepted(reply) ? null : errorOf(reply);
  const attempt = { at: now.toISOString(), status: reply.status, error };
  const ended = { id, lease, attempt, nextAttemptAt: null };
  if (error === null) return { ...ended, failures, state: 'delivered' };

  const failed = { ...ended, failures: failures + 1 };
  if (failed.failures >= ATTEMPTS_MAX) return { ...failed, state: 'dead' };
  const waitMs = Math.max(
    backoffMs(failed.failures, FIRST_RETRY_MS, RETRY_MS_MAX, jitter * JITTER_SCALE),
    retryAfterMs(reply, now),
  );
  return { ...failed, state: 'pending', nextAttemptAt: new Date(now.getTime() + waitMs) };
}

export function brokenOff({ id, lease, failures }: DeliveryRef, now: Date): Conclusion {
  return { id, lease, failures, state: 'pending', nextAttemptAt: now, attempt: null };
}
