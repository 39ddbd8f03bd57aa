import type {
  BuyOptions,
  CancelOptions,
  Changed,
  ChangeOptions,
  PaymentOptions,
  Purchase,
  RefundOptions,
  SandboxOverview,
  Subscribed,
  SubscribeOptions,
} from '@ledgerhook/testing';
import type { CheckoutIds, SandboxAccount } from '../account.js';
import type { ItemInput } from '../actions/prices.js';
import { DAY, HOUR } from '../calendar.js';
import { amountRefunded, currentPeriod, hasEnded } from '../derived.js';
import type {
  Charge,
  Customer,
  Dispute,
  DisputeVerdict,
  PricedQuantity,
  Subscription,
} from '../model.js';
import type { SandboxEvent } from '../state.js';
import { Catalog, type ShopPolicy } from './catalog.js';
import { momentAfter } from './durations.js';

/** Does at the stand-in what an application and its customers would, by the names in a policy. */
export class Shop {
  private readonly catalog: Catalog;
  private readonly customers = new Map<string, Customer>();
  /** By Stripe customer. The key '' stands for any. */
  private readonly lastEventAt = new Map<string, number>();

  constructor(
    private readonly account: SandboxAccount,
    private readonly policy: ShopPolicy,
  ) {
    this.catalog = new Catalog(account.state, policy);
  }

  takeEvents(): SandboxEvent[] {
    const events = this.account.takeEvents();
    for (const { created, data } of events) {
      const { customer = data.object.id } = data.object;
      this.lastEventAt.set(String(customer), created).set('', created);
    }
    return events;
  }

  /** Stripe dates events by the second, so a second step of one customer's waits for the next one. */
  waitForOwnSecond(stripeCustomer = ''): void {
    if (this.lastEventAt.get(stripeCustomer) === this.account.now) this.account.advance(1);
  }

  subscribe(name: string, plan: string, options: SubscribeOptions): Subscribed {
    const { quantity, trial, addOns = {} } = options;
    const trialDays = trial === undefined ? undefined : this.daysOf(trial);
    const price = this.catalog.priceFor(plan, options, undefined);
    const items = [
      { price: price.id, quantity },
      ...Object.entries(addOns).map(([addOn, units]) => ({
        price: this.catalog.priceFor(addOn, {}, price.interval).id,
        quantity: units,
      })),
    ];
    const ids = this.checkOut(name, items, options, trialDays);
    return { ...purchaseOf(ids), subscription: ids.subscription! };
  }

  buy(name: string, plan: string, options: BuyOptions): Purchase {
    const price = this.catalog.priceFor(plan, options, null).id;
    return purchaseOf(this.checkOut(name, [{ price, quantity: options.quantity }], options));
  }

  change(name: string, plan: string, options: ChangeOptions): Changed {
    const { addOn } = this.catalog.plan(plan);
    const holds = this.running(name).some((one) => this.itemOf(one, plan));
    const subscription = this.subscriptionOf(
      name,
      options.subscription ?? (holds ? plan : undefined),
    );
    const { id, customer, items, schedule } = subscription;
    if (options.quantity === 0 && !this.itemOf(subscription, plan))
      throw new Error(`${name} has no ${plan} to remove, but ${this.describe(subscription)}.`);
    const replaced =
      this.itemOf(subscription, plan) ??
      (addOn ? undefined : items.find(({ price }) => !this.catalog.isAddOn(price)));
    const wanted = this.itemsAfter(subscription, replaced, plan, options);
    const isSame = (item: ItemInput): boolean =>
      items.some(({ price, quantity }) => price.id === item.price && quantity === item.quantity);
    if (wanted.length === 0) throw new Error(`That is all that ${name} has. Cancel it instead.`);
    if (!schedule && wanted.length === items.length && wanted.every(isSame))
      throw new Error(`This changes nothing: ${name} has ${this.describe(subscription)}.`);

    this.waitForOwnSecond(customer.id);
    if (schedule) this.account.releaseSchedule(schedule.id);
    if (options.atPeriodEnd) {
      this.account.createSchedule({ subscription: id, phases: [{ items: wanted }] });
      return { subscription: id, invoice: null };
    }
    const { invoice } = this.account.changeItems(id, wanted, { proration: options.proration });
    return { subscription: id, invoice };
  }

