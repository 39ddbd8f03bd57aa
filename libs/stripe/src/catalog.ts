import { setTimeout as sleep } from 'node:timers/promises';
import { distinct, groupBy } from '@ledgerhook/platform';
import { z } from 'zod';
import { StripeOutage, StripeRefusal } from './client.js';
import { listPath, pagePath } from './list-params.js';
import {
  amount,
  currency,
  list,
  metadata,
  name,
  parse,
  reference,
  seconds,
  text,
} from './readers/fields.js';
import { price } from './readers/subscription.js';
import { allPages, type Payload } from './related-fetches.js';

const SUBSCRIPTION_PAGES = 10;
const RETRY_AFTER_MS = [500, 1000, 2000, 4000];

const catalogPrice = price.extend({
  product: reference,
  active: z.boolean(),
  nickname: text.nullish(),
  /** Null where it has tiers, or the buyer chooses it. */
  unit_amount: amount,
  currency,
});
const product = z.object({ id: name, name: text, active: z.boolean(), created: seconds });
const productFeature = z.object({ entitlement_feature: z.object({ lookup_key: name }) });
const subscriptionPage = list(
  z.object({ id: name, metadata, items: list(z.object({ price: catalogPrice })) }),
);

type Get = (path: string) => Promise<Payload>;
type Subscription = z.output<typeof subscriptionPage>['data'][number];

export type CatalogPrice = z.output<typeof catalogPrice>;

export interface CatalogProduct {
  id: string;
  /** Null where Stripe did not list the product, and only a price names it. */
  name: string | null;
  active: boolean;
  prices: CatalogPrice[];
  /** The lookup keys of the features that Stripe's Entitlements attach to it. */
  features: string[];
}

export interface Catalog {
  /** Those on sale come first, and older ones before newer ones. */
  products: CatalogProduct[];
  /** The keys in the metadata of the newest subscriptions. */
  metadataKeys: string[];
  /** What the key may not read. */
  unreadable: ('Products' | 'Prices' | 'Features' | 'Subscriptions')[];
}

/** There is no queue here to try again later, and one 429 must not undo hundreds of calls. */
async function withRetries(get: Get, path: string): Promise<Payload> {
  for (const ms of RETRY_AFTER_MS) {
    try {
      return await get(path);
    } catch (error) {
      if (!(error instanceof StripeOutage)) throw error;
      await sleep(ms);
    }
  }
  return get(path);
}

async function activeAndArchived(collection: 'prices' | 'products', get: Get): Promise<unknown[]> {
  return [
    ...(await allPages(listPath(collection, { active: true }), get)),
    ...(await allPages(listPath(collection, { active: false }), get)),
  ];
}

async function newestSubscriptions(get: Get): Promise<Subscription[]> {
  const all: Subscription[] = [];
  for (let page = 0; page < SUBSCRIPTION_PAGES; page++) {
    const reply = await get(pagePath(listPath('subscriptions', {}), all.at(-1)?.id));
    const { data, has_more } = parse(subscriptionPage, reply, 'list of subscriptions');
    all.push(...data);
    if (!has_more) break;
  }
  return all;
}

/** This costs a call for each product, so an account that has no features at all is spared it. */
async function featuresOf(products: string[], get: Get): Promise<[string, string[]][]> {
  const hasAny = async (archived: boolean): Promise<boolean> =>
    (await allPages(listPath('entitlements/features', { archived }), get)).length > 0;
  if (!(await hasAny(false)) && !(await hasAny(true))) return [];
  const found: [string, string[]][] = [];
  for (const id of products) {
    const attached = await allPages(`products/${encodeURIComponent(id)}/features?`, get);
    const features = attached.map((one) => parse(productFeature, one, 'product feature'));
    found.push([id, features.map((one) => one.entitlement_feature.lookup_key).sort()]);
  }
  return found;
}

/** All that an account sells or has sold, since an archived price keeps its subscribers. */
export async function readCatalog(getOnce: Get): Promise<Catalog> {
  const get: Get = (path) => withRetries(getOnce, path);
  const unreadable: Catalog['unreadable'] = [];
  const ifPermitted = <T>(what: Catalog['unreadable'][0], reading: Promise<T[]>): Promise<T[]> =>
    reading.catch((error: unknown) => {
      if (!(error instanceof StripeRefusal && error.status === 403)) throw error;
      unreadable.push(what);
      return [];
    });

  const [listedProducts, listedPrices, subscriptions] = await Promise.all([
    ifPermitted('Products', activeAndArchived('products', get)),
    ifPermitted('Prices', activeAndArchived('prices', get)),
    ifPermitted('Subscriptions', newestSubscriptions(get)),
  ]);
  // Stripe lists neither a price that was made with `price_data`, nor a product that was made with it.
  const prices = new Map(
    [
      ...listedPrices.map((one) => parse(catalogPrice, one, 'price')),
      ...subscriptions.flatMap(({ items }) => items.data.map((item) => item.price)),
    ].map((one) => [one.id, one]),
  );
  const pricesOf = groupBy([...prices.values()], (one) => one.product);
  const listed = new Map(
    listedProducts
      .map((one) => parse(product, one, 'product'))
      .reverse()
      .sort((a, b) => Number(b.active) - Number(a.active) || a.created - b.created)
      .map((one) => [one.id, one]),
  );
  const features = new Map(await ifPermitted('Features', featuresOf([...listed.keys()], get)));
  return {
    products: distinct([...listed.keys(), ...pricesOf.keys()]).map((id) => ({
      id,
      name: listed.get(id)?.name ?? null,
      active: listed.get(id)?.active ?? true,
      prices: pricesOf.get(id) ?? [],
      features: features.get(id) ?? [],
    })),
    metadataKeys: distinct(subscriptions.flatMap((one) => Object.keys(one.metadata))),
    unreadable: unreadable.sort(),
  };
}
