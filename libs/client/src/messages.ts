import type { ServiceAnswer } from './replies.js';

interface OfCustomer {
  /** The application's own id where there is one, else the Stripe customer's. */
  customer: string;
  stripeCustomer: string;
}

interface Changed {
  /** The message holds the whole new state. Drop it if you have seen a higher version. */
  version: number;
}

export interface SubscriptionSummary {
  status: string;
  items: { plan: string | null; price: string; quantity: number }[];
  cancelAt: string | null;
}

interface MoneyChanged extends Changed {
  id: string;
  status: string;
  /** In minor units. */
  amount: number;
  currency: string;
}

interface Invoice extends OfCustomer {
  id: string;
  subscription: string | null;
  /** In minor units. */
  amount: number;
  currency: string;
}

interface Alert extends Changed {
  id: number;
  kind: string;
  /** The id of what it is about. */
  subject: string;
  customer: string | null;
  message: string;
}

/** The alerts of one kind, summed up for a person. It is repeated while any is open. */
interface AlertDigest extends Changed {
  kind: string;
  title: string;
  advice: string;
  open: number;
  /** Since the last digest. */
  raised: number;
  resolved: number;
  examples: Omit<Alert, 'kind' | 'version'>[];
}

export interface MessageData {
  /** A customer’s access has changed. */
  'entitlements.changed': Changed & { customer: string; features: Record<string, ServiceAnswer> };
  /** A subscription has a new status, plan, quantity or scheduled end. */
  'subscription.changed': Changed &
    OfCustomer & { id: string; before: SubscriptionSummary | null; after: SubscriptionSummary };
  /** A refund has a new status. */
  'refund.changed': MoneyChanged & Partial<OfCustomer>;
  /** A dispute has a new status. */
  'dispute.changed': MoneyChanged & Partial<OfCustomer>;
  /** A payout has a new status. */
  'payout.changed': MoneyChanged;
  /** An invoice was paid. */
  'invoice.paid': Invoice;
  /** An attempt to collect an invoice failed. */
  'invoice.payment_failed': Invoice & { attempt: number; nextAttemptAt: string | null };
  /** A trial ends soon. One that the application started has its `plan`, and no `stripeCustomer`. */
  'trial.ending': Pick<OfCustomer, 'customer'> &
    Partial<OfCustomer> & { id: string; endsAt: string | null; plan?: string };
  /** A balance has fallen to its `lowAt`, or to zero. */
  'credits.low': { customer: string; name: string; balance: number; lowAt: number };
  /** A person is needed. */
  'alert.raised': Alert;
  /** An alert is closed. */
  'alert.resolved': Alert;
  /** The open alerts of one kind, summed up for a person. */
  'alert.digest': AlertDigest;
}

export type Message = {
  [Type in keyof MessageData]: {
    /** The `webhook-id`, which is the same on every retry. */
    id: string;
    type: Type;
    timestamp: string;
    data: MessageData[Type];
  };
}[keyof MessageData];
