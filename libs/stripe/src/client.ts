import { errorText } from '@ledgerhook/platform';
import type { StripeAccounts } from '@ledgerhook/settings';
import Stripe from 'stripe';
import type { Payload } from './related-fetches.js';

const TIMEOUT_MS = 10_000;

/** Stripe is down, slow or busy. The same call may well succeed later. */
export class StripeOutage extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** Stripe answered, and the answer is no. */
export class StripeRefusal extends Error {
  constructor(
    message: string,
    readonly status?: number,
    readonly code?: string,
  ) {
    super(message);
  }
}

export interface StripeCall {
  method: 'GET' | 'POST' | 'DELETE';
  /** After `/v1/`. */
  path: string;
  /** Empty for the key's own account. */
  account: string;
  form?: Record<string, unknown>;
  idempotencyKey?: string;
  /** It only asks what the key may do, so a refusal is its answer and no failure. */
  isProbe?: true;
}

export type StripeReply = Stripe.Response<Payload>;

/** Makes one call. It throws a StripeOutage or a StripeRefusal if the call fails. */
export type Send = (call: StripeCall) => Promise<StripeReply>;

// Stripe's own message is left out, because for a bad key it quotes part of the key. The exception
// is an invalid write, where only that message says what is wrong.
function classified(error: unknown, { method, path }: StripeCall): unknown {
  if (!(error instanceof Stripe.errors.StripeError)) return error;
  const { statusCode: status, code } = error;
  const request = `${method} /v1/${path}`;
  const answer = `Stripe answered ${status}${code ? ` (${code})` : ''} to ${request}.`;
  if (status === undefined) return new StripeOutage(`Stripe gave no answer to ${request}.`);
  if (status >= 500 || status === 409 || status === 429 || code === 'rate_limit') {
    return new StripeOutage(answer, status);
  }
  const refusal = (advice: string): StripeRefusal =>
    new StripeRefusal(`${answer} ${advice}`.trim(), status, code);
  if (status === 401) return refusal('Check STRIPE_SECRET_KEY.');
  if (status === 403)
    return refusal(`Let STRIPE_SECRET_KEY ${method === 'GET' ? 'read' : 'write'} it.`);
  return refusal(method === 'GET' ? '' : errorText(error));
}

/** An organisation's key needs `Stripe-Context` on every call. Other keys name only a connected account. */
function accountOptions(account: string, { contexts }: StripeAccounts): Stripe.RequestOptions {
  if (!contexts) return account ? { stripeAccount: account } : {};
  const stripeContext = contexts.get(account) ?? account;
  if (stripeContext) return { stripeContext };
  throw new StripeRefusal(
    "An organisation's key needs to know the account. Set STRIPE_ACCOUNT_ID.",
  );
}

export function connect(key: string, base: URL | null, accounts: StripeAccounts): Send {
  const plain = base?.protocol === 'http:';
  const client = new Stripe(key, {
    telemetry: false,
    // Retries are scheduled in PostgreSQL, where they survive a restart.
    maxNetworkRetries: 0,
    timeout: TIMEOUT_MS,
    appInfo: { name: 'Ledgerhook' },
    ...(base && {
      protocol: plain ? 'http' : 'https',
      host: base.hostname.replace(/^\[|\]$/g, ''),
      port: base.port || (plain ? 80 : 443),
    }),
  });
  return async (call) => {
    const { method, path, account, form, idempotencyKey } = call;
    const options = {
      ...accountOptions(account, accounts),
      ...(idempotencyKey && { idempotencyKey }),
    };
    try {
      return (await client.rawRequest(method, `/v1/${path}`, form, options)) as StripeReply;
    } catch (error) {
      throw classified(error, call);
    }
  };
}
