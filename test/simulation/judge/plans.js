// The judge is written from the docs and imports nothing of the product. It keeps no state and
// builds no windows: it looks at the true history and answers for one moment.
import { DAY, HOUR, POLICY } from '../shop.js';

const DEFAULTS = {
  renewalLeeway: '24h',
  grace: '7d',
  invoicedGrace: '30d',
  collectionPaused: 'paid_period',
  subscriptionRefund: 'keep',
  openDispute: 'review',
};

export const PLANS = Object.values(POLICY.plans);
export const FEATURES = [...new Set(PLANS.flatMap(({ features = {} }) => Object.keys(features)))];

export const secondsOf = (text) => parseInt(text) * (text.endsWith('d') ? DAY : HOUR);
export const rulesOf = (plan) => ({ ...DEFAULTS, ...plan?.access });

export function planOf({ id, lookupKey, product }) {
  const naming = (name) => PLANS.find(({ stripe }) => stripe?.includes(name));
  return naming(id) ?? naming(lookupKey) ?? naming(product);
}

/** What the plans held, each `{ plan, quantity }`, come to for one feature. */
export function featureOf(feature, held) {
  const given = [{ plan: POLICY.plans[POLICY.defaultPlan], quantity: 1 }, ...held]
    .map(({ plan, quantity }) => ({ value: plan.features?.[feature], plan, quantity }))
    .filter(({ value }) => value !== undefined);
  if (given.length === 0) return { allowed: false, limit: null };
  if (given.some(({ value }) => value === true || value === 'unlimited'))
    return { allowed: true, limit: null };
  let [flat, perUnit, added] = [0, 0, 0];
  for (const { value, plan, quantity } of given) {
    const amount = value.perUnit ? value.perUnit * quantity : value;
    if (plan.addOn) added += amount;
    else if (value.perUnit) perUnit += amount;
    else flat = Math.max(flat, amount);
  }
  return { allowed: true, limit: Math.max(flat, perUnit) + added };
}
