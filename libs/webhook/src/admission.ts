import type { Settings } from '@ledgerhook/settings';
import { actionOf, isMirrored, type StripeEvent } from '@ledgerhook/stripe';

export type IgnoreReason = 'other_mode' | 'unlisted_account' | 'unused_type';

/** Why a verified event is not ours to apply, or null if it is. */
export function reasonToIgnore(
  event: StripeEvent,
  { mode, connectedAccounts }: Pick<Settings, 'mode' | 'connectedAccounts'>,
): IgnoreReason | null {
  if (event.mode !== mode) return 'other_mode';
  if (event.account !== '' && !connectedAccounts.has(event.account)) return 'unlisted_account';
  // An upcoming invoice is only a preview, even where it has an id.
  if (!isMirrored(event.objectType) || actionOf(event.type) === 'invoice.upcoming')
    return 'unused_type';
  return null;
}
