import { DAY, HOUR } from '../calendar.js';
import type {
  CollectionMethod,
  Customer,
  Invoice,
  Metadata,
  PricedQuantity,
  Subscription,
  SubscriptionItem,
} from '../model.js';
import type { AccountState } from '../state.js';
import {
  draftSubscriptionInvoice,
  presentPeriod,
  restartCycle,
  scheduleRenewal,
  scheduleTrialWarning,
  TRIAL_WARNING,
} from './billing-cycle.js';
import { expireIfIncomplete } from './cancellations.js';
import { issueNow } from './collection.js';
import { mergeMetadata, type MetadataChanges } from './customers.js';
import { oneTimeLine } from './invoice-lines.js';
import { stopCollecting } from './invoices.js';
import { requireInteger, requireStatus } from './preconditions.js';
import { fullAmount, isRecurring } from './prices.js';

const INCOMPLETE_EXPIRES_AFTER = 23 * HOUR;

export interface SubscriptionTerms {
  trialDays?: number;
  metadata?: Metadata;
  collectionMethod?: CollectionMethod;
}

/** One-time prices among `items` go on the first invoice. */
export function createSubscription(
  state: AccountState,
  customer: Customer,
  items: readonly PricedQuantity[],
  { trialDays = 0, metadata, collectionMethod = 'charge_automatically' }: SubscriptionTerms,
): { subscription: Subscription; invoice: Invoice } {
  requireInteger('trialDays', trialDays, 0);
  if (!items.some(isRecurring)) throw new Error('A subscription needs a recurring price');
  const trial = trialDays > 0 ? { start: state.now, end: state.now + trialDays * DAY } : null;
  const awaitsPayment =
    collectionMethod === 'charge_automatically' && items.some((item) => fullAmount(item) > 0);
  const subscription = state.add<Subscription>({
    kind: 'subscription',
    id: state.ids.next('sub'),
    created: state.now,
    customer,
    status: trial ? 'trialing' : awaitsPayment ? 'incomplete' : 'active',
    items: [],
    metadata: { ...metadata },
    collectionMethod,
    anchor: trial?.end ?? state.now,
    trial,
    cancelAt: null,
    cancelAtPeriodEnd: false,
    canceledAt: null,
    cancellationReason: null,
    endedAt: null,
    collectionPaused: false,
    pausedAt: null,
    invoices: [],
    pendingLines: items
      .filter((item) => !isRecurring(item))
      .map((item) => oneTimeLine(state, item)),
  });
  customer.subscriptions.push(subscription);
  subscription.items = items.filter(isRecurring).map((item) => newItem(state, subscription, item));
  const invoice = draftSubscriptionInvoice(
    state,
    subscription,
    'subscription_create',
    subscription.items,
  );
  state.emit('customer.subscription.created', subscription);
  issueNow(state, invoice);
  scheduleTrialWarning(state, subscription);
  scheduleRenewal(state, subscription);
  if (subscription.status === 'incomplete') {
    state.clock.at(state.now + INCOMPLETE_EXPIRES_AFTER, () =>
      expireIfIncomplete(state, subscription),
    );
  }
  return { subscription, invoice };
}

export function newItem(
  state: AccountState,
  subscription: Subscription,
  item: PricedQuantity,
  replaced?: SubscriptionItem,
): SubscriptionItem {
  return {
    kind: 'subscription_item',
    id: replaced?.id ?? state.ids.next('si'),
    created: replaced?.created ?? state.now,
    subscription,
    price: item.price,
    quantity: item.quantity,
    period: presentPeriod(state, subscription, item),
  };
}

export function updateSubscription(
  state: AccountState,
  subscription: Subscription,
  changes: MetadataChanges,
): void {
  state.change('customer.subscription.updated', subscription, () => {
    subscription.metadata = mergeMetadata(subscription.metadata, changes);
  });
}

export function endTrial(state: AccountState, subscription: Subscription): Invoice {
  requireStatus(subscription, 'trialing');
  const wasWarned = (subscription.trial?.end ?? 0) - TRIAL_WARNING <= state.now;
  const invoice = startBillingNow(state, subscription);
  if (!wasWarned) state.emit('customer.subscription.trial_will_end', subscription);
  issueNow(state, invoice);
  return invoice;
}

export function setCollectionPaused(
  state: AccountState,
  subscription: Subscription,
  paused: boolean,
): void {
  requireStatus(subscription, 'trialing', 'active', 'past_due', 'unpaid');
  state.change('customer.subscription.updated', subscription, () => {
    subscription.collectionPaused = paused;
  });
}

export function pauseSubscription(state: AccountState, subscription: Subscription): void {
  requireStatus(subscription, 'trialing', 'active', 'past_due');
  state.change('customer.subscription.updated', subscription, () => {
    subscription.status = 'paused';
    subscription.pausedAt = state.now;
  });
  state.emit('customer.subscription.paused', subscription);
  stopCollecting(state, subscription.invoices);
}

export function resumeSubscription(state: AccountState, subscription: Subscription): Invoice {
  requireStatus(subscription, 'paused');
  const invoice = startBillingNow(state, subscription);
  state.emit('customer.subscription.resumed', subscription);
  issueNow(state, invoice);
  return invoice;
}

function startBillingNow(state: AccountState, subscription: Subscription): Invoice {
  return state.change('customer.subscription.updated', subscription, () => {
    const { trial } = subscription;
    subscription.trial = trial && { start: trial.start, end: Math.min(trial.end, state.now) };
    subscription.status = 'active';
    return restartCycle(state, subscription);
  });
}
