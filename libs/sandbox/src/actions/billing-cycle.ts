import { DAY, type Period, periodAround } from '../calendar.js';
import { currentPeriod, hasEnded } from '../derived.js';
import type { Invoice, PricedQuantity, Subscription, SubscriptionItem } from '../model.js';
import type { AccountState } from '../state.js';
import { cancelIfDue, cancelWhenPeriodEnds } from './cancellations.js';
import { issueInAnHour } from './collection.js';
import { periodLine } from './invoice-lines.js';
import { draftInvoice } from './invoices.js';
import { intervalOf } from './prices.js';

export const TRIAL_WARNING = 3 * DAY;

export function presentPeriod(
  state: AccountState,
  { status, trial, anchor }: Subscription,
  item: PricedQuantity,
): Period {
  if (status === 'trialing' && trial) return trial;
  return periodAround(state.now, anchor, intervalOf(item));
}

/** Bills the present period of `items`, along with whatever was waiting for an invoice. */
export function draftSubscriptionInvoice(
  state: AccountState,
  subscription: Subscription,
  billingReason: Invoice['billingReason'],
  items: readonly SubscriptionItem[],
): Invoice {
  const lines = [...subscription.pendingLines, ...items.map((item) => periodLine(state, item))];
  subscription.pendingLines = [];
  return draftInvoice(state, {
    customer: subscription.customer,
    subscription,
    billingReason,
    lines,
  });
}

/** Starts every item's period afresh from now, and drafts the invoice for them. */
export function restartCycle(state: AccountState, subscription: Subscription): Invoice {
  subscription.anchor = state.now;
  for (const item of subscription.items) item.period = presentPeriod(state, subscription, item);
  scheduleRenewal(state, subscription);
  return draftSubscriptionInvoice(state, subscription, 'subscription_update', subscription.items);
}

/** To be called whenever a period's end may have moved. */
export function scheduleRenewal(state: AccountState, subscription: Subscription): void {
  if (subscription.cancelAtPeriodEnd) cancelWhenPeriodEnds(state, subscription);
  state.clock.at(currentPeriod(subscription).end, () => renewIfDue(state, subscription));
}

export function scheduleTrialWarning(state: AccountState, subscription: Subscription): void {
  if (!subscription.trial) return;
  const warn = (): void => {
    if (subscription.status !== 'trialing') return;
    state.emit('customer.subscription.trial_will_end', subscription);
  };
  const warnAt = subscription.trial.end - TRIAL_WARNING;
  if (warnAt <= state.now) warn();
  else state.clock.at(warnAt, warn);
}

function renewIfDue(state: AccountState, subscription: Subscription): void {
  // A cancellation for this same second was scheduled later, but it comes first.
  cancelIfDue(state, subscription);
  if (hasEnded(subscription) || subscription.status === 'paused') return;
  const dueItems = subscription.items.filter((item) => item.period.end <= state.now);
  if (dueItems.length === 0) return;
  const invoice = state.change('customer.subscription.updated', subscription, () => {
    if (subscription.status === 'trialing') subscription.status = 'active';
    for (const item of dueItems) item.period = presentPeriod(state, subscription, item);
    scheduleRenewal(state, subscription);
    return draftSubscriptionInvoice(state, subscription, 'subscription_cycle', dueItems);
  });
  issueInAnHour(state, invoice);
}
