import type { InvoiceLine, PricedQuantity, SubscriptionItem } from '../model.js';
import type { AccountState } from '../state.js';
import { fullAmount } from './prices.js';

export function periodLine(state: AccountState, item: SubscriptionItem): InvoiceLine {
  return {
    id: state.ids.next('il'),
    price: item.price,
    quantity: item.quantity,
    amount: item.subscription.status === 'trialing' ? 0 : fullAmount(item),
    period: item.period,
    proration: false,
    subscriptionItem: item.id,
    invoiceItem: null,
  };
}

export function prorationLine(
  state: AccountState,
  item: SubscriptionItem,
  direction: 'credit' | 'charge',
): InvoiceLine {
  const { start, end } = item.period;
  const amount = Math.round((fullAmount(item) * (end - state.now)) / (end - start));
  return {
    ...periodLine(state, item),
    // Subtracting from zero keeps a free item's credit from being -0.
    amount: direction === 'credit' ? 0 - amount : amount,
    period: { start: state.now, end },
    proration: true,
    invoiceItem: state.ids.next('ii'),
  };
}

export function oneTimeLine(state: AccountState, item: PricedQuantity): InvoiceLine {
  return {
    id: state.ids.next('il'),
    price: item.price,
    quantity: item.quantity,
    amount: fullAmount(item),
    period: { start: state.now, end: state.now },
    proration: false,
    subscriptionItem: null,
    invoiceItem: state.ids.next('ii'),
  };
}
