import type { Interval } from '../calendar.js';
import type { Price, PricedQuantity } from '../model.js';
import type { AccountState } from '../state.js';
import { requireInteger } from './preconditions.js';

export interface PriceInput {
  id?: string;
  product?: string;
  lookupKey?: string;
  /** In cents. */
  amount: number;
  /** `month` by default; null for a one-time price. */
  interval?: Interval | null;
}

export interface ItemInput {
  price: string;
  quantity?: number;
}

export function createPrice(state: AccountState, input: PriceInput): Price {
  requireInteger('amount', input.amount, 0);
  return state.add({
    kind: 'price',
    id: input.id ?? state.ids.next('price'),
    created: state.now,
    product: input.product ?? state.ids.next('prod'),
    lookupKey: input.lookupKey ?? null,
    amount: input.amount,
    interval: input.interval === undefined ? 'month' : input.interval,
  });
}

export function resolveItems(state: AccountState, items: readonly ItemInput[]): PricedQuantity[] {
  if (items.length === 0) throw new Error('At least one item is needed');
  if (new Set(items.map(({ price }) => price)).size < items.length) {
    throw new Error('A price can be in only one item');
  }
  return items.map(({ price, quantity = 1 }) => {
    requireInteger('quantity', quantity, 0);
    return { price: state.get('price', price), quantity };
  });
}

export function isRecurring({ price }: PricedQuantity): boolean {
  return price.interval !== null;
}

export function intervalOf({ price }: PricedQuantity): Interval {
  if (!price.interval) throw new Error(`${price.id} is not a recurring price`);
  return price.interval;
}

export function fullAmount({ price, quantity }: PricedQuantity): number {
  return price.amount * quantity;
}
