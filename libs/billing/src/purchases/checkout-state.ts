import type { CheckoutState } from '@ledgerhook/client';
import { givesAccess, type Source } from '@ledgerhook/entitlements';
import type { MirroredObject } from '../mirror/mirrored-object.js';

/** It is `failed` only once Stripe says that no money came: a buyer who sees that may pay again. */
export function checkoutState(
  checkout: MirroredObject<'checkout.session'> | undefined,
  sources: Source[],
  now: number,
): CheckoutState {
  if (!checkout) return 'unknown';
  const { id, facts, links, failedAt } = checkout;
  const own = sources.filter((source) =>
    [id, links.subscription, links.invoice].includes(source.id),
  );
  const isPaid = facts.status === 'complete' && facts.paymentStatus !== 'unpaid';
  const isLost = own.some(({ phases }) =>
    ['payment_failed', 'expired'].includes(phases.at(-1)?.standing ?? ''),
  );
  if (facts.status === 'expired' || (!isPaid && (failedAt !== null || isLost))) return 'failed';

  const hasGiven = ({ windows, completeFrom, lastEventAt }: Source): boolean =>
    completeFrom !== null ||
    windows.some((window) => givesAccess(window) && window.startsAt <= Math.max(now, lastEventAt));
  return own.some(hasGiven) || (facts.mode === 'setup' && facts.status === 'complete')
    ? 'ready'
    : 'processing';
}
