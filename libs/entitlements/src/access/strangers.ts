import { referringPayers } from '@ledgerhook/customers';
import type { Policy } from '../policy/policy.js';
import type { Source } from './source.js';
import { givesAccess, windowsAt } from './windows.js';

/**
 * Of one owner's sources, those that a buyer attached with `client_reference_id` although someone
 * else was paying for that owner. They give their plan, but their bills and debts are the buyer's.
 */
export function strangersIn(sources: readonly Source[], policy: Policy): Source[] {
  const referring = referringPayers(sources, policy);
  const purchases = sources.filter(({ type }) => type !== 'grant');
  const wasPayingAt = ({ since, windows }: Source, at: number): boolean =>
    since <= at &&
    windows.some((window) => givesAccess(window) && (window.endsAt ?? Infinity) > at);
  return purchases.filter(
    ({ payer, since }) =>
      referring.has(payer) &&
      purchases.some(
        (other) =>
          other.payer !== payer && (!referring.has(other.payer) || wasPayingAt(other, since)),
      ),
  );
}

/**
 * The same as `strangersIn`, at one moment. A buyer who came while the customer had a grant or a trial
 * also counts as a stranger, but only while that lasts: it may be the customer's own first purchase.
 */
export function strangersAt(
  customer: string,
  sources: readonly Source[],
  policy: Policy,
  at: number,
): Source[] {
  const owned = sources.filter(({ owner }) => owner === customer);
  const referring = referringPayers(owned, policy);
  if (referring.size === 0) return [];
  const given = sources
    .filter(({ type, payer }) => type === 'grant' && !referring.has(payer))
    .flatMap((grant) => windowsAt(grant, at))
    .filter(({ plan }) => !policy.plan(plan!)?.addOn);
  const strangers = strangersIn(owned, policy);
  return owned.filter(
    (source) =>
      strangers.includes(source) ||
      (referring.has(source.payer) && given.some(({ startsAt }) => startsAt <= source.since)),
  );
}