  cancel(name: string, options: CancelOptions): { subscription: string } {
    const { id, customer, schedule, cancelAt } = this.subscriptionOf(name, options.subscription);
    if (options.atPeriodEnd && cancelAt !== null)
      throw new Error(`${id} is already set to cancel.`);
    this.waitForOwnSecond(customer.id);
    if (schedule && options.atPeriodEnd) this.account.releaseSchedule(schedule.id);
    if (options.atPeriodEnd) this.account.scheduleCancellation(id);
    else this.account.cancel(id);
    return { subscription: id };
  }

  refund(name: string, options: RefundOptions): { refund: string } {
    const charge = this.chargeOf(name, options);
    const { id, intent } = charge;
    const left = intent.amount - amountRefunded(charge);
    if ((options.amount ?? 1) > left)
      throw new Error(`The payment ${id} of ${name} has ${left} cents left to refund.`);
    this.waitForOwnSecond(intent.customer.id);
    return { refund: this.account.refund(id, options.amount) };
  }

  dispute(name: string, options: PaymentOptions): { dispute: string } {
    const { id, intent, disputed } = this.chargeOf(name, options);
    if (disputed) throw new Error(`${name} has already disputed ${id}.`);
    this.waitForOwnSecond(intent.customer.id);
    return { dispute: this.account.dispute(id) };
  }

  closeDispute(name: string, outcome: DisputeVerdict): { dispute: string } {
    const open = this.openDisputeOf(this.known(name));
    if (!open) throw new Error(`${name} has no open dispute.`);
    this.waitForOwnSecond();
    this.account.closeDispute(open.id, outcome);
    return { dispute: open.id };
  }

  failPayments(name: string): void {
    this.account.setPaymentOutcome(this.known(name).id, 'declines');
  }

  recoverPayments(name: string): { invoices: string[] } {
    const { id, subscriptions } = this.known(name);
    this.account.setPaymentOutcome(id, 'succeeds');
    const invoices = subscriptions
      .flatMap((subscription) => subscription.invoices)
      .filter(({ status }) => status === 'open')
      .map((invoice) => invoice.id);
    if (invoices.length > 0) this.waitForOwnSecond(id);
    for (const invoice of invoices) this.account.payInvoice(invoice);
    return { invoices };
  }

  /** Stripe charges a renewal an hour after the period's end, which may be the hour that we are in. */
  nextChargeAt(name: string, which: string | undefined): number {
    const subscription = this.subscriptionOf(name, which);
    const latest = subscription.invoices.at(-1)!;
    return (latest.status === 'draft' ? latest.created : currentPeriod(subscription).end) + HOUR;
  }

  /** Each customer that the shop has served, for the console. */
  overview(): SandboxOverview['customers'] {
    return [...this.customers].map(([name, customer]) => ({
      customer: name,
      failsPayments: customer.paymentOutcome !== 'succeeds',
      isDisputing: this.openDisputeOf(customer) !== undefined,
      subscriptions: this.running(name).map((one) => ({
        id: one.id,
        summary: `${this.describe(one)}, ${one.status}`,
      })),
    }));
  }

  private openDisputeOf(customer: Customer): Dispute | undefined {
    return this.account.state
      .newestFirst('dispute')
      .find(
        ({ charge, status }) => charge.intent.customer === customer && status === 'needs_response',
      );
  }

  private daysOf(trial: string): number {
    const days = (momentAfter(this.account.now, trial) - this.account.now) / DAY;
    if (Number.isInteger(days) && days >= 1 && days <= 730) return days;
    throw new Error(`A trial at Stripe lasts 1 to 730 whole days, such as 14d, and not ${trial}.`);
  }

