import { z } from 'zod';
import type { SubscriptionFacts } from './facts.js';
import { allPages } from './further-reads.js';
import { metadata, parse } from './readers/fields.js';
import { readReversal } from './readers/money.js';
import { readSubscription } from './readers/subscription.js';
import type { StripeApi } from './stripe-api.js';

/** A refund keeps its idempotency key in this metadata, long after Stripe has forgotten the key. */
const MARK = 'ledgerhook_operation';

export type CancelWhen = 'now' | 'period_end';

export interface Payment {
  type: 'charge' | 'payment_intent';
  id: string;
  account: string;
}

export interface Refund {
  id: string;
  charge: string | null;
  status: string;
  created: number | null;
  amount: number | null;
  currency: string | null;
  /** The idempotency key of the operation that made it; null for anyone else's refund. */
  mark: string | null;
}

const marked = z.object({ metadata });

function readRefund(payload: unknown): Refund {
  const { id, facts, links } = readReversal('refund', payload);
  const marks = parse(marked, payload, 'refund').metadata;
  return { id, charge: links.charge ?? null, ...facts, mark: marks[MARK] ?? null };
}

export async function listRefunds(
  api: StripeApi,
  { type, id, account }: Payment,
): Promise<Refund[]> {
  const get = async (path: string): Promise<Record<string, unknown>> =>
    (await api.get(path, account)).reply;
  return (await allPages(`refunds?${type}=${encodeURIComponent(id)}&`, get)).map(readRefund);
}

/** With no amount, refunds all that is left. */
export async function createRefund(
  api: StripeApi,
  { type, id, account }: Payment,
  amount: number | null,
  idempotencyKey: string,
): Promise<Refund> {
  const form = { [type]: id, amount: amount ?? undefined, metadata: { [MARK]: idempotencyKey } };
  const { reply } = await api.call({
    method: 'POST',
    path: 'refunds',
    account,
    form,
    idempotencyKey,
  });
  return readRefund(reply);
}

export async function getSubscription(
  api: StripeApi,
  id: string,
  account: string,
): Promise<SubscriptionFacts> {
  const { reply } = await api.get(`subscriptions/${encodeURIComponent(id)}`, account);
  return readSubscription(reply).facts;
}

/** Stripe takes no idempotency key with a DELETE, and refuses a second one. */
export async function cancelSubscription(
  api: StripeApi,
  id: string,
  account: string,
  when: CancelWhen,
  idempotencyKey: string,
): Promise<void> {
  const path = `subscriptions/${encodeURIComponent(id)}`;
  await api.call(
    when === 'now'
      ? { method: 'DELETE', path, account }
      : { method: 'POST', path, account, form: { cancel_at_period_end: true }, idempotencyKey },
  );
}
