import type { SandboxAccount } from '@ledgerhook/sandbox';
import type { Api } from './api.js';
import type { Ledgerhook, perTest } from './ledgerhook.js';
import { newShop, SHOP_POLICY } from './shop.js';
import { items } from './stripe.js';
import { until } from './wait.js';

export function ended(api: Api, id: number) {
  return until(
    `reconciliation ${id} has ended`,
    async () => {
      const run = await api.call(`/v1/admin/reconciliations/${id}`);
      return run.state !== 'running' && run;
    },
    90_000,
  );
}

export async function begin(api: Api, json: object = {}): Promise<number> {
  return (await api.call('/v1/admin/reconciliations', { json })).id;
}

export async function reconcile(api: Api, json: object = {}) {
  return ended(api, await begin(api, json));
}

/** Lets time pass at Stripe and here alike. */
export function pass(account: SandboxAccount, ledgerhook: Ledgerhook, seconds: number) {
  account.advance(seconds);
  ledgerhook.clock.set(account.now);
}

export const NO_EVENTS = { status: 200, body: { object: 'list', data: [], has_more: false } };

export const shopsOn =
  ({ start, serve }: ReturnType<typeof perTest>) =>
  async (account = newShop(), options = {}) => {
    const stripe = await serve(account);
    const ledgerhook = await start({
      now: account.now,
      policy: SHOP_POLICY,
      stripe: stripe.url,
      ...options,
    });
    const subscribe = async (price = 'pro') => {
      const ids = account.checkout({ items: items(price) });
      const events = account.takeEvents();
      await ledgerhook.deliverTogether(events);
      return { ...ids, subscription: ids.subscription!, events };
    };
    const hideEvents = () =>
      stripe.intercept(({ path }) => (path === '/v1/events' ? NO_EVENTS : undefined));
    return { account, stripe, ledgerhook, subscribe, hideEvents };
  };

export const allows = async (ledgerhook: Ledgerhook, customer: string) =>
  (await ledgerhook.check(customer, 'sso')).allowed;
export const kinds = async (ledgerhook: Ledgerhook, what: string) =>
  (await ledgerhook.list(what))
    .map(({ kind }: { kind: string }) => kind)
    .sort((a: string, b: string) => a.localeCompare(b));

export const objectsOf = (ledgerhook: Ledgerhook) =>
  ledgerhook.sql('SELECT id, facts FROM ledgerhook.stripe_objects ORDER BY id');
