import { currentPeriod, hasEnded } from '../derived.js';
import type { Subscription } from '../model.js';
import type { AccountState } from '../state.js';
import { markVoid, stopCollecting } from './invoices.js';
import { requireStatus } from './preconditions.js';

/** Both end at the period's end; `cancel_at` leaves the flag false, as the customer portal does. */
export type CancellationStyle = 'flag' | 'cancel_at';

export function cancelSubscription(
  state: AccountState,
  subscription: Subscription,
  reason: NonNullable<Subscription['cancellationReason']>,
): void {
  if (hasEnded(subscription)) throw new Error(`${subscription.id} has already ended`);
  if (subscription.cancelAt !== state.now) {
    clearSchedule(subscription);
    subscription.canceledAt = state.now;
  }
  subscription.status = 'canceled';
  subscription.cancellationReason = reason;
  subscription.endedAt = state.now;
  state.emit('customer.subscription.deleted', subscription);
  stopCollecting(state, subscription.invoices);
}

export function expireIfIncomplete(state: AccountState, subscription: Subscription): void {
  if (subscription.status !== 'incomplete') return;
  state.change('customer.subscription.updated', subscription, () => {
    subscription.status = 'incomplete_expired';
    subscription.endedAt = state.now;
  });
  for (const invoice of subscription.invoices) {
    if (invoice.status === 'open') markVoid(state, invoice);
  }
}

export function scheduleCancellation(
  state: AccountState,
  subscription: Subscription,
  by: CancellationStyle,
): void {
  requireStatus(subscription, 'trialing', 'active', 'past_due', 'unpaid');
  state.change('customer.subscription.updated', subscription, () => {
    subscription.cancelAtPeriodEnd = by === 'flag';
    subscription.canceledAt = state.now;
    subscription.cancellationReason = 'cancellation_requested';
    cancelWhenPeriodEnds(state, subscription);
  });
}

export function cancelWhenPeriodEnds(state: AccountState, subscription: Subscription): void {
  subscription.cancelAt = currentPeriod(subscription).end;
  state.clock.at(subscription.cancelAt, () => cancelIfDue(state, subscription));
}

export function cancelIfDue(state: AccountState, subscription: Subscription): void {
  if (subscription.cancelAt === state.now && !hasEnded(subscription)) {
    cancelSubscription(state, subscription, 'cancellation_requested');
  }
}

export function withdrawCancellation(state: AccountState, subscription: Subscription): void {
  if (hasEnded(subscription)) throw new Error(`${subscription.id} has already ended`);
  state.change('customer.subscription.updated', subscription, () => clearSchedule(subscription));
}

function clearSchedule(subscription: Subscription): void {
  subscription.cancelAt = null;
  subscription.cancelAtPeriodEnd = false;
  subscription.canceledAt = null;
  subscription.cancellationReason = null;
}
