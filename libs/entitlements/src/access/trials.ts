import { referringPayers } from '@ledgerhook/customers';
import { DAY_SECONDS } from '@ledgerhook/platform';
import { giftsOf, isAtLeast } from '../policy/gifts.js';
import type { Plan, Policy } from '../policy/policy.js';
import type { Phase } from './phases.js';
import {
  customerIdsOf,
  customerOf,
  grantUpdate,
  underPolicy,
  type Source,
  type SourceUpdate,
} from './source.js';
import { givesAccess, type SourceWindow } from './windows.js';

// A trial that the application starts is a grant that reads as `trial`. So it follows its customer
// to a new id as any grant does, and an operator can revoke it.

export const TRIAL_ID_PREFIX = 'trial';
// After a trial, Stripe calls a subscription active for up to this long before it tries to charge.
const FIRST_CHARGE_SECONDS_MAX = 3 * DAY_SECONDS;

export function isTrial({ type, id }: Source): boolean {
  return type === 'grant' && id.startsWith(`${TRIAL_ID_PREFIX}_`);
}

export function trialPhases(
  plan: string,
  quantity: number,
  startsAt: number,
  endsAt: number,
): Phase[] {
  const items = [{ plan, quantity, price: plan, product: null, lookupKey: null, through: endsAt }];
  const first: Phase = {
    startsAt,
    estimated: false,
    standing: 'granted_trial',
    items,
    stopsAt: null,
  };
  return [first, { ...first, startsAt: endsAt, standing: 'expired' }];
}

export interface TrialOffer {
  plan: string;
  quantity: number;
  endsAt: number;
}

/** Its end is the present one, which a purchase or an operator may have brought forward. */
export function trialOf({ phases }: Source): TrialOffer {
  const { items, startsAt } = phases.at(-1)!;
  return { plan: items[0]!.plan!, quantity: items[0]!.quantity, endsAt: startsAt };
}

function limitOf({ features }: Plan, feature: string, quantity: number): number {
  const value = features.get(feature) ?? -1;
  if (typeof value === 'object') return value.perUnit * quantity;
  return typeof value === 'number' ? value : Infinity;
}

function paidWindows({ windows, lastEventAt }: Source): SourceWindow[] {
  const freeUntil = windows.findLast(({ reason }) => reason === 'trial')?.endsAt ?? -Infinity;
  return windows.filter(
    ({ reason, endsAt }) =>
      (reason === 'subscribed' || reason === 'purchase') &&
      Math.min(endsAt ?? Infinity, lastEventAt) > freeUntil + FIRST_CHARGE_SECONDS_MAX,
  );
}

/** Whether the window gives all that the trial does until the trial's end. */
function makesUpFor(window: SourceWindow, trial: TrialOffer, policy: Policy): boolean {
  const [bought, tried] = [window.plan, trial.plan].map((name) => name && policy.plan(name));
  if (!bought || !tried || (window.endsAt ?? Infinity) < trial.endsAt) return false;
  return (
    [...tried.features.keys()].every(
      (name) => limitOf(bought, name, window.quantity) >= limitOf(tried, name, trial.quantity),
    ) &&
    // A trial earns no credits, so only its allowances can be lost.
    giftsOf({ ...tried, credits: {} }).every((gift) =>
      giftsOf(bought).some((other) => isAtLeast(other, gift)),
    )
  );
}

/**
 * When the customer had a plan from Stripe that counts against this trial, which an add-on and the
 * default plan do not. Anyone can name a customer by `client_reference_id`, so such a purchase counts
 * only if it is paid and makes up for the trial, or if its buyer is the trial's `holder`.
 */
export function boughtWindows(
  sources: readonly Source[],
  holder: string,
  trial: TrialOffer,
  policy: Policy,
): SourceWindow[] {
  const purchases = sources
    .filter(({ type }) => type !== 'grant')
    .map((source) => underPolicy(source, policy));
  const referring = referringPayers(purchases, policy);
  return purchases
    .flatMap((source) =>
      referring.has(source.payer) && source.payer !== holder
        ? paidWindows(source).filter((window) => makesUpFor(window, trial, policy))
        : source.windows,
    )
    .filter((window) => {
      const plan = window.plan === null ? null : policy.plan(window.plan);
      const wasGiven = givesAccess(window) || window.reason === 'suspended';
      return wasGiven && plan && !plan.addOn && plan !== policy.defaultPlan;
    });
}

/**
 * Ends each trial where its customer's first purchase begins. A trial for days 1 to 14 and a purchase
 * on day 5 leave days 1 to 5. The end never moves back, so a cancellation does not revive the trial.
 */
export function trialsToEnd(sources: readonly Source[], policy: Policy): SourceUpdate[] {
  return sources.filter(isTrial).flatMap((trial) => {
    const { id, payer, since, phases, lastEventAt } = trial;
    const own = sources.filter((source) => customerIdsOf(source).includes(customerOf(trial)));
    const boughtAt = boughtWindows(own, payer, trialOf(trial), policy)
      .filter(({ endsAt }) => (endsAt ?? Infinity) > since)
      .reduce((first, { startsAt }) => Math.min(first, Math.max(since, startsAt)), Infinity);
    if (boughtAt >= trialOf(trial).endsAt) return [];
    const ended: Phase[] = [
      ...phases,
      { ...phases.at(-1)!, startsAt: boughtAt, standing: 'expired' },
    ];
    return grantUpdate({ id, payer, phases: ended }, lastEventAt);
  });
}
