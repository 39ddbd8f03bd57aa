import type { Invoice, PricedQuantity, Subscription, SubscriptionItem } from '../model.js';
import type { AccountState } from '../state.js';
import { draftSubscriptionInvoice, restartCycle, scheduleRenewal } from './billing-cycle.js';
import { issueNow } from './collection.js';
import { prorationLine } from './invoice-lines.js';
import { requireStatus } from './preconditions.js';
import { intervalOf } from './prices.js';
import { newItem } from './subscriptions.js';

export type Proration = 'always_invoice' | 'create_prorations';

/** `wanted` is the whole new set of items. Returns the invoice, if the change makes one. */
export function changeItems(
  state: AccountState,
  subscription: Subscription,
  wanted: readonly PricedQuantity[],
  proration: Proration,
): Invoice | null {
  requireStatus(subscription, 'trialing', 'active', 'past_due', 'unpaid');
  const before = subscription.items;
  const wantedIntervals = wanted.map(intervalOf);
  const keepsCycle = before.some((item) => wantedIntervals.includes(intervalOf(item)));
  const invoice = state.change('customer.subscription.updated', subscription, () => {
    const after = replaceItems(state, subscription, wanted);
    subscription.items = after;
    if (subscription.status === 'trialing') return null;

    const credits = without(before, after).map((item) => prorationLine(state, item, 'credit'));
    subscription.pendingLines.push(...credits);
    // A switch of interval starts a new cycle and is billed at once, whatever `proration` says.
    if (!keepsCycle) return restartCycle(state, subscription);

    const charges = without(after, before).map((item) => prorationLine(state, item, 'charge'));
    subscription.pendingLines.push(...charges);
    scheduleRenewal(state, subscription);
    return proration === 'always_invoice' && subscription.pendingLines.length > 0
      ? draftSubscriptionInvoice(state, subscription, 'subscription_update', [])
      : null;
  });
  if (invoice) issueNow(state, invoice);
  return invoice;
}

/** A new price takes over the id of an item that is dropped, as in a plan switch at Stripe. */
function replaceItems(
  state: AccountState,
  subscription: Subscription,
  wanted: readonly PricedQuantity[],
): SubscriptionItem[] {
  const { items } = subscription;
  const dropped = items.filter((item) => !wanted.some(({ price }) => price === item.price));
  return wanted.map((next) => {
    const kept = items.find((item) => item.price === next.price);
    if (kept?.quantity === next.quantity) return kept;
    return newItem(state, subscription, next, kept ?? dropped.shift());
  });
}

function without<T>(all: readonly T[], excluded: readonly T[]): T[] {
  return all.filter((one) => !excluded.includes(one));
}
