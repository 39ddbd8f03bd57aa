import type { FetchRequest, Observation } from '@ledgerhook/billing';
import { backoffMs } from '@ledgerhook/platform';
import type { Attempt, EventState } from '../stored-event.js';

const ATTEMPTS_MAX = 12;
const FIRST_RETRY_MS = 1000;
const RETRY_MS_MAX = 30 * 60_000;
const REQUEST_FETCH_AGAIN_MS = 5 * 60_000;

export interface Contents {
  observations: Observation[];
  fetchRequest: FetchRequest | undefined;
}

export interface PendingEvent {
  seq: number;
  customerId: string | null;
  bytes: number;
  failures: number;
  receivedAtMs: number;
  /** The batch that can hold its result. Null for an event with a state row. */
  resultBatchId: number | null;
  /** Set if a reconciliation listed the event, and no webhook brought it. */
  reconciliationId: number | null;
  wasMissed: boolean;
  /** For an event that an operator has replayed, its attempts so far. Null for any other. */
  attemptsBeforeReplay: Attempt[] | null;
  /** What its payload holds, if this process read that on receipt. */
  contents?: Contents;
}

/** How one attempt at an event ended. */
export interface Conclusion {
  event: PendingEvent;
  state: EventState;
  outcome: string | null;
  reason: string | null;
  /** Set while the event stays pending. */
  retryInMs?: number;
  /** Waiting for a fetch is not recorded as an attempt. */
  attempt?: Omit<Attempt, 'at'>;
}

type Verdict = Required<Pick<Attempt, 'outcome' | 'rule'>>;

/** A replay keeps the event's own rule, and one that was never applied stays `stale` or `refused`. */
function verdictOfReplay({ attemptsBeforeReplay }: PendingEvent, repeated: Verdict): Verdict {
  const first = attemptsBeforeReplay?.find(({ rule }) => rule);
  if (!first) return repeated;
  const wasSetAside = first.outcome === 'stale' || first.outcome === 'refused';
  return { outcome: wasSetAside ? first.outcome : repeated.outcome, rule: first.rule! };
}

export function processed(
  event: PendingEvent,
  verdict: Verdict & { caveat: string | null },
): Conclusion {
  const { outcome, rule } =
    verdict.outcome === 'repeated' ? verdictOfReplay(event, verdict) : verdict;
  return { event, state: 'processed', outcome, reason: verdict.caveat, attempt: { outcome, rule } };
}

export function ignored(event: PendingEvent, reason: string): Conclusion {
  return { event, state: 'ignored', outcome: null, reason, attempt: { outcome: 'ignored' } };
}

/** The fetch finishes the event. If the fetch request is lost, the event makes it again. */
export function awaitingFetch(event: PendingEvent): Conclusion {
  return {
    event,
    state: 'pending',
    outcome: 'awaiting_read',
    reason: 'Waiting to read its object from Stripe.',
    retryInMs: REQUEST_FETCH_AGAIN_MS,
  };
}

export function dead(event: PendingEvent, error: string): Conclusion {
  const attempt = { outcome: 'failed', error };
  return { event, state: 'dead', outcome: 'failed', reason: error, attempt };
}

/** A retry after `retryInMs`, or a dead event if that is null. */
export function failed(
  event: PendingEvent,
  error: string,
  retryInMs = retryDelayMs(event.failures + 1),
): Conclusion {
  const conclusion = dead(event, error);
  return retryInMs === null ? conclusion : { ...conclusion, state: 'pending', retryInMs };
}

function retryDelayMs(failures: number): number | null {
  if (failures >= ATTEMPTS_MAX) return null;
  return backoffMs(failures, FIRST_RETRY_MS, RETRY_MS_MAX, Math.random());
}
