import type { SandboxAccount } from '@ledgerhook/sandbox';
import type { Api } from './api.js';
import type { Ledgerhook } from './ledgerhook.js';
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
