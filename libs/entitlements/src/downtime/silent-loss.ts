import type { Source } from '../access/source.js';
import { givesAccess, windowsAt } from '../access/windows.js';

/**
 * When something that a subscription gave last ran out with no word from Stripe, or -Infinity. A
 * period ends on 1 April, the leeway on 2 April, and the newest event is of 1 March: that is 2 April.
 * A renewal, a payment or a withdrawn cancellation that we missed would have prevented it.
 */
export function lastSilentLoss(sources: readonly Source[], at: number): number {
  let last = -Infinity;
  for (const source of sources) {
    if (source.type !== 'subscription') continue;
    const held = windowsAt(source, at);
    for (const { plan, quantity, endsAt } of source.windows.filter(givesAccess)) {
      if (endsAt === null || endsAt > at || endsAt <= source.lastEventAt) continue;
      const isKept = held.some((window) => window.plan === plan && window.quantity >= quantity);
      const isSuspended = source.suspensions.some(({ startsAt }) => startsAt === endsAt);
      if (!isKept && !isSuspended) last = Math.max(last, endsAt);
    }
  }
  return last;
}
