import { referringPayers } from '@ledgerhook/customers';
import { customerOf, type Policy, type Source, type Suspension } from '@ledgerhook/entitlements';
import { distinct } from '@ledgerhook/platform';

// Credits are held by the subscription or purchase that earned them, so that they follow it to a new
// owner. An operator's credits and the default plan's allowance are held by a customer id.

export function holderOf(customer: string): string {
  return `customer:${customer}`;
}

/**
 * Whose credits an id stands for. A Stripe customer that pays for just one owner stands for that
 * owner, unless only `client_reference_id` names the owner: a buyer can set that to anything.
 */
export function ownerBehind(id: string, sources: readonly Source[], policy: Policy): string {
  const [owner, ...others] = distinct(sources.map(customerOf));
  if (owner === undefined || owner === id || others.length > 0) return id;
  return referringPayers(sources, policy).size > 0 ? id : owner;
}

/**
 * The ids whose suspension freezes the whole account. Suspending a payer that only a client reference
 * ties to the owner freezes just the credits that it paid for.
 */
export function idsAnsweringFor({ customer, ids, sources, policy }: Owned): string[] {
  const referring = referringPayers(
    sources.filter(({ owner }) => owner === customer),
    policy,
  );
  if (referring.size === 0) return ids;
  const theirs = idsOfPayers(sources.filter(({ payer }) => referring.has(payer)));
  return ids.filter((id) => !theirs.includes(id));
}

interface Owned {
  customer: string;
  ids: string[];
  sources: Source[];
  policy: Policy;
}

function idsOfPayers(sources: readonly Source[]): string[] {
  return distinct(sources.flatMap(({ payer, ownerHints }) => [payer, ownerHints.payerAccount]));
}

/** The ids that share one balance and one set of idempotency keys: the owner's and its payers'. */
export function idsOf(requestedAs: string, owner: string, sources: readonly Source[]): string[] {
  return distinct([owner, requestedAs, ...idsOfPayers(sources)]);
}

export function holdersOf(ids: readonly string[], sources: readonly Source[]): string[] {
  return [...ids.map(holderOf), ...sources.map(({ id }) => id)];
}

interface Suspendable {
  ids: readonly string[];
  sources: readonly Source[];
  /** Those of all the ids. */
  suspensions: readonly Suspension[];
}

/** The holders whose credits a suspension freezes at this moment. */
export function frozenHolders({ ids, sources, suspensions }: Suspendable, at: number): string[] {
  const isOn = ({ startsAt, endsAt }: Suspension): boolean =>
    startsAt <= at && at < (endsAt ?? Infinity);
  return holdersOf(
    suspensions.some(isOn) ? ids : [],
    sources.filter((source) => source.suspensions.some(isOn)),
  );
}
