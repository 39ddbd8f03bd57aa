import type Stripe from 'stripe';
import type { Product } from '../model.js';
import type { View, Wire } from './common.js';

interface Feature {
  id: string;
  lookupKey: string;
}

export function renderProduct(product: Product, view: View): Wire<Stripe.Product> {
  return {
    id: product.id,
    object: 'product',
    active: !product.archived,
    created: product.created,
    description: null,
    images: [],
    livemode: view.livemode,
    marketing_features: [],
    metadata: {},
    name: product.name,
    package_dimensions: null,
    shippable: null,
    tax_details: null,
    type: 'service',
    updated: product.created,
    url: null,
  };
}

export function featuresOf(products: Product[], idPrefix: string): Feature[] {
  const lookupKeys = new Set(products.flatMap(({ features }) => features));
  return [...lookupKeys].map((lookupKey) => ({ id: `${idPrefix}_${lookupKey}`, lookupKey }));
}

export function renderFeature(
  { lookupKey }: Feature,
  { livemode }: View,
): Wire<Stripe.Entitlements.Feature> {
  return {
    id: `feat_${lookupKey}`,
    object: 'entitlements.feature',
    active: true,
    livemode,
    lookup_key: lookupKey,
    metadata: {},
    name: lookupKey,
  };
}

export function renderProductFeature(feature: Feature, view: View): Wire<Stripe.ProductFeature> {
  return {
    id: feature.id,
    object: 'product_feature',
    entitlement_feature: renderFeature(feature, view),
    livemode: view.livemode,
  };
}
