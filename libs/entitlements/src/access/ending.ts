import type { Source } from './source.js';
import { givesPlan, type Reason, type SourceWindow } from './windows.js';

export interface Ending {
  window: SourceWindow & { endsAt: number };
  reason: Reason;
}

function endOf(window: SourceWindow | undefined, windows: readonly SourceWindow[]): Ending | null {
  if (!window || window.endsAt === null) return null;
  const { plan, endsAt } = window;
  const reason =
    windows.find((next) => next.plan === plan && next.startsAt === endsAt)?.reason ?? 'expired';
  return { window: { ...window, endsAt }, reason };
}

/**
 * The last window of a source, if it is going to end. A paid-up subscription is expected to renew, so
 * it has no ending, unless it has an unpaid increase whose grace runs out.
 */
export function endingOf({ type, windows }: Pick<Source, 'type' | 'windows'>): Ending | null {
  let last: SourceWindow | undefined;
  for (const window of windows) {
    if (givesPlan(window) && (!last || (window.endsAt ?? Infinity) > (last.endsAt ?? Infinity)))
      last = window;
  }
  const ending = endOf(last, windows);
  if (type !== 'subscription' || ending?.reason !== 'expired') return ending;
  const increase = endOf(
    windows.findLast(({ reason }) => reason === 'grace'),
    windows,
  );
  return increase?.reason === 'payment_failed' ? increase : null;
}
