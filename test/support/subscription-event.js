const MONTH_SECONDS = 30 * 24 * 3600;

/** An event that gives `cus_NAME` the product `prod_pro` for a month from now. */
export function subscriptionEvent(name, { price = 'price_pro', quantity = 1 } = {}) {
  const now = Math.floor(Date.now() / 1000) - 60;
  const item = {
    id: `si_${name}`,
    object: 'subscription_item',
    price: { id: price, object: 'price', product: 'prod_pro' },
    quantity,
    current_period_start: now,
    current_period_end: now + MONTH_SECONDS,
  };
  return {
    id: `evt_${name}`,
    object: 'event',
    type: 'customer.subscription.created',
    created: now,
    livemode: false,
    data: {
      object: {
        id: `sub_${name}`,
        object: 'subscription',
        customer: `cus_${name}`,
        status: 'active',
        created: now,
        collection_method: 'charge_automatically',
        cancel_at_period_end: false,
        metadata: {},
        items: { object: 'list', has_more: false, data: [item] },
      },
    },
  };
}
