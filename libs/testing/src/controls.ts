// What the controls take and give. The sandbox is typed by these too, so the two cannot drift apart.
import type { Message } from '@ledgerhook/client';

/** Such as `90s`, `30m`, `12h`, `15d`, `2w`, `1mo`, `1y` or `1mo 2h`. */
export type Duration = string;

export interface PurchaseOptions {
  /** 1 by default. */
  quantity?: number;
  /** Which of the plan's `stripe` entries to sell. By default, the first that fits. */
  price?: string;
  /** What one unit costs, in cents; 1,000 a month, 12,000 a year or 1,000 once by default. */
  amount?: number;
}

export interface RecurringOptions extends PurchaseOptions {
  /** By default `year` if the price's name says "year" or "annual", and otherwise `month`. */
  interval?: 'month' | 'year';
}

export interface BuyOptions extends PurchaseOptions {
  /** The card is declined at checkout, and from then on. */
  declined?: boolean;
}

export interface SubscribeOptions extends RecurringOptions, BuyOptions {
  /** A trial at Stripe, in whole days, such as `14d`. The card is charged when it ends. */
  trial?: Duration;
  /** Further plans in the same subscription, each with its quantity. */
  addOns?: Record<string, number>;
}

export interface ChangeOptions extends RecurringOptions {
  /** Where the customer has several subscriptions: the id of one, or a plan that is in it. */
  subscription?: string;
  /** Schedules the change for the next renewal. */
  atPeriodEnd?: boolean;
  /** As at Stripe. By default the difference goes on the next invoice. */
  proration?: 'create_prorations' | 'always_invoice' | 'none';
}

export type CancelOptions = Pick<ChangeOptions, 'subscription' | 'atPeriodEnd'>;

export interface PaymentOptions {
  /** The latest payment for this plan, in place of the latest of all. */
  plan?: string;
  /** The id of an earlier charge. */
  charge?: string;
}

export interface RefundOptions extends PaymentOptions {
  /** In cents. By default, all that is left of the payment. */
  amount?: number;
}

/** The ids that Stripe would have given. One is null where there is no such object. */
export interface Purchase {
  stripeCustomer: string;
  checkout: string;
  invoice: string | null;
  charge: string | null;
}

export interface Subscribed extends Purchase {
  subscription: string;
}

export interface Changed {
  subscription: string;
  /** If the change was billed at once. */
  invoice: string | null;
}

type Metadata = Record<string, string>;

export interface StripeIds {
  invoice: string | null;
  paymentIntent: string | null;
  charge: string | null;
}

/** What can be done at the stand-in for Stripe, by Stripe's ids. */
export interface StripeActions {
  /** The object as Stripe's API would give it. */
  retrieve(id: string): Record<string, unknown>;
  createPrice(price: {
    id?: string;
    product?: string;
    lookupKey?: string;
    amount: number;
    /** Null for a one-time price. */
    interval?: 'month' | 'year' | null;
    metered?: boolean;
  }): string;
  createCustomer(customer?: { id?: string; metadata?: Metadata }): string;
  updateCustomer(customer: string, changes: { metadata: Metadata }): void;
  deleteCustomer(customer: string): void;
  checkout(session: {
    customer?: string;
    items: { price: string; quantity?: number }[];
    trialDays?: number;
    metadata?: Metadata;
    subscriptionMetadata?: Metadata;
    clientReferenceId?: string;
  }): StripeIds & { customer: string; checkout: string; subscription: string | null };
  endTrial(subscription: string): StripeIds;
  withdrawCancellation(subscription: string): void;
  pauseCollection(subscription: string): void;
  resumeCollection(subscription: string): void;
  pause(subscription: string): void;
  resume(subscription: string): StripeIds;
  payInvoice(invoice: string): StripeIds;
  voidInvoice(invoice: string): void;
  markUncollectible(invoice: string): void;
  creditNote(invoice: string): string;
  failRefund(refund: string): void;
}

export const STRIPE_ACTIONS = [
  'retrieve',
  'createPrice',
  'createCustomer',
  'updateCustomer',
  'deleteCustomer',
  'checkout',
  'endTrial',
  'withdrawCancellation',
  'pauseCollection',
  'resumeCollection',
  'pause',
  'resume',
  'payInvoice',
  'voidInvoice',
  'markUncollectible',
  'creditNote',
  'failRefund',
] as const satisfies (keyof StripeActions)[];

/** What `ledgerhook sandbox --json` prints when it is ready. */
export interface SandboxAddress {
  url: string;
  apiKey: string;
  adminKey: string;
  webhookSecret: string;
  stripe: { url: string; key: string };
  now: string;
}

export interface SandboxState {
  now: string;
  /** How many messages are left out, since they came no later than the one asked about. */
  messagesBefore: number;
  messages: Message[];
}

/** What the console's page shows. */
export interface SandboxOverview {
  now: string;
  /** Those that can be bought. */
  plans: string[];
  customers: {
    customer: string;
    failsPayments: boolean;
    isDisputing: boolean;
    subscriptions: { id: string; summary: string }[];
  }[];
  /** The latest, newest first. */
  messages: Message[];
  webhookError: string | null;
}
