import type { CatalogPrice, CatalogProduct } from '@ledgerhook/stripe';

const NAME_LENGTH_MAX = 60;

export interface DraftPlan {
  name: string;
  product: CatalogProduct;
  prices: CatalogPrice[];
  /** The ids under `stripe:`. */
  stripe: string[];
  features: string[];
  /** What Stripe's data cannot tell, and the merchant must decide. */
  question: string | null;
}

export const isOneTime = (price: CatalogPrice): boolean => !price.recurring;
export const isMetered = (price: CatalogPrice): boolean =>
  price.recurring?.usage_type === 'metered';
export const isFree = (price: CatalogPrice): boolean =>
  price.unit_amount === 0 && !isOneTime(price) && !isMetered(price);
const isPaidPeriod = (price: CatalogPrice): boolean =>
  !isOneTime(price) && !isMetered(price) && !isFree(price);

/** "Équipe Pro+" is `equipe_pro_plus`. The letters of other scripts stay. */
function slug(text: string): string {
  const words = text
    .normalize('NFKD')
    .toLowerCase()
    .replaceAll(/(?<=[a-z])\p{M}+/gu, '')
    .normalize()
    .replaceAll('+', ' plus ')
    .match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu);
  return Array.from(words?.join('_') ?? '')
    .slice(0, NAME_LENGTH_MAX)
    .join('');
}

function hasTiers(prices: CatalogPrice[]): boolean {
  const amounts = new Map<string, number | null>();
  return prices.some((price) => {
    if (!price.active || isMetered(price)) return false;
    const { currency, recurring, unit_amount: amount } = price;
    const terms = [currency, recurring?.interval, recurring?.interval_count].join();
    if (!amounts.has(terms)) amounts.set(terms, amount);
    return amounts.get(terms) !== amount;
  });
}

/**
 * Each product is a plan, named by its id so that later prices count too. Beside a paid subscription,
 * a one-time price may be a fee, and a free price a free tier. Either would give the product away,
 * so they get plans of their own.
 */
export function draftPlans(products: CatalogProduct[]): DraftPlan[] {
  const stripeFeatures = new Set(products.flatMap(({ features }) => features));
  const names = new Set<string>();
  const lastNumber = new Map<string, number>();
  // A plan with none of Stripe's features gives one of its own name, which must not be one of those.
  const newName = (wanted: string, features: string[]): string => {
    for (let number = lastNumber.get(wanted) ?? 1; ; number++) {
      const name = number === 1 ? wanted : `${wanted}_${number}`;
      if (names.has(name) || (features.length === 0 && stripeFeatures.has(name))) continue;
      names.add(name);
      lastNumber.set(wanted, number);
      return name;
    }
  };
  // Merchants may choose ids and lookup keys, and a policy matches all three kinds in one list.
  const priceNames = new Set(
    products.flatMap(({ prices }) => prices.flatMap(({ id, lookup_key }) => [id, lookup_key])),
  );

  return products.flatMap((product) => {
    const plan = (
      wanted: string,
      prices: CatalogPrice[],
      features: string[],
      question: string | null,
    ): DraftPlan => {
      const name = newName(wanted, features);
      const stripe = prices.map(({ id }) => id);
      const given = features.length > 0 ? features : [name];
      return { name, product, prices, stripe, features: given, question };
    };
    const oneTime = product.prices.every(isOneTime) ? [] : product.prices.filter(isOneTime);
    // Beside metered prices alone, a free price is the base of a pay-as-you-go plan.
    const free = product.prices.some(isPaidPeriod) ? product.prices.filter(isFree) : [];
    const apart = new Set([...oneTime, ...free]);
    const rest = product.prices.filter((price) => !apart.has(price));

    const main = plan(
      slug(product.name ?? '') || slug(product.id) || 'plan',
      rest,
      product.features,
      hasTiers(rest)
        ? 'Its prices differ for the same period, and all give the same. If they are tiers, give each a plan that names its price id.'
        : null,
    );
    if (!priceNames.has(product.id)) main.stripe = [product.id];
    const plans = [main];
    if (free.length > 0) {
      const question = `It is a free price of ${main.name}'s product. If it should always give the same, move its id there.`;
      plans.push(plan(`${main.name}_free`, free, product.features, question));
    }
    if (oneTime.length > 0) {
      const question = `It may be a fee, so it does not give ${main.name}. If it buys that permanently, move its id there.`;
      plans.push(plan(`${main.name}_one_time`, oneTime, [], question));
    }
    return plans;
  });
}
