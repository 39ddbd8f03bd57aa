import type { Interval, Period } from './calendar.js';

export type Metadata = Readonly<Record<string, string>>;
export type PaymentOutcome = 'succeeds' | 'declines' | 'debit_fails';
export type CollectionMethod = 'charge_automatically' | 'send_invoice';
export type AfterRetries = 'cancel' | 'unpaid' | 'past_due';

export const DAYS_UNTIL_DUE = 30;

interface Stored<Kind extends string> {
  readonly kind: Kind;
  readonly id: string;
  readonly created: number;
}

export interface Price extends Stored<'price'> {
  product: string;
  lookupKey: string | null;
  amount: number;
  interval: Interval | null;
}

export interface PricedQuantity {
  readonly price: Price;
  readonly quantity: number;
}

export interface Customer extends Stored<'customer'> {
  name: string;
  email: string;
  metadata: Metadata;
  invoicePrefix: string;
  invoiceCount: number;
  /** Negative where the customer has credit. */
  balance: number;
  delinquent: boolean;
  deleted: boolean;
  paymentMethod: string;
  paymentOutcome: PaymentOutcome;
  subscriptions: Subscription[];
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
  /** Prorations that wait for the next invoice. */
  pendingLines: InvoiceLine[];
}

export interface SubscriptionItem extends Stored<'subscription_item'>, PricedQuantity {
  readonly subscription: Subscription;
  period: Period;
}

export interface InvoiceLine extends PricedQuantity {
  id: string;
  amount: number;
  period: Period;
  proration: boolean;
  subscriptionItem: string | null;
  invoiceItem: string | null;
}

export interface Invoice extends Stored<'invoice'> {
  customer: Customer;
  subscription: Subscription | null;
  /** As it stood when the invoice was made. */
  subscriptionMetadata: Metadata;
  status: 'draft' | 'open' | 'paid' | 'void';
  billingReason: 'subscription_create' | 'subscription_cycle' | 'subscription_update' | 'manual';
  collectionMethod: CollectionMethod;
  lines: InvoiceLine[];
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
  payment: InvoicePayment | null;
  creditNote: CreditNote | null;
  /** Completes the checkout that waits on this invoice. */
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
  /** Null where the bank supports none. */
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
  /** Text, so that neither later changes nor a caller can alter what was sent. */
  json: string;
}

export type StripeObject =
  | Price
  | Customer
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
