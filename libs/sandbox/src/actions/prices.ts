import type { Interval } from '../calendar.js';
import type { Price, PricedQuantity, Product } from '../model.js';
import type { AccountState } from '../state.js';
import { requireInteger } from './preconditions.js';

export type ProductInput = Partial<Omit<Product, 'kind' | 'created'>>;

export interface PriceInput extends Partial<Pick<Price, 'archived' | 'inline'>> {
  id?: string;
  /** It is created if it does not exist. */
  product?: string;
  lookupKey?: string;
  /** In cents. */
  amount: number;
  /** `month` by default; null for a one-time price. */
  interval?: Interval | null;
  /** Bills reported usage in arrears, at `amount` for each unit. */
  metered?: boolean;
  /** Takes `lookupKey` away from the price that has it, as a merchant does to raise a price. */
  transferLookupKey?: boolean;
}

export interface ItemInput {
  price: string;
  /** 1 by default. It is ignored for a metered price, which has no quantity. */
  quantity?: number;
}

export function createProduct(state: AccountState, input: ProductInput): Product {
  const { id = state.ids.next('prod'), name = id } = input;
  const { features = [], archived = false, inline = false } = input;
  return state.add({ kind: 'product', id, created: state.now, name, features, archived, inline });
}

export function createPrice(state: AccountState, input: PriceInput): Price {
  requireInteger('amount', input.amount, 0);
  if (input.metered && input.interval === null) throw new Error('A metered price must recur');
  if (input.lookupKey !== undefined) {
    const holder = state.newestFirst('price').find((price) => price.lookupKey === input.lookupKey);
    if (holder && !input.transferLookupKey) {
      throw new Error(`${holder.id} already has the lookup key ${input.lookupKey}`);
    }
    if (holder) holder.lookupKey = null;
  }
  const { inline = false, archived = inline } = input;
  const price: Price = state.add({
    kind: 'price',
    id: input.id ?? state.ids.next('price'),
    created: state.now,
    product: input.product ?? state.ids.next('prod'),
    lookupKey: input.lookupKey ?? null,
    amount: input.amount,
    interval: input.interval === undefined ? 'month' : input.interval,
    metered: input.metered ?? false,
    archived,
    inline,
  });
  if (!state.find(price.product))
    createProduct(state, { id: price.product, archived: inline, inline });
  return price;
}

export function resolveItems(state: AccountState, items: readonly ItemInput[]): PricedQuantity[] {
  if (items.length === 0) throw new Error('At least one item is needed');
  if (new Set(items.map(({ price }) => price)).size < items.length) {
    throw new Error('A price can be in only one item');
  }
  return items.map(({ price: id, quantity = 1 }) => {
    requireInteger('quantity', quantity, 0);
    const price = state.get('price', id);
    return { price, quantity: price.metered ? 0 : quantity };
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
