import { commaList, type Environment } from './environment.js';

export const STRIPE_ACCOUNT_SETTINGS = [
  'STRIPE_SECRET_KEY',
  'STRIPE_ACCOUNT_ID',
  'STRIPE_CONNECTED_ACCOUNTS',
] as const;

export interface StripeAccounts {
  /** The ids in STRIPE_CONNECTED_ACCOUNTS. */
  connected: string[];
  /** Every account that the key can be used on. The empty id is the key's own account. */
  reachable: string[];
  /** The `Stripe-Context` header for each of those. Null unless the key is an organisation's. */
  contexts: ReadonlyMap<string, string> | null;
}

/** An entry of STRIPE_CONNECTED_ACCOUNTS is an id, or a path that ends in one: `acct_platform/acct_1`. */
export function stripeAccountsOf(
  environment: Pick<Environment, (typeof STRIPE_ACCOUNT_SETTINGS)[number]>,
): StripeAccounts {
  const {
    STRIPE_SECRET_KEY: key,
    STRIPE_ACCOUNT_ID: own,
    STRIPE_CONNECTED_ACCOUNTS: list,
  } = environment;
  const paths = new Map(
    (list ? commaList(list) : []).map((path) => [path.split('/').at(-1)!, path]),
  );
  const connected = [...paths.keys()];
  if (!/^[rs]k_org_/.test(key ?? ''))
    return { connected, reachable: ['', ...connected], contexts: null };
  // An organisation's key has no account of its own, so STRIPE_ACCOUNT_ID stands in for one.
  const contexts = new Map(own ? [['', own], ...paths] : paths);
  return { connected, reachable: [...contexts.keys()], contexts };
}
