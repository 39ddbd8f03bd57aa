import type { Interval, Period } from './calendar.js';

export type Metadata = Readonly<Record<string, string>>;
export type PaymentOutcome = 'succeeds' | 'declines' | 'debit_fails';
export type CollectionMethod = 'charge_automatically' | 'send_invoice';
export type AfterRetries = 'cancel' | 'unpaid' | 'past_due';

/** `create_prorations` defers them to the next invoice; `always_invoice` bills them at once. */
export type Proration = 'always_invoice' | 'create_prorations' | 'none';

export const DAYS_UNTIL_DUE = 30;

interface Stored<Kind extends string> {
  readonly kind: Kind;
  readonly id: string;
  readonly created: number;
}

export interface Product extends Stored<'product'> {
  name: string;
  /** The lookup keys of the features that Stripe's Entitlements attach to it. */
  features: readonly string[];
  archived: boolean;
  inline: boolean;
}

export interface Price extends Stored<'price'> {
  archived: boolean;
  /** Made by `price_data` or for an invoice item. Stripe leaves such objects out of its lists. */
  inline: boolean;
  product: string;
  lookupKey: string | null;
  amount: number;
  /** Null for a one-time price. */
  interval: Interval | null;
  /** A metered price bills reported usage in arrears, and `amount` is the price of one unit. */
  metered: boolean;
}

/** Exactly one of `percentOff` and `amountOff` is set. */
export interface Coupon extends Stored<'coupon'> {
  percentOff: number | null;
  amountOff: number | null;
  duration: 'once' | 'forever';
}

/** A coupon that has been applied to a subscription. */
export interface Discount {
  id: string;
  coupon: Coupon;
  start: number;
}

export interface PricedQuantity {
  readonly price: Price;
  readonly quantity: number;
}

export interface Customer extends Stored<'customer'> {
  /** The id of the v2 Account that stands for this customer, if there is one. */
  account: string | null;
  name: string;
  email: string;
  metadata: Metadata;
  invoicePrefix: string;
  invoiceCount: number;
  /** In cents. It is negative if the customer has credit. */
  balance: number;
  delinquent: boolean;
  deleted: boolean;
  paymentMethod: string;
  paymentOutcome: PaymentOutcome;
  subscriptions: Subscription[];
  /** Invoice items that wait for the customer's next invoice. */
  pendingLines: InvoiceLine[];
}

export type SubscriptionStatus =
  | 'incomplete'
  | 'incomplete_expired'
  | 'trialing'
  | 'active'
  | 'past_due'
  | 'unpaid'
  | 'paused'
  | 'canceled';

export interface Subscription extends Stored<'subscription'> {
  customer: Customer;
  status: SubscriptionStatus;
  items: SubscriptionItem[];
  metadata: Metadata;
  collectionMethod: CollectionMethod;
  anchor: number;
  trial: Period | null;
  cancelAt: number | null;
  cancelAtPeriodEnd: boolean;
  canceledAt: number | null;
  cancellationReason: 'cancellation_requested' | 'payment_failed' | null;
  endedAt: number | null;
  collectionPaused: boolean;
  pausedAt: number | null;
  /** Oldest first. */
  invoices: Invoice[];
  /** Prorations, usage and invoice items that wait for the next invoice. */
  pendingLines: InvoiceLine[];
  discount: Discount | null;
  /** In cents. Usage is billed early once it costs this much. */
  billingThreshold: number | null;
  pendingUpdate: PendingUpdate | null;
  /** The schedule that manages the subscription. */
  schedule: Schedule | null;
}

/** A change of items that takes effect only if its invoice is paid before `expiresAt`. */
export interface PendingUpdate {
  items: SubscriptionItem[];
  /** Set if the change starts a new billing cycle. */
  anchor: number | null;
  invoice: Invoice;
  expiresAt: number;
}

export interface Phase extends Period {
  items: readonly PricedQuantity[];
  /** Applies if the phase starts in the middle of a billing period. */
  proration: Proration;
}

export interface Schedule extends Stored<'subscription_schedule'> {
  customer: Customer;
  /** Null until the schedule starts. It stays set after a release. */
  subscription: Subscription | null;
  status: 'not_started' | 'active' | 'completed' | 'released' | 'canceled';
  /** Oldest first, with no gaps. */
  phases: Phase[];
  currentPhase: Phase | null;
  endBehavior: 'release' | 'cancel';
  /** When it was completed, released or canceled. */
  closedAt: number | null;
}

export interface SubscriptionItem extends Stored<'subscription_item'>, PricedQuantity {
  readonly subscription: Subscription;
  period: Period;
  /** The units of a metered item that have been reported and not yet billed. */
  usage: number;
}

export interface InvoiceLine extends PricedQuantity {
  id: string;
  /** Before `discountAmount` is taken off. */
  amount: number;
  discountAmount: number;
  period: Period;
  proration: boolean;
  subscriptionItem: string | null;
  invoiceItem: string | null;
}

