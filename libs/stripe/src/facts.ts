// What we use of each Stripe object, in one shape for every API version. Moments are Unix seconds
// and amounts are minor units. Statuses are open: Stripe adds to them without notice.

export type Metadata = Record<string, string>;

export interface CustomerFacts {
  /** Stripe has no status for a customer: this is `active` or `deleted`. */
  status: string;
  metadata: Metadata;
  /** A deleted customer reads back as a stub without its metadata. */
  truncated: boolean;
}

export interface SubscriptionItem {
  id: string;
  price: string;
  product: string | null;
  lookupKey: string | null;
  quantity: number;
  /** It is billed by usage, in arrears. Stripe gives it no quantity, and we give it 1. */
  metered?: true;
  periodStart: number;
  periodEnd: number;
}

export interface SubscriptionFacts {
  status: string;
  items: SubscriptionItem[];
  truncated: boolean;
  /** Invoices are sent to the customer, not charged. */
  invoiced: boolean;
  trialEnd: number | null;
  /** The scheduled end, whichever of Stripe's two fields shows it. */
  cancelAt: number | null;
  endedAt: number | null;
  cancelReason: string | null;
  collectionPaused: boolean;
  latestInvoice: string | null;
  metadata: Metadata;
}

export interface SchedulePhase {
  startsAt: number;
  endsAt: number | null;
  /** A metered price has no quantity. */
  items: { price: string; quantity: number | null }[];
}

export interface ScheduleFacts {
  status: string;
  created: number;
  /** After the last phase the subscription is canceled. Otherwise it goes on as it is. */
  cancelsAtEnd: boolean;
  currentPhaseStart: number | null;
  /** In order of time, past ones too. */
  phases: SchedulePhase[];
}

export interface InvoiceLine {
  id: string;
  price: string | null;
  product: string | null;
  quantity: number;
  amount: number;
  periodStart: number | null;
  periodEnd: number | null;
  proration: boolean;
  /** It bills an item of a subscription, not a one-time price. */
  recurring: boolean;
  /** Its amount is 0, as under a full coupon, and Stripe says that it gives unused time back. */
  isCredit?: true;
  /** For a proration that another subscription left pending, and that this invoice picked up. */
  otherSubscription?: string;
}

export interface InvoiceFacts {
  status: string;
  created: number;
  invoiced: boolean;
  billingReason: string | null;
  currency: string | null;
  total: number | null;
  amountPaid: number | null;
  amountRemaining: number | null;
  attemptCount: number;
  nextAttemptAt: number | null;
  dueAt: number | null;
  finalizedAt: number | null;
  paidAt: number | null;
  voidedAt: number | null;
  lines: InvoiceLine[];
  truncated: boolean;
  metadata: Metadata;
}

export interface MoneyFacts {
  status: string;
  created: number | null;
  /** Null where the payload holds no whole number of minor units. It is never guessed. */
  amount: number | null;
  currency: string | null;
}

export interface InvoicePaymentFacts extends MoneyFacts {
  paidAt: number | null;
}

export interface PaymentIntentFacts extends MoneyFacts {
  amountReceived: number | null;
  /** The kind of payment method of the last attempt, if it failed. */
  failedMethod: string | null;
}

export interface ChargeFacts extends MoneyFacts {
  amountRefunded: number | null;
  captured: boolean;
  method: string | null;
}

export interface DisputeFacts extends MoneyFacts {
  /** Set where Stripe `prevented` a chargeback by giving the money back to the cardholder. */
  moneyReturned?: true;
}

export interface CreditNoteFacts extends MoneyFacts {
  lines: { id: string; invoiceLine: string | null; amount: number; quantity: number | null }[];
  truncated: boolean;
}

export interface PayoutFacts extends MoneyFacts {
  arrivalDate: number | null;
  automatic: boolean;
  failureCode: string | null;
}

export interface CheckoutFacts {
  status: string;
  mode: string;
  paymentStatus: string;
  amount: number | null;
  currency: string | null;
  clientReference: string | null;
  metadata: Metadata;
}

export interface LineItem {
  id: string;
  price: string;
  product: string | null;
  lookupKey: string | null;
  quantity: number;
}

export interface FactsByType {
  customer: CustomerFacts;
  subscription: SubscriptionFacts;
  subscription_schedule: ScheduleFacts;
  invoice: InvoiceFacts;
  invoice_payment: InvoicePaymentFacts;
  payment_intent: PaymentIntentFacts;
  charge: ChargeFacts;
  refund: MoneyFacts;
  dispute: DisputeFacts;
  credit_note: CreditNoteFacts;
  payout: PayoutFacts;
  'checkout.session': CheckoutFacts;
}

export type ObjectType = keyof FactsByType;
export type Facts = FactsByType[ObjectType];

/** How a recurring price bills. Stripe never lets this change. */
export interface Recurrence {
  interval: string;
  intervalCount: number;
  metered?: true;
}

/**
 * What only some API versions show, or what differs from one rendering to the next. Links are
 * gathered over all snapshots and never compared, so two shapes of one state are no conflict.
 */
export interface Links {
  customer?: string;
  /** With Accounts v2, the `acct_` id that stands for the same customer. */
  customerAccount?: string;
  subscription?: string;
  invoice?: string;
  paymentIntent?: string;
  charge?: string;
  payUrl?: string;
  /** When this invoice was marked as uncollectible, by a person or by Stripe. */
  uncollectibleAt?: number;
  /** When a person, and not Stripe's retries, marked this invoice as uncollectible. */
  forgivenAt?: number;
  /** For a credit note: the transaction with which it credited the customer's balance. */
  balanceCredit?: string;
  /** Of an invoice's lines or a schedule's phases, by price id; empty for a price that has none. */
  lookupKeys?: Record<string, string>;
  /** Of a schedule's phases, by price id. Only a fetch of the prices shows them. */
  products?: Record<string, string | null>;
  /** By price id, for every price that a subscription has been seen with. An invoice has them once its prices are fetched. */
  recurrences?: Record<string, Recurrence>;
  /** For an invoice with prorations: the subscription item of each line, by price id. */
  itemIds?: Record<string, string>;
  subscriptionMetadata?: Metadata;
  traceId?: string;
  /** A payout's statement descriptor. */
  descriptor?: string;
  /** When a checkout or a customer was made. */
  created?: number;
  /** What a checkout sold, which no event shows. */
  lineItems?: LineItem[];
  /** Stripe has been asked which invoices and checkouts this payment intent paid for. */
  salesListed?: true;
  /** Stripe has been asked for this invoice's payments and their charges. */
  paymentsListed?: true;
}

export interface Snapshot {
  type: ObjectType;
  id: string;
  facts: Facts;
  links: Links;
  /** The facts as they were before the event, where its `previous_attributes` tell. */
  before: Facts | null;
  /** A list in the payload was cut short. */
  partial: boolean;
  /** The customer's e-mail address and names, for search. They are never stored as they are. */
  contact?: string[];
}
