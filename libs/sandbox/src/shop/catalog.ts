import type { RecurringOptions } from '@ledgerhook/testing';
import { createPrice } from '../actions/prices.js';
import type { Interval } from '../calendar.js';
import type { Price } from '../model.js';
import type { AccountState } from '../state.js';

/** As much of a policy as the shop reads. */
export interface ShopPolicy {
  customerKey?: string;
  clientReferenceId?: boolean;
  plans: Record<string, { addOn: boolean; stripe: string[] }>;
}

const SOLD = { month: 'monthly', year: 'yearly', once: 'as a one-time price' };

function intervalNamedIn(entry: string): Interval | undefined {
  if (/year|annual/i.test(entry)) return 'year';
  return /month/i.test(entry) ? 'month' : undefined;
}

/**
 * A policy names prices, but not what they cost or how often. So each is made at the stand-in when it
 * is first sold, and keeps those terms, as a price at Stripe does.
 */
export class Catalog {
  constructor(
    private readonly state: AccountState,
    private readonly policy: ShopPolicy,
  ) {}

  plan(name: string): ShopPolicy['plans'][string] {
    const { plans } = this.policy;
    if (Object.hasOwn(plans, name)) return plans[name]!;
    throw new Error(`The policy has no plan "${name}". It has: ${Object.keys(plans).join(', ')}.`);
  }

  /** A price's id counts before its lookup key, and that before its product. */
  planOf({ id, lookupKey, product }: Price): string | undefined {
    const plans = Object.entries(this.policy.plans);
    return [id, lookupKey ?? '', product].flatMap((entry) =>
      plans.filter(([, { stripe }]) => stripe.includes(entry)).map(([name]) => name),
    )[0];
  }

  isAddOn(price: Price): boolean {
    const plan = this.planOf(price);
    return plan !== undefined && this.plan(plan).addOn;
  }

  /** `usual` is the interval where the options and the price's name give none; null is a one-time price. */
  priceFor(plan: string, options: RecurringOptions, usual: Interval | null | undefined): Price {
    const entries = this.entriesOf(plan, options.price);
    const named = options.price === undefined ? undefined : intervalNamedIn(options.price);
    const interval =
      usual === null
        ? null
        : (options.interval ??
          named ??
          usual ??
          (entries.every((entry) => intervalNamedIn(entry) === 'year') ? 'year' : 'month'));
    const fit = (entry: string): number => {
      const its = intervalNamedIn(entry);
      return its === undefined ? 1 : its === interval ? 0 : 2;
    };
    const ranked = entries.toSorted((a, b) => fit(a) - fit(b));
    for (const entry of ranked) {
      const price = this.priceAt(entry, interval, options.amount);
      if (price.interval === interval && price.amount === (options.amount ?? price.amount))
        return price;
    }
    const taken = this.priceAt(ranked[0]!, interval, options.amount);
    throw new Error(
      `${ranked[0]} is already sold ${SOLD[taken.interval ?? 'once']} for ${taken.amount} cents, and a price ` +
        `cannot change. Name another price under the plan "${plan}", or reset first.`,
    );
  }

  private entriesOf(plan: string, price: string | undefined): string[] {
    const { stripe } = this.plan(plan);
    if (stripe.length === 0)
      throw new Error(`The plan "${plan}" cannot be bought: it names no price under \`stripe\`.`);
    if (price === undefined) return stripe;
    if (stripe.includes(price)) return [price];
    throw new Error(`The plan "${plan}" has no price "${price}". It has: ${stripe.join(', ')}.`);
  }

  /** The price that an entry stands for, made on these terms if it is new. A product has one for all terms. */
  private priceAt(entry: string, interval: Interval | null, given: number | undefined): Price {
    const amount = given ?? (interval === 'year' ? 12_000 : 1000);
    const field = entry.startsWith('price_')
      ? 'id'
      : entry.startsWith('prod_')
        ? 'product'
        : 'lookupKey';
    const existing = this.state
      .newestFirst('price')
      .find(
        (price) =>
          price[field] === entry &&
          (field !== 'product' || (price.interval === interval && price.amount === amount)),
      );
    return existing ?? createPrice(this.state, { [field]: entry, amount, interval });
  }
}
