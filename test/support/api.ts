import { createHmac } from 'node:crypto';
import { record } from './openapi.js';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from './wait.js';

export const SECRET = 'whsec_for_the_tests_only';
export const APP_KEY = 'application-key-for-the-tests';
export const ADMIN_KEY = 'administrator-key-for-the-tests';
export const KEYS = {
  STRIPE_WEBHOOK_SECRET: SECRET,
  APP_API_KEY: APP_KEY,
  ADMIN_API_KEY: ADMIN_KEY,
};

export const iso = (seconds: number) => new Date(seconds * 1000).toISOString();

export function sign(body: string | Buffer, seconds: number, secret = SECRET) {
  return `t=${seconds},v1=${createHmac('sha256', secret).update(`${seconds}.`).update(body).digest('hex')}`;
}

/** Speaks to a running service as Stripe, an application and an operator would. */
export class Api {
  constructor(
    public url: string,
    private readonly nowSeconds = () => Math.floor(Date.now() / 1000),
  ) {}

  async request(
    path: string,
    { key = ADMIN_KEY, json, ...init }: RequestInit & { key?: string | null; json?: unknown } = {},
  ) {
    const response = await fetch(this.url + path, {
      ...(json !== undefined && { method: 'POST', body: JSON.stringify(json) }),
      ...init,
      headers: {
        ...(key && { authorization: `Bearer ${key}` }),
        ...(json !== undefined && { 'content-type': 'application/json' }),
        ...(init.headers as Record<string, string>),
      },
    });
    const text = await response.text();
    const type = response.headers.get('content-type');
    const method = init.method ?? (json === undefined ? 'GET' : 'POST');
    record({ method, path, status: response.status, type, text });
    const isJson = type?.includes('json');
    return {
      status: response.status,
      headers: response.headers,
      body: isJson && text ? JSON.parse(text) : text,
    };
  }

  /** The body of a reply that must be a success. */
  async call(path: string, options?: Parameters<Api['request']>[1]) {
    const { status, body } = await this.request(path, options);
    if (status >= 300) throw new Error(`${path} answered ${status}: ${JSON.stringify(body)}`);
    return body;
  }

  post(event: object | string | Buffer, signature?: string | null) {
    const body =
      typeof event === 'string' || Buffer.isBuffer(event) ? event : JSON.stringify(event, null, 2);
    if (signature === undefined) signature = sign(body, this.nowSeconds());
    const headers = {
      'content-type': 'application/json; charset=utf-8',
      ...(signature && { 'stripe-signature': signature }),
    };
    return this.request('/webhooks/stripe', { method: 'POST', key: null, headers, body });
  }

  async accept(event: object | string | Buffer) {
    const { status, body } = await this.post(event);
    if (status !== 200) throw new Error(`The webhook answered ${status}: ${JSON.stringify(body)}`);
  }

  /** Each event is applied before the next is sent. */
  async deliver(...events: (object | string)[]) {
    for (const event of events) {
      await this.accept(event);
      await this.settled();
    }
  }

  async deliverTogether(events: object[], connections = 16) {
    const waiting = events.values();
    await Promise.all(
      Array.from({ length: connections }, async () => {
        for (const event of waiting) await this.accept(event);
      }),
    );
    await this.settled();
  }

  status() {
    return this.call('/v1/admin/status');
  }

  async settled() {
    // Asked at once, the answer is nearly always no, and the asking holds up the work.
    await sleep(10);
    await until('no event is pending', async () => (await this.status()).inbox.pending === 0);
  }

  check(customer: string, feature: string, at?: number, quantity?: number) {
    const query = new URLSearchParams({
      ...(at !== undefined && { at: iso(at) }),
      ...(quantity !== undefined && { quantity: String(quantity) }),
    });
    return this.call(
      `/v1/customers/${encodeURIComponent(customer)}/entitlements/${feature}?${query.toString()}`,
      { key: APP_KEY },
    );
  }

  entitlements(customer: string, at?: number) {
    const query = at === undefined ? '' : `?at=${iso(at)}`;
    return this.call(`/v1/customers/${encodeURIComponent(customer)}/entitlements${query}`, {
      key: APP_KEY,
    });
  }

  event(id: string) {
    return this.call(`/v1/admin/events/${id}`);
  }

  object(id: string) {
    return this.call(`/v1/admin/objects/${id}`);
  }

  async list(what: string) {
    return (await this.call(`/v1/admin/${what}`)).data;
  }
}