export interface Invoice extends Stored<'invoice'> {
  customer: Customer;
  subscription: Subscription | null;
  /** The subscription's metadata at the time when the invoice was created. */
  subscriptionMetadata: Metadata;
  status: 'draft' | 'open' | 'paid' | 'uncollectible' | 'void';
  billingReason:
    | 'subscription_create'
    | 'subscription_cycle'
    | 'subscription_update'
    | 'subscription_threshold'
    | 'manual';
  collectionMethod: CollectionMethod;
  lines: InvoiceLine[];
  discount: Discount | null;
  periodStart: number;
  total: number;
  amountDue: number;
  startingBalance: number;
  endingBalance: number | null;
  number: string | null;
  autoAdvance: boolean;
  attemptCount: number;
  nextAttemptAt: number | null;
  dueAt: number | null;
  finalizedAt: number | null;
  paidAt: number | null;
  voidedAt: number | null;
  uncollectible: { at: number; reason: 'user_forgiven' | 'max_payment_attempts' } | null;
  payment: InvoicePayment | null;
  creditNote: CreditNote | null;
  /** Completes the checkout, or applies the pending update, that waits for this invoice. */
  onPaid?: () => void;
}

export interface InvoicePayment extends Stored<'invoice_payment'> {
  invoice: Invoice;
  intent: PaymentIntent;
  status: 'open' | 'paid' | 'canceled';
  closedAt: number | null;
}

export interface PaymentIntent extends Stored<'payment_intent'> {
  customer: Customer;
  invoice: Invoice | null;
  amount: number;
  status: 'requires_payment_method' | 'processing' | 'succeeded' | 'canceled';
  canceledAt: number | null;
  /** Oldest first. */
  charges: Charge[];
}

export interface Charge extends Stored<'charge'> {
  intent: PaymentIntent;
  method: 'card' | 'us_bank_account';
  status: 'pending' | 'succeeded' | 'failed';
  /** Oldest first. */
  refunds: Refund[];
  disputed: boolean;
}

export interface Refund extends Stored<'refund'> {
  charge: Charge;
  amount: number;
  status: 'succeeded' | 'failed';
  metadata: Metadata;
}

export type DisputeVerdict = 'won' | 'lost';

export interface Dispute extends Stored<'dispute'> {
  charge: Charge;
  status: 'needs_response' | DisputeVerdict;
}

export interface CreditNote extends Stored<'credit_note'> {
  invoice: Invoice;
  type: 'pre_payment' | 'post_payment';
  /** Whether the money went to the customer's balance. */
  toBalance: boolean;
  lines: { id: string; credited: InvoiceLine }[];
}

export type PayoutStatus = 'pending' | 'in_transit' | 'paid' | 'failed' | 'canceled';

export interface Payout extends Stored<'payout'> {
  amount: number;
  status: PayoutStatus;
  arrivesAt: number;
  currency: string;
  schedule: 'automatic' | 'manual' | 'instant';
  reconciled: boolean;
  /** Null if the bank does not support trace ids. */
  traceId: string | null;
}

export interface BalanceTransaction extends Stored<'balance_transaction'> {
  type:
    | 'charge'
    | 'refund'
    | 'refund_failure'
    | 'adjustment'
    | 'reserved_funds'
    | 'payout'
    | 'payout_failure'
    | 'payout_cancel';
  source: string;
  amount: number;
  fee: number;
  currency: string;
  /** The automatic payout that took it out of the balance. */
  payout: Payout | null;
}

export interface CheckoutLine extends PricedQuantity {
  id: string;
  amount: number;
}

export interface Checkout extends Stored<'checkout.session'> {
  customer: Customer;
  mode: 'payment' | 'subscription';
  status: 'open' | 'complete' | 'expired';
  paymentStatus: 'unpaid' | 'paid' | 'no_payment_required';
  lines: CheckoutLine[];
  expiresAt: number;
  metadata: Metadata;
  clientReferenceId: string | null;
  createsInvoice: boolean;
  subscription: Subscription | null;
  invoice: Invoice | null;
  intent: PaymentIntent | null;
}

export interface RecordedEvent extends Stored<'event'> {
  type: string;
  /** Stored as text, so that a later change to the object cannot alter the event. */
  json: string;
}

export type StripeObject =
  | Product
  | Price
  | Coupon
  | Customer
  | Schedule
  | Subscription
  | SubscriptionItem
  | Invoice
  | InvoicePayment
  | PaymentIntent
  | Charge
  | Refund
  | Dispute
  | CreditNote
  | Payout
  | BalanceTransaction
  | Checkout
  | RecordedEvent;

export type Kind = StripeObject['kind'];
export type ObjectOf<K extends Kind> = StripeObject & { kind: K };
