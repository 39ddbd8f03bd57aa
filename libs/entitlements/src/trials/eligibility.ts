import { customerOf, type Source } from '../access/source.js';
import { boughtWindows, isTrial, trialOf, type TrialOffer } from '../access/trials.js';
import type { Policy } from '../policy/policy.js';

export interface TrialFacts {
  /** The id that was asked about, and then its owner if it is a Stripe customer. */
  holders: string[];
  /** Those of all the customer's ids, with their whole past. */
  sources: Source[];
  /** A trial was started under one of the customer's ids, wherever it has moved since. */
  hadTrial: boolean;
  isSuspended: boolean;
}

export type Eligibility =
  | { outcome: 'start' }
  | { outcome: 'running'; trial: Source }
  | { outcome: 'refused'; why: string };

export function eligibility(
  { holders, sources, hadTrial, isSuspended }: TrialFacts,
  wanted: Omit<TrialOffer, 'endsAt'>,
  policy: Policy,
  now: number,
): Eligibility {
  const refused = (why: string): Eligibility => ({ outcome: 'refused', why });
  if (isSuspended) return refused('This customer is suspended.');
  const trials = sources.filter(isTrial);
  const trial = trials.find(
    (source) => holders.includes(customerOf(source)) && trialOf(source).endsAt > now,
  );
  if (trial) return { outcome: 'running', trial };
  // A purchase counts however long ago it ended.
  const bought = boughtWindows(sources, holders[0]!, { ...wanted, endsAt: 0 }, policy);
  // A trial at Stripe that ended with no payment was no purchase.
  const hasBought = bought.some(
    ({ reason, endsAt }) =>
      (reason !== 'trial' && reason !== 'renewing') || (endsAt ?? Infinity) > now,
  );
  if (hasBought) return refused('This customer has bought a plan, so it gets no trial.');
  return hadTrial || trials.length > 0
    ? refused('This customer has had its trial.')
    : { outcome: 'start' };
}
