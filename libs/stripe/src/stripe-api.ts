import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Clock, Database, Metrics } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import type { Histogram } from 'prom-client';
import { takeTurn } from './calls.store.js';
import {
  connect,
  StripeOutage,
  StripeRefusal,
  type StripeCall,
  type StripeReply,
  type Send,
} from './client.js';
import type { ObjectType, Snapshot } from './facts.js';
import { listPath, type Collection } from './list-params.js';
import {
  addPrices,
  allPages,
  paymentsOf,
  salesPaidBy,
  type List,
  type Payload,
} from './related-fetches.js';
import { readSnapshots } from './snapshots.js';

export interface Fetched {
  snapshots: Snapshot[];
  /** The object was in this state at some moment between these seconds of Stripe's clock. */
  from: number;
  through: number;
  requestId: string;
}

/** An invoice's or a schedule's prices, an invoice's payments, or what a payment intent paid for. */
export type Extra = 'prices' | 'payments' | 'sales';

export const PATHS = {
  customer: 'customers',
  subscription: 'subscriptions',
  subscription_schedule: 'subscription_schedules',
  invoice: 'invoices',
  invoice_payment: 'invoice_payments',
  payment_intent: 'payment_intents',
  charge: 'charges',
  refund: 'refunds',
  dispute: 'disputes',
  credit_note: 'credit_notes',
  payout: 'payouts',
  'checkout.session': 'checkout/sessions',
} as const satisfies Record<ObjectType, Collection>;

/** The list that this payload lacks or has only in part, and where to get it. */
export function listToComplete(
  type: ObjectType,
  id: string,
  payload: Payload,
): [string, string] | null {
  const path = `${PATHS[type]}/${encodeURIComponent(id)}`;
  const cut = (key: string): boolean => (payload[key] as List | undefined)?.has_more === true;
  if (type === 'subscription' && cut('items'))
    return ['items', listPath('subscription_items', { subscription: id })];
  if (type === 'charge' && Number(payload.amount_refunded) > 0)
    return ['refunds', listPath('refunds', { charge: id })];
  if (type === 'checkout.session' && payload.mode === 'payment')
    return ['line_items', `${path}/line_items?`];
  return cut('lines') ? ['lines', `${path}/lines?`] : null;
}

@Injectable()
export class StripeApi {
  private readonly send: Send | null;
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
    const { stripeKey, stripeApiBase, stripeAccounts } = settings;
    this.send = stripeKey === null ? null : connect(stripeKey, stripeApiBase, stripeAccounts);
  }

  get hasKey(): boolean {
    return this.send !== null;
  }

  /** Fetches a whole object, with every page of its lists, and perhaps something more about it. */
  async fetch(
    type: ObjectType,
    objectId: string,
    account: string,
    extra?: Extra,
  ): Promise<Fetched> {
    const id = encodeURIComponent(objectId);
    const first = await this.get(`${PATHS[type]}/${id}`, account);
    let { through } = first;
    const get = async (path: string): Promise<Payload> => {
      const next = await this.get(path, account);
      through = next.through;
      return next.reply;
    };

    const payload: Payload = { ...first.reply };
    const incomplete = listToComplete(type, objectId, payload);
    if (incomplete) payload[incomplete[0]] = { data: await allPages(incomplete[1], get) };
    const snapshots = readSnapshots(type, payload);
    if (extra === 'prices') await addPrices(snapshots[0]!, get);
    if (extra === 'payments') {
      snapshots.push(...(await paymentsOf(objectId, get)));
      snapshots[0]!.links.paymentsListed = true;
    }
    if (extra === 'sales' && type === 'payment_intent') {
      snapshots.push(...(await salesPaidBy(objectId, get)));
      snapshots[0]!.links.salesListed = true;
    }
    const requestId = first.reply.lastResponse.requestId ?? 'read';
    return { snapshots, from: first.from, through, requestId };
  }

  get(
    path: string,
    account: string,
  ): Promise<{ reply: StripeReply; from: number; through: number }> {
    return this.call({ method: 'GET', path, account });
  }

  /** Waits for its turn among the calls of all processes. */
  async call(call: StripeCall): Promise<{ reply: StripeReply; from: number; through: number }> {
    if (!this.send) throw new StripeRefusal('Reading from Stripe needs STRIPE_SECRET_KEY.');
    const waitMs = await takeTurn(
      this.database,
      1000 / this.settings.stripeCallsPerSecond,
      this.clock.now(),
    );
    if (waitMs >= 1) await sleep(waitMs);
    const startedMs = performance.now();
    const reply = await this.counted(this.send(call), call);
    const elapsed = Math.floor((performance.now() - startedMs) / 1000);
    // The header says when Stripe answered, in whole seconds. It loaded the object some time before.
    const answeredAt =
      Date.parse(reply.lastResponse.headers.date ?? '') / 1000 || this.clock.nowSeconds();
    return { reply, from: answeredAt - elapsed - 1, through: answeredAt + 1 };
  }

  private async counted(
    sending: Promise<StripeReply>,
    { isProbe }: StripeCall,
  ): Promise<StripeReply> {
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
