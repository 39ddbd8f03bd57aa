import { backoffMs } from '@ledgerhook/platform';
import type { Attempt, EventState } from '../stored-event.js';

export const ATTEMPTS_MAX = 12;
/** Each of these has cost a process, so there are fewer. */
export const CRASHES_MAX = 3;

const FIRST_RETRY_MS = 1000;
const RETRY_MS_MAX = 30 * 60_000;
const ASK_AGAIN_MS = 5 * 60_000;

export interface EventRef {
  seq: number;
  failures: number;
  /** Of the reconciliation that listed it, if no webhook brought it. */
  reconciliationId?: number | null;
  wasMissed?: boolean;
}

/** How one attempt at an event ended. */
export interface Conclusion extends EventRef {
  state: EventState;
  outcome: string | null;
  reason: string | null;
  nextAttemptAt: Date | null;
  /** None where the event only waits, which uses up nothing. */
  attempts: Attempt[];
}

export function processed(
  { seq, failures }: EventRef,
  { outcome, rule, caveat }: { outcome: string; rule: string; caveat: string | null },
  now: Date,
): Conclusion {
  const attempts = [{ at: now.toISOString(), outcome, rule }];
  return {
    seq,
    failures,
    state: 'processed',
    outcome,
    reason: caveat,
    nextAttemptAt: null,
    attempts,
  };
}

export function ignored({ seq, failures }: EventRef, reason: string, now: Date): Conclusion {
  const attempts = [{ at: now.toISOString(), outcome: 'ignored' }];
  return { seq, failures, state: 'ignored', outcome: null, reason, nextAttemptAt: null, attempts };
}

/** The read finishes the event. Should the read be lost, the event asks for it again. */
export function awaitingRead({ seq, failures }: EventRef, now: Date): Conclusion {
  return {
    seq,
    failures,
    state: 'pending',
    outcome: 'awaiting_read',
    reason: 'Waiting to read its object from Stripe.',
    nextAttemptAt: new Date(now.getTime() + ASK_AGAIN_MS),
    attempts: [],
  };
}

export function dead({ seq, failures }: EventRef, error: string, now: Date): Conclusion {
  const attempts = [{ at: now.toISOString(), outcome: 'failed', error }];
  return {
    seq,
    failures: failures + 1,
    state: 'dead',
    outcome: 'failed',
    reason: error,
    nextAttemptAt: null,
    attempts,
  };
}

export function failed(event: EventRef, error: string, now: Date, jitter: number): Conclusion {
  const conclusion = dead(event, error, now);
  if (conclusion.failures >= ATTEMPTS_MAX) return conclusion;
  const waitMs = backoffMs(conclusion.failures, FIRST_RETRY_MS, RETRY_MS_MAX, jitter);
  return { ...conclusion, state: 'pending', nextAttemptAt: new Date(now.getTime() + waitMs) };
}
