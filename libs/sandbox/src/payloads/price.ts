import type Stripe from 'stripe';
import type { Interval } from '../calendar.js';
import type { Price } from '../model.js';
import { before, CURRENCY, relatedId, since, type View, type Wire } from './common.js';

export function renderPrice(price: Price, view: View): Wire<Stripe.Price> {
  return {
    id: price.id,
    object: 'price',
    active: !price.archived,
    billing_scheme: 'per_unit',
    created: price.created,
    currency: CURRENCY,
    custom_unit_amount: null,
    livemode: view.livemode,
    lookup_key: price.lookupKey,
    metadata: {},
    nickname: null,
    product: price.product,
    recurring: price.interval && recurrence(price, price.interval, view),
    tax_behavior: 'unspecified',
    tiers_mode: null,
    transform_quantity: null,
    type: price.interval ? 'recurring' : 'one_time',
    unit_amount: price.amount,
    unit_amount_decimal: String(price.amount),
  };
}

/** The legacy form of a recurring price. */
export function renderPlan(price: Price, view: View): Wire<Stripe.Plan> {
  return {
    id: price.id,
    object: 'plan',
    active: !price.archived,
    amount: price.amount,
    amount_decimal: String(price.amount),
    billing_scheme: 'per_unit',
    created: price.created,
    currency: CURRENCY,
    livemode: view.livemode,
    metadata: {},
    nickname: null,
    product: price.product,
    tiers_mode: null,
    transform_usage: null,
    ...recurrence(price, price.interval!, view),
  };
}

export function productName(price: Price): string {
  return price.lookupKey ?? price.product;
}

function recurrence(price: Price, interval: Interval, view: View): Wire<Stripe.Price.Recurring> {
  return {
    ...before(view, 'basilRemovals', () => ({ aggregate_usage: price.metered ? 'sum' : null })),
    interval,
    interval_count: 1,
    ...since(view, 'basilFields', { meter: price.metered ? relatedId('mtr', price.id) : null }),
    trial_period_days: null,
    usage_type: price.metered ? 'metered' : 'licensed',
  };
}
