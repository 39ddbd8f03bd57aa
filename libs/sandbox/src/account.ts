import {
  type CancellationStyle,
  cancelSubscription,
  scheduleCancellation,
  withdrawCancellation,
} from './actions/cancellations.js';
import { type CheckoutInput, runCheckout } from './actions/checkouts.js';
import { forgiveInvoice, payInvoice, voidInvoice } from './actions/collection.js';
import { applyCoupon, type CouponInput, createCoupon } from './actions/coupons.js';
import {
  createCustomer,
  deleteCustomer,
  existingCustomer,
  type MetadataChanges,
  updateCustomer,
} from './actions/customers.js';
import { addInvoiceItem, invoiceCustomer, type InvoiceItemInput } from './actions/invoice-items.js';
import { addToBalance } from './actions/invoices.js';
import { changeItems, type ChangeOptions } from './actions/item-changes.js';
import {
  createPayout,
  type LaterPayoutStatus,
  type PayoutInput,
  reconcilePayout,
  setPayoutStatus,
} from './actions/payouts.js';
import {
  createPrice,
  createProduct,
  type ProductInput,
  type ItemInput,
  type PriceInput,
  resolveItems,
} from './actions/prices.js';
import {
  closeDispute,
  failRefund,
  issueCreditNote,
  openDispute,
  refundCharge,
} from './actions/reversals.js';
import {
  cancelSchedule,
  createSchedule,
  releaseSchedule,
  type ScheduleChanges,
  type ScheduleInput,
  updateSchedule,
} from './actions/schedules.js';
import {
  planSubscription,
  startSubscription,
  endTrial,
  pauseSubscription,
  resumeSubscription,
  setCollectionPaused,
  type SubscriptionTerms,
  updateSubscription,
} from './actions/subscriptions.js';
import { reportUsage } from './actions/usage.js';
import type { ApiVersion } from './api-versions.js';
import type {
  DisputeVerdict,
  Invoice,
  Kind,
  Metadata,
  ObjectOf,
  PaymentIntent,
  PaymentOutcome,
} from './model.js';
import type { Payload } from './payloads/common.js';
import { render } from './payloads/render.js';
import { type AccountOptions, AccountState, type SandboxEvent } from './state.js';

export interface SubscriptionInput extends SubscriptionTerms {
  /** If this is left out, a new customer is created. */
  customer?: string;
  items: readonly ItemInput[];
}

/** An id is null if the action created no such object. */
export interface BillingIds {
  invoice: string | null;
  paymentIntent: string | null;
  charge: string | null;
}

export interface SubscriptionIds extends BillingIds {
  customer: string;
  subscription: string;
  invoice: string;
}

export interface CheckoutIds extends BillingIds {
  customer: string;
  checkout: string;
  subscription: string | null;
}

/** A Stripe account with a clock of its own. The same options and calls give the same bytes. */
export class SandboxAccount {
  /** The objects behind the payloads. Change them only through the methods below. */
  state: AccountState;

  constructor(options: AccountOptions) {
    this.state = new AccountState(options);
  }

  /** Starts again with no objects. A server of this account goes on serving it. */
  reset(options: AccountOptions): void {
    this.state = new AccountState(options);
  }

  get id(): string {
    return this.state.id;
  }

  get now(): number {
    return this.state.now;
  }

  advance(seconds: number): void {
    this.state.clock.advance(seconds);
  }

  /** Under a test clock, moves the time that dates events and payments. Otherwise like `advance`. */
  advanceRealTime(seconds: number): void {
    this.state.realClock.advance(seconds);
  }

  takeEvents(): SandboxEvent[] {
    return this.state.takeEvents();
  }

  retrieve(id: string, apiVersion?: ApiVersion): Payload {
    const object = this.state.find(id);
    if (!object) throw new Error(`No such object: '${id}'`);
    const view = this.state.webhookView;
    return render(object, { ...view, version: apiVersion ?? view.version });
  }

  /** The sandbox sends no events for prices, products, coupons or invoice items. */
  createPrice(input: PriceInput): string {
    return createPrice(this.state, input).id;
  }

  createProduct(input: ProductInput = {}): string {
    return createProduct(this.state, input).id;
  }

  createCoupon(input: CouponInput): string {
    return createCoupon(this.state, input).id;
  }

  createCustomer({ id, metadata }: { id?: string; metadata?: Metadata } = {}): string {
    return this.state.asRequest(() => createCustomer(this.state, metadata, id).id);
  }

  updateCustomer(id: string, { metadata }: { metadata: MetadataChanges }): void {
    const customer = existingCustomer(this.state, id);
    this.state.asRequest(() => updateCustomer(this.state, customer, metadata));
  }

  deleteCustomer(id: string): void {
    this.state.asRequest(() => deleteCustomer(this.state, existingCustomer(this.state, id)));
  }

  /** In cents. A negative amount is credit, which pays the customer's next invoices. */
  adjustBalance(id: string, amount: number): void {
    this.state.asRequest(() => addToBalance(this.state, existingCustomer(this.state, id), amount));
  }

  /** Applies to the customer's later checkouts and automatic charges. */
  setPaymentOutcome(customer: string, outcome: PaymentOutcome): void {
    existingCustomer(this.state, customer).paymentOutcome = outcome;
  }

  checkout(input: CheckoutInput): CheckoutIds {
    const { checkout, subscription, invoice, intent } = runCheckout(this.state, input);
    return {
      customer: checkout.customer.id,
      checkout: checkout.id,
      subscription: subscription?.id ?? null,
      ...billingIds(invoice, intent),
    };
  }

