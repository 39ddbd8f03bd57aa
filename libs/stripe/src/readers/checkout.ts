import { z } from 'zod';
import type { CheckoutFacts } from '../facts.js';
import {
  amount,
  count,
  linksWithCustomer,
  list,
  metadata,
  name,
  parse,
  reference,
  seconds,
  text,
  type Reading,
} from './fields.js';
import { price } from './subscription.js';

const schema = z.object({
  id: name,
  status: name.nullish(),
  created: seconds.nullish(),
  mode: name,
  payment_status: name,
  amount_total: amount,
  currency: name.nullish(),
  client_reference_id: text.nullish(),
  customer: reference.nullish(),
  customer_account: reference.nullish(),
  subscription: reference.nullish(),
  invoice: reference.nullish(),
  payment_intent: reference.nullish(),
  line_items: list(
    z.object({ id: name, price: price.nullish(), quantity: count.nullish() }),
  ).nullish(),
  metadata,
});

export function readCheckout(payload: unknown): Reading<CheckoutFacts> {
  const raw = parse(schema, payload, 'checkout session');
  const lineItems = raw.line_items?.data.flatMap(({ id, price, quantity }) =>
    price
      ? [
          {
            id,
            price: price.id,
            product: price.product ?? null,
            lookupKey: price.lookup_key ?? null,
            quantity: quantity ?? 1,
          },
        ]
      : [],
  );
  return {
    id: raw.id,
    facts: {
      // Sessions had no status at first, and only completed ones made an event.
      status: raw.status ?? 'complete',
      mode: raw.mode,
      paymentStatus: raw.payment_status,
      amount: raw.amount_total,
      currency: raw.currency ?? null,
      clientReference: raw.client_reference_id ?? null,
      metadata: raw.metadata,
    },
    links: linksWithCustomer(raw, {
      created: raw.created,
      subscription: raw.subscription,
      invoice: raw.invoice,
      paymentIntent: raw.payment_intent,
      lineItems: raw.line_items?.has_more ? null : lineItems,
    }),
  };
}