  private checkOut(
    name: string,
    items: ItemInput[],
    { declined }: BuyOptions,
    trialDays?: number,
  ): CheckoutIds {
    const { customerKey, clientReferenceId = true } = this.policy;
    const isOwnId = !/^cus_\w+$/.test(name);
    if (isOwnId && !customerKey && !clientReferenceId) {
      throw new Error(
        `The policy has no customerKey and takes no client reference, so it knows customers only by Stripe's ids. Use one such as cus_123 in place of "${name}".`,
      );
    }
    const metadata = isOwnId && customerKey ? { [customerKey]: name } : {};
    const customer =
      this.find(name)?.id ?? this.account.createCustomer(isOwnId ? { metadata } : { id: name });
    this.customers.set(name, this.account.state.get('customer', customer));
    this.waitForOwnSecond(customer);
    if (declined) this.account.setPaymentOutcome(customer, 'declines');
    return this.account.checkout({
      customer,
      items,
      trialDays,
      metadata,
      subscriptionMetadata: metadata,
      clientReferenceId: isOwnId && !customerKey ? name : undefined,
    });
  }

  private itemsAfter(
    { items }: Subscription,
    replaced: PricedQuantity | undefined,
    plan: string,
    options: ChangeOptions,
  ): ItemInput[] {
    const { quantity = replaced?.quantity ?? 1 } = options;
    const keepsPrice =
      replaced &&
      this.catalog.planOf(replaced.price) === plan &&
      (options.price ?? options.interval ?? options.amount) === undefined;
    const price = keepsPrice
      ? replaced.price
      : this.catalog.priceFor(plan, options, (replaced ?? items[0]!).price.interval);
    return [
      ...(quantity > 0 ? [{ price, quantity }] : []),
      ...items.filter((item) => item !== replaced),
    ].map((item) => ({ price: item.price.id, quantity: item.quantity }));
  }

  private find(name: string): Customer | undefined {
    const found = this.customers.get(name) ?? this.account.state.find(name);
    return found?.kind === 'customer' && !found.deleted ? found : undefined;
  }

  private known(name: string): Customer {
    const customer = this.find(name);
    if (customer) return customer;
    throw new Error(`Stripe has no customer "${name}". Subscribe them, or buy something, first.`);
  }

  private running(name: string): Subscription[] {
    return this.find(name)?.subscriptions.filter((one) => !hasEnded(one)) ?? [];
  }

  private itemOf({ items }: Subscription, plan: string): PricedQuantity | undefined {
    return items.find(({ price }) => this.catalog.planOf(price) === plan);
  }

  private describe({ items }: Subscription): string {
    return items
      .map(({ price, quantity }) => `${quantity} × ${this.catalog.planOf(price) ?? price.id}`)
      .join(' and ');
  }

  /** `which` is an id or a plan. Without it, a subscription of add-ons alone gives way to the main one. */
  private subscriptionOf(name: string, which: string | undefined): Subscription {
    const running = this.running(name);
    if (running.length === 0) throw new Error(`${name} has no subscription that is running.`);
    const matching = running.filter((one) =>
      which === undefined
        ? running.length === 1 || one.items.some(({ price }) => !this.catalog.isAddOn(price))
        : one.id === which || this.itemOf(one, which),
    );
    if (matching.length === 1) return matching[0]!;
    const listed = running.map((one) => `${one.id} (${this.describe(one)})`).join(', ');
    throw new Error(
      `Set \`subscription\` to the id or the plan of one that ${name} has: ${listed}.`,
    );
  }

  private chargeOf(name: string, { plan, charge: id }: PaymentOptions): Charge {
    const { state } = this.account;
    const customer = this.known(name);
    if (plan !== undefined) this.catalog.plan(plan);
    const paysForPlan = ({ intent }: Charge): boolean => {
      const sale =
        intent.invoice ??
        state.newestFirst('checkout.session').find((one) => one.intent === intent);
      const lines: PricedQuantity[] = sale?.lines ?? [];
      return lines.some(({ price }) => this.catalog.planOf(price) === plan);
    };
    const charge = state
      .newestFirst('charge')
      .filter(({ intent, status }) => intent.customer === customer && status === 'succeeded')
      .find((one) => one.id === (id ?? one.id) && (plan === undefined || paysForPlan(one)));
    if (charge) return charge;
    throw new Error(
      `${name} has made no payment${id ? ` ${id}` : ''}${plan ? ` for ${plan}` : ''}.`,
    );
  }
}

function purchaseOf({ customer, checkout, invoice, charge }: CheckoutIds): Purchase {
  return { stripeCustomer: customer, checkout, invoice, charge };
}
