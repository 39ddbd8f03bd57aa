import type { AccountOptions } from '@ledgerhook/sandbox';
import { POLICY } from './ledgerhook.js';
import { newAccount } from './stripe.js';

export const SHOP_POLICY = `${POLICY}
  export_pack: { addOn: true, stripe: [price_export], features: { export: true } }
  themes: { addOn: true, stripe: [price_themes], features: { themes: true } }
  pass: { stripe: [price_pass], duration: 30d, features: { sso: true } }
  strict:
    stripe: [price_strict]
    features: { audit: true }
    access: { subscriptionRefund: revoke, openDispute: suspend }
  metered:
    stripe: [price_metered]
    credits: { calls: 1000 }
    allowances: { exports: { amount: 20, every: month } }
  top_up: { addOn: true, stripe: [price_top_up], credits: { calls: 100 } }
`;

/** An account that also sells the one-time and metered prices of `SHOP_POLICY`. */
export function newShop(options: Partial<AccountOptions> = {}) {
  const account = newAccount(options);
  for (const name of ['export', 'themes', 'pass', 'top_up']) {
    account.createPrice({ id: `price_${name}`, amount: 10_000, interval: null });
  }
  for (const name of ['strict', 'metered'])
    account.createPrice({ id: `price_${name}`, amount: 2000 });
  return account;
}
