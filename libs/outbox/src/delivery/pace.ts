import { isAccepted, retryAfterMs, type Reply } from './retries.js';

const CALLS_AT_ONCE = 32;

// A refusal may be about that one message, so it takes many more to show that a destination is down.
const DOWN_AFTER_UNAVAILABLE = 10;
const DOWN_AFTER_FAILED = 250;
const UNAVAILABLE_STATUSES = [null, 429, 502, 503, 504];

const PROBE_CANDIDATES = 500;
const FIRST_REST_MS = 1000;
const REST_MS_MAX = 10_000;
const ASKED_REST_MS_MAX = 5 * 60_000;

/** How a destination has fared since it last accepted a message. */
export interface Pace {
  /** Different deliveries, so that one refused again and again does not make it count as down. */
  failed: readonly number[];
  unavailable: number;
  probes: number;
  restsUntilMs: number;
}

/** Take `count` deliveries: the least tried of the `among` at one end of those that are due. */
export interface Calls {
  count: number;
  among: number;
  newestFirst: boolean;
}

export const HEALTHY: Pace = { failed: [], unavailable: 0, probes: 0, restsUntilMs: 0 };

export function isDown({ failed, unavailable }: Pace): boolean {
  return unavailable >= DOWN_AFTER_UNAVAILABLE || failed.length >= DOWN_AFTER_FAILED;
}

export function paceAfter(pace: Pace, deliveryId: number, reply: Reply, now: Date): Pace {
  if (isAccepted(reply)) return HEALTHY;
  const isCounted = isDown(pace) || pace.failed.includes(deliveryId);
  const unavailable = pace.unavailable + Number(UNAVAILABLE_STATUSES.includes(reply.status));
  const after = isCounted ? pace : { ...pace, unavailable, failed: [...pace.failed, deliveryId] };
  if (!isDown(after)) return after;
  const restMs = Math.max(
    Math.min(FIRST_REST_MS * 2 ** pace.probes, REST_MS_MAX),
    Math.min(retryAfterMs(reply, now), ASKED_REST_MS_MAX),
  );
  return { ...after, restsUntilMs: now.getTime() + restMs };
}

/**
 * A destination that is down gets one call after each rest. These probes take the two ends of the
 * queue in turn, so that a run of messages that it refuses cannot hide those that it would accept.
 */
export function nextCalls(pace: Pace, inHand: number, now: Date): Calls {
  const free = CALLS_AT_ONCE - inHand;
  if (!isDown(pace)) return { count: free, among: free, newestFirst: false };
  const mayProbe = inHand === 0 && now.getTime() >= pace.restsUntilMs;
  return { count: mayProbe ? 1 : 0, among: PROBE_CANDIDATES, newestFirst: pace.probes % 2 === 0 };
}