  createSubscription(input: SubscriptionInput): SubscriptionIds {
    const items = resolveItems(this.state, input.items);
    const customer = existingCustomer(this.state, input.customer ?? this.createCustomer());
    const { subscription, invoice } = this.state.asRequest(() =>
      startSubscription(this.state, planSubscription(this.state, customer, items, input)),
    );
    return {
      customer: customer.id,
      subscription: subscription.id,
      ...billingIds(invoice),
      invoice: invoice.id,
    };
  }

  /** `items` is the whole new set. */
  changeItems(
    subscription: string,
    items: readonly ItemInput[],
    options: ChangeOptions = {},
  ): BillingIds {
    const wanted = resolveItems(this.state, items);
    return billingIds(this.request(changeItems, 'subscription', subscription, wanted, options));
  }

  /** Returns the ids of the threshold invoice, if the usage causes one. */
  reportUsage(subscription: string, price: string, units: number): BillingIds {
    return billingIds(
      reportUsage(this.state, this.state.get('subscription', subscription), price, units),
    );
  }

  /** Null removes the subscription's coupon. */
  applyCoupon(subscription: string, coupon: string | null): void {
    this.request(applyCoupon, 'subscription', subscription, coupon);
  }

  createSchedule(input: ScheduleInput): string {
    return this.state.asRequest(() => createSchedule(this.state, input).id);
  }

  updateSchedule(schedule: string, changes: ScheduleChanges): void {
    this.request(updateSchedule, 'subscription_schedule', schedule, changes);
  }

  releaseSchedule(schedule: string): void {
    this.request(releaseSchedule, 'subscription_schedule', schedule);
  }

  cancelSchedule(schedule: string): void {
    this.request(cancelSchedule, 'subscription_schedule', schedule);
  }

  updateSubscription(subscription: string, { metadata }: { metadata: MetadataChanges }): void {
    this.request(updateSubscription, 'subscription', subscription, metadata);
  }

  endTrial(subscription: string): BillingIds {
    return billingIds(this.request(endTrial, 'subscription', subscription));
  }

  scheduleCancellation(
    subscription: string,
    { by = 'flag' }: { by?: CancellationStyle } = {},
  ): void {
    this.request(scheduleCancellation, 'subscription', subscription, by);
  }

  withdrawCancellation(subscription: string): void {
    this.request(withdrawCancellation, 'subscription', subscription);
  }

  cancel(subscription: string): void {
    this.request(cancelSubscription, 'subscription', subscription, 'cancellation_requested');
  }

  pauseCollection(subscription: string): void {
    this.request(setCollectionPaused, 'subscription', subscription, true);
  }

  resumeCollection(subscription: string): void {
    this.request(setCollectionPaused, 'subscription', subscription, false);
  }

  pause(subscription: string): void {
    this.request(pauseSubscription, 'subscription', subscription);
  }

  /** Starts a new period and bills it at once. */
  resume(subscription: string): BillingIds {
    return billingIds(this.request(resumeSubscription, 'subscription', subscription));
  }

  /** Always succeeds, even if the customer's automatic payments fail. */
  payInvoice(invoice: string): BillingIds {
    this.request(payInvoice, 'invoice', invoice);
    return billingIds(this.state.get('invoice', invoice));
  }

  voidInvoice(invoice: string): void {
    this.request(voidInvoice, 'invoice', invoice);
  }

  markUncollectible(invoice: string): void {
    this.request(forgiveInvoice, 'invoice', invoice);
  }

  /** The item waits for the next invoice. */
  addInvoiceItem(input: InvoiceItemInput): { invoiceItem: string; price: string; product: string } {
    const { invoiceItem, price } = addInvoiceItem(this.state, input);
    return { invoiceItem: invoiceItem!, price: price.id, product: price.product };
  }

  /** Bills the customer's waiting invoice items now. */
  invoiceCustomer(customer: string): BillingIds {
    return billingIds(this.request(invoiceCustomer, 'customer', customer));
  }

  creditNote(invoice: string, { to }: { to?: 'balance' } = {}): string {
    return this.request(issueCreditNote, 'invoice', invoice, to === 'balance').id;
  }

  /** With no amount, refunds all that is left. */
  refund(charge: string, amount?: number): string {
    return this.request(refundCharge, 'charge', charge, amount).id;
  }

  failRefund(refund: string): void {
    failRefund(this.state, this.state.get('refund', refund));
  }

  dispute(charge: string): string {
    return openDispute(this.state, this.state.get('charge', charge)).id;
  }

  closeDispute(dispute: string, status: DisputeVerdict): void {
    closeDispute(this.state, this.state.get('dispute', dispute), status);
  }

  payout(input: PayoutInput = {}): string {
    return createPayout(this.state, input).id;
  }

  reconcilePayout(payout: string): void {
    reconcilePayout(this.state, this.state.get('payout', payout));
  }

  setPayoutStatus(payout: string, status: LaterPayoutStatus): void {
    setPayoutStatus(this.state, this.state.get('payout', payout), status);
  }

  private request<K extends Kind, Rest extends unknown[], Result>(
    action: (state: AccountState, object: NoInfer<ObjectOf<K>>, ...rest: Rest) => Result,
    kind: K,
    id: string,
    ...rest: NoInfer<Rest>
  ): Result {
    return this.state.asRequest(() => action(this.state, this.state.get(kind, id), ...rest));
  }
}

function billingIds(
  invoice: Invoice | null,
  intent: PaymentIntent | null = invoice?.payment?.intent ?? null,
): BillingIds {
  return {
    invoice: invoice?.id ?? null,
    paymentIntent: intent?.id ?? null,
    charge: intent?.charges.at(-1)?.id ?? null,
  };
}
