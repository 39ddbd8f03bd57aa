import type { Reason } from '@ledgerhook/client';
import type { CustomLimits } from './phases.js';

export type { Reason };

/** From `startsAt` up to `endsAt`, a plan is held or is refused. `reason` says which, and why. */
export interface SourceWindow {
  /** Null for custom limits, and while a payment is under way for something that we have not seen yet. */
  plan: string | null;
  limits?: CustomLimits;
  quantity: number;
  startsAt: number;
  endsAt: number | null;
  reason: Reason;
  estimated?: true;
  underReview?: true;
  /** The suspension that takes the place of a window. */
  suspension?: string;
}

export const ACCESS_REASONS = new Set<Reason>([
  'default',
  'trial',
  'subscribed',
  'renewing',
  'grace',
  'purchase',
  'grant',
]);

/** False for a window that says why a plan is refused. */
export function givesAccess({ reason }: { reason: Reason }): boolean {
  return ACCESS_REASONS.has(reason);
}

/** Whether it gives a plan, and not custom limits or a refusal. */
export function givesPlan(window: SourceWindow): boolean {
  return givesAccess(window) && window.plan !== null;
}

/** The windows that give a plan at this moment. */
export function windowsAt({ windows }: { windows: SourceWindow[] }, at: number): SourceWindow[] {
  return windows.filter(
    (window) => givesPlan(window) && window.startsAt <= at && at < (window.endsAt ?? Infinity),
  );
}

export interface Suspension {
  id: string;
  startsAt: number;
  endsAt: number | null;
}

/** Turns the part of each window that a suspension covers into a refusal. */
export function suspended(
  windows: SourceWindow[],
  { id, startsAt, endsAt }: Suspension,
): SourceWindow[] {
  return windows.flatMap((window) => {
    const from = Math.max(window.startsAt, startsAt);
    const to = Math.min(window.endsAt ?? Infinity, endsAt ?? Infinity);
    if (!givesAccess(window) || to <= from) return [window];
    const { plan, quantity, limits } = window;
    const parts: SourceWindow[] = [
      {
        plan,
        quantity,
        startsAt: from,
        endsAt: to === Infinity ? null : to,
        reason: 'suspended',
        suspension: id,
        ...(limits && { limits }),
      },
    ];
    if (window.startsAt < from) parts.unshift({ ...window, endsAt: from });
    if (to < (window.endsAt ?? Infinity)) parts.push({ ...window, startsAt: to });
    return parts;
  });
}
