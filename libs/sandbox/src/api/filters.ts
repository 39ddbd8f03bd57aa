import { currentPeriod, hasEnded } from '../derived.js';
import type { Customer, Kind, ObjectOf, RecordedEvent, Subscription } from '../model.js';
import { invalidParameter } from './errors.js';
import type { Query } from './query.js';

export type ListedKind = Exclude<Kind, 'coupon' | 'price' | 'product' | 'subscription_item'>;

type Test<T> = (object: T) => boolean;
type Filter<T> = (query: Query) => Test<T>;

const EVENT_TYPES_MAX = 20;
const COLLECTION_METHODS = ['charge_automatically', 'send_invoice'];
const SUBSCRIPTION_STATUSES = [
  'active',
  'all',
  'canceled',
  'ended',
  'incomplete',
  'incomplete_expired',
  'past_due',
  'paused',
  'trialing',
  'unpaid',
];

const FILTERS: { [K in ListedKind]: Filter<ObjectOf<K>>[] } = {
  customer: [() => (customer) => !customer.deleted, by('email', ({ email }) => email)],
  subscription: [
    bySubscriptionStatus,
    byPrice,
    byCustomerAccount,
    by('customer', ({ customer }) => customer.id),
    by('collection_method', ({ collectionMethod }) => collectionMethod, COLLECTION_METHODS),
    byRange('current_period_start', (subscription) => currentPeriod(subscription).start),
    byRange('current_period_end', (subscription) => currentPeriod(subscription).end),
  ],
  subscription_schedule: [
    by('customer', ({ customer }) => customer.id),
    byCustomerAccount,
    by('scheduled', ({ status }) => String(status === 'not_started'), ['true', 'false']),
  ],
  invoice: [
    byCustomerAccount,
    by('status', ({ status }) => status, ['draft', 'open', 'paid', 'uncollectible', 'void']),
    by('customer', ({ customer }) => customer.id),
    by('subscription', ({ subscription }) => subscription?.id),
    by('collection_method', ({ collectionMethod }) => collectionMethod, COLLECTION_METHODS),
    byRange('due_date', ({ dueAt }) => dueAt),
  ],
  invoice_payment: [
    by('invoice', ({ invoice }) => invoice.id),
    by('status', ({ status }) => status, ['canceled', 'open', 'paid']),
    by('payment[type]', () => 'payment_intent', ['payment_intent', 'payment_record']),
    by('payment[payment_intent]', ({ intent }) => intent.id),
  ],
  payment_intent: [by('customer', ({ customer }) => customer.id), byCustomerAccount],
  charge: [
    by('customer', ({ intent }) => intent.customer.id),
    by('payment_intent', ({ intent }) => intent.id),
  ],
  refund: [
    by('charge', ({ charge }) => charge.id),
    by('payment_intent', ({ charge }) => charge.intent.id),
  ],
  dispute: [
    by('charge', ({ charge }) => charge.id),
    by('payment_intent', ({ charge }) => charge.intent.id),
  ],
  credit_note: [
    by('invoice', ({ invoice }) => invoice.id),
    by('customer', ({ invoice }) => invoice.customer.id),
    by('customer_account', ({ invoice }) => invoice.customer.account ?? undefined),
  ],
  payout: [
    by('status', ({ status }) => status, ['pending', 'paid', 'failed', 'canceled']),
    byRange('arrival_date', ({ arrivesAt }) => arrivesAt),
  ],
  balance_transaction: [
    by('payout', ({ payout }) => payout?.id),
    by('source', ({ source }) => source),
    by('type', ({ type }) => type),
    by('currency', ({ currency }) => currency),
  ],
  'checkout.session': [
    by('status', ({ status }) => status, ['complete', 'expired', 'open']),
    by('customer', ({ customer }) => customer.id),
    byCustomerAccount,
    by('payment_intent', ({ intent }) => intent?.id),
    by('subscription', ({ subscription }) => subscription?.id),
  ],
  event: [byEventType],
};

export const LISTED_KINDS = Object.keys(FILTERS) as ListedKind[];

export function listFilter<K extends ListedKind>(kind: K, query: Query): Test<ObjectOf<K>> {
  const filters: Filter<ObjectOf<K>>[] = FILTERS[kind];
  const tests = filters.map((filter) => filter(query));
  const isInRange = query.range('created');
  return (object) => isInRange(object.created) && tests.every((test) => test(object));
}

function by<T>(
  name: string,
  read: (object: T) => string | undefined,
  choices?: readonly string[],
): Filter<T> {
  return (query) => {
    const wanted = choices ? query.oneOf(name, choices) : query.text(name);
    return (object) => wanted === undefined || read(object) === wanted;
  };
}

function byRange<T>(name: string, read: (object: T) => number | null): Filter<T> {
  return (query) => {
    const isInRange = query.range(name);
    return (object) => isInRange(read(object));
  };
}

function bySubscriptionStatus(query: Query): Test<Subscription> {
  const wanted = query.oneOf('status', SUBSCRIPTION_STATUSES);
  if (wanted === undefined) return ({ status }) => status !== 'canceled';
  if (wanted === 'ended') return hasEnded;
  return ({ status }) => wanted === 'all' || status === wanted;
}

function byCustomerAccount(query: Query): Test<{ customer: Customer }> {
  const wanted = query.text('customer_account');
  return ({ customer }) => wanted === undefined || customer.account === wanted;
}

function byPrice(query: Query): Test<Subscription> {
  const wanted = query.text('price');
  return ({ items }) => wanted === undefined || items.some(({ price }) => price.id === wanted);
}

function byEventType(query: Query): Test<RecordedEvent> {
  const pattern = query.text('type');
  const types = query.array('types');
  if (types.length > EVENT_TYPES_MAX) {
    throw invalidParameter('types', `Give at most ${EVENT_TYPES_MAX} types`);
  }
  if (pattern === undefined) return ({ type }) => types.length === 0 || types.includes(type);
  if (types.length > 0) throw invalidParameter('types', 'Give only one of type and types');
  const wildcard = new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')}$`);
  return ({ type }) => wildcard.test(type);
}
