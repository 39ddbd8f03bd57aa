import type { StripeAccounts } from '@ledgerhook/settings';
import { z } from 'zod';
import { readCatalog, type Catalog } from './catalog.js';
import { connect, StripeRefusal, type StripeReply, type Send } from './client.js';
import { listPath, pagePath, type Collection } from './list-params.js';
import { allPages } from './related-fetches.js';
import { name, parse, text } from './readers/fields.js';
import { price } from './readers/subscription.js';
import { writeRefusal, type WriteKind } from './permissions.js';
import { PATHS } from './stripe-api.js';

/** Every list that we read, by the name of its permission in Stripe's Dashboard. */
const READS: Record<string, Collection[]> = {
  Customers: [PATHS.customer],
  Subscriptions: [PATHS.subscription],
  Invoices: [PATHS.invoice, PATHS.invoice_payment],
  'Credit notes': [PATHS.credit_note],
  Prices: ['prices'],
  'Checkout Sessions': [PATHS['checkout.session']],
  PaymentIntents: [PATHS.payment_intent],
  'Charges and Refunds': [PATHS.charge, PATHS.refund],
  Disputes: [PATHS.dispute],
  Payouts: [PATHS.payout],
  Balance: ['balance_transactions'],
  Events: ['events'],
};

const endpoint = z.object({ id: name, url: text, status: name, enabled_events: z.array(name) });

export interface WebhookEndpoint {
  id: string;
  /** May hold secrets. */
  url: string;
  enabled: boolean;
  events: string[];
}

export interface ListedPrice {
  /** Such as `1 month`. Null for a one-time or a metered price. */
  billedEvery: string | null;
  price: string;
  product: string | null;
  lookupKey: string | null;
}

/** Looks at how an account and a key are set up. It needs no database, so its few calls are not paced. */
export class StripeInspector {
  private readonly call: Send;
  /** The account that the checks look at: the key's own, or an organisation's first. */
  private readonly account: string;

  constructor(key: string, base: URL | null, accounts: StripeAccounts) {
    this.call = connect(key, base, accounts);
    this.account = accounts.reachable[0] ?? '';
  }

  /** Cut to whole seconds. Null where the answer has no date. */
  async timeMs(): Promise<number | null> {
    const reply = await this.get(pagePath(listPath('events', {}), null, 1));
    return Date.parse(reply.lastResponse.headers.date ?? '') || null;
  }

  /** The permissions that the key lacks. */
  async unreadable(): Promise<string[]> {
    const lacking = Object.entries(READS).map(async ([permission, paths]) => {
      for (const path of paths) if (!(await this.mayList(path, this.account))) return [permission];
      return [];
    });
    return (await Promise.all(lacking)).flat();
  }

  readsSchedules(): Promise<boolean> {
    return this.mayList(PATHS.subscription_schedule, this.account);
  }

  reaches(account: string): Promise<boolean> {
    return this.mayList(PATHS.subscription, account);
  }

  async mayWrite(kind: WriteKind): Promise<boolean> {
    return (await writeRefusal(this.call, kind, this.account)) === null;
  }

  async endpoints(): Promise<WebhookEndpoint[]> {
    return (await allPages(listPath('webhook_endpoints', {}), (path) => this.get(path))).map(
      (payload) => {
        const { id, url, status, enabled_events } = parse(endpoint, payload, 'webhook endpoint');
        return { id, url, enabled: status === 'enabled', events: enabled_events };
      },
    );
  }

  async activePrices(): Promise<ListedPrice[]> {
    return (await allPages(listPath('prices', { active: true }), (path) => this.get(path))).map(
      (payload) => {
        const { id, product, lookup_key, recurring } = parse(price, payload, 'price');
        const isLicensed = recurring?.interval && recurring.usage_type !== 'metered';
        const billedEvery = isLicensed
          ? `${recurring.interval_count ?? 1} ${recurring.interval}`
          : null;
        return { price: id, product: product ?? null, lookupKey: lookup_key ?? null, billedEvery };
      },
    );
  }

  catalog(): Promise<Catalog> {
    return readCatalog((path) => this.get(path));
  }

  private get(path: string, account = this.account): Promise<StripeReply> {
    return this.call({ method: 'GET', path, account });
  }

  private mayList(collection: Collection, account: string): Promise<boolean> {
    return this.get(pagePath(listPath(collection, {}), null, 1), account).then(
      () => true,
      (error: unknown) => {
        if (error instanceof StripeRefusal && error.status === 403) return false;
        throw error;
      },
    );
  }
}
