import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Clock, Database, errorText, Metrics, Settings } from '@ledgerhook/platform';
import type { Histogram } from 'prom-client';
import Stripe from 'stripe';
import { takeTurn } from './calls.store.js';
import type { ObjectType, Snapshot } from './facts.js';
import { addLookupKeys, allPages, salesPaidBy, type List, type Payload } from './further-reads.js';
import { readSnapshots } from './snapshots.js';

const TIMEOUT_MS = 10_000;

/** Stripe is down, slow or busy. The same read may well succeed later. */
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

export interface Call {
  method: 'GET' | 'POST' | 'DELETE';
  /** After `/v1/`. */
  path: string;
  account: string;
  form?: Record<string, unknown>;
  idempotencyKey?: string;
  /** It only asks what the key may do, so a refusal is its answer and no failure. */
  isProbe?: true;
}

export interface Read {
  snapshots: Snapshot[];
  /** The object was in this state at some moment between these seconds of Stripe's clock. */
  from: number;
  through: number;
  requestId: string;
}

/** The lookup keys of an invoice's prices, or what a payment intent paid for. */
export type Extra = 'lookup_keys' | 'sales';

type Reply = Stripe.Response<Payload>;

export const PATHS: Record<ObjectType, string> = {
  customer: 'customers',
  subscription: 'subscriptions',
  invoice: 'invoices',
  invoice_payment: 'invoice_payments',
  payment_intent: 'payment_intents',
  charge: 'charges',
  refund: 'refunds',
  dispute: 'disputes',
  credit_note: 'credit_notes',
  payout: 'payouts',
  'checkout.session': 'checkout/sessions',
};

/** The list that this payload lacks or has only in part, and where to get it. */
export function listToComplete(
  type: ObjectType,
  id: string,
  payload: Payload,
): [string, string] | null {
  const cut = (key: string): boolean => (payload[key] as List | undefined)?.has_more === true;
  if (type === 'subscription' && cut('items'))
    return ['items', `subscription_items?subscription=${id}&`];
  if (type === 'charge' && Number(payload.amount_refunded) > 0)
    return ['refunds', `refunds?charge=${id}&`];
  if (type === 'checkout.session' && payload.mode === 'payment')
    return ['line_items', `${PATHS[type]}/${id}/line_items?`];
  return cut('lines') ? ['lines', `${PATHS[type]}/${id}/lines?`] : null;
}

// Stripe's own message is left out, since for a bad key it quotes part of the key. Only where a
// write was refused for what it asks is there no other way to tell why.
function classified(error: unknown, { method, path }: Call): unknown {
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

export function connect(key: string, base: URL | null): Stripe {
  const plain = base?.protocol === 'http:';
  return new Stripe(key, {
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
}

export function send(client: Stripe, call: Call): Promise<Reply> {
  const { method, path, account, form, idempotencyKey } = call;
  const options = {
    ...(account && { stripeAccount: account }),
    ...(idempotencyKey && { idempotencyKey }),
  };
  return client.rawRequest(method, `/v1/${path}`, form, options).catch((error: unknown) => {
    throw classified(error, call);
  }) as Promise<Reply>;
}

@Injectable()
export class StripeApi {
  private readonly client: Stripe | null;
  private readonly calls: Record<'ok' | 'refused' | 'rate_limited' | 'unavailable', number>;
  private readonly callSeconds: Histogram;

  constructor(
    private readonly settings: Settings,
    private readonly database: Database,
    private readonly clock: Clock,
    metrics: Metrics,
  ) {
    this.calls = metrics.counter(
      'stripe_calls_total',
      "Calls to Stripe's API, by how they ended.",
      'result',
      ['ok', 'refused', 'rate_limited', 'unavailable'],
    );
    this.callSeconds = metrics.histogram(
      'stripe_call_seconds',
      'How long Stripe took to answer, or to fail.',
      [0.1, 0.25, 0.5, 1, 2.5, 5, 10],
    );
    const { stripeKey, stripeApiBase } = settings;
    this.client = stripeKey === null ? null : connect(stripeKey, stripeApiBase);
  }

  get hasKey(): boolean {
    return this.client !== null;
  }

  /** Reads a whole object, with every page of its lists, and perhaps something more about it. */
  async read(type: ObjectType, objectId: string, account: string, extra?: Extra): Promise<Read> {
    const id = encodeURIComponent(objectId);
    const first = await this.get(`${PATHS[type]}/${id}`, account);
    let { through } = first;
    const get = async (path: string): Promise<Payload> => {
      const next = await this.get(path, account);
      through = next.through;
      return next.reply;
    };

    const payload: Payload = { ...first.reply };
    const incomplete = listToComplete(type, id, payload);
    if (incomplete) payload[incomplete[0]] = { data: await allPages(incomplete[1], get) };
    const snapshots = readSnapshots(type, payload);
    if (extra === 'lookup_keys') await addLookupKeys(snapshots[0]!, get);
    if (extra === 'sales' && type === 'payment_intent') {
      snapshots.push(...(await salesPaidBy(id, get)));
      snapshots[0]!.links.salesListed = true;
    }
    const requestId = first.reply.lastResponse.requestId ?? 'read';
    return { snapshots, from: first.from, through, requestId };
  }

  get(path: string, account: string): Promise<{ reply: Reply; from: number; through: number }> {
    return this.call({ method: 'GET', path, account });
  }

  /** Waits for its turn among the calls of all processes. */
  async call(call: Call): Promise<{ reply: Reply; from: number; through: number }> {
    if (!this.client) throw new StripeRefusal('Reading from Stripe needs STRIPE_SECRET_KEY.');
    const waitMs = await takeTurn(
      this.database,
      1000 / this.settings.stripeCallsPerSecond,
      this.clock.now(),
    );
    if (waitMs >= 1) await sleep(waitMs);
    const startedMs = performance.now();
    const reply = await this.counted(send(this.client, call), call);
    const elapsed = Math.floor((performance.now() - startedMs) / 1000);
    // The header marks the response, not the read, and is cut to whole seconds.
    const answeredAt =
      Date.parse(reply.lastResponse.headers.date ?? '') / 1000 || this.clock.nowSeconds();
    return { reply, from: answeredAt - elapsed - 1, through: answeredAt + 1 };
  }

  private async counted(sending: Promise<Reply>, { isProbe }: Call): Promise<Reply> {
    const stopTimer = this.callSeconds.startTimer();
    try {
      const reply = await sending;
      this.calls.ok++;
      return reply;
    } catch (error) {
      if (isProbe && error instanceof StripeRefusal && error.status !== 401) this.calls.ok++;
      else if (!(error instanceof StripeOutage)) this.calls.refused++;
      else this.calls[error.status === 429 ? 'rate_limited' : 'unavailable']++;
      throw error;
    } finally {
      stopTimer();
    }
  }
}
