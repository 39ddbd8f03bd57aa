import type { Customer, Invoice, InvoiceLine } from '../model.js';
import type { AccountState } from '../state.js';
import { issueNow } from './collection.js';
import { existingCustomer } from './customers.js';
import { oneTimeLine } from './invoice-lines.js';
import { draftInvoice } from './invoices.js';
import { requireInteger, requireRunning } from './preconditions.js';
import { createPrice } from './prices.js';

export type InvoiceItemInput = {
  customer: string;
  /** Keeps the item for this subscription's next invoice, instead of the customer's next one. */
  subscription?: string;
  quantity?: number;
} & ({ price: string } | { amount: number });

/** For an item with an `amount` and no price, Stripe makes a new price and a new product. */
export function addInvoiceItem(state: AccountState, input: InvoiceItemInput): InvoiceLine {
  const { quantity = 1 } = input;
  requireInteger('quantity', quantity, 0);
  const customer = existingCustomer(state, input.customer);
  const subscription = input.subscription ? state.get('subscription', input.subscription) : null;
  if (subscription) requireRunning(subscription);
  const price =
    'price' in input
      ? state.get('price', input.price)
      : createPrice(state, { amount: input.amount, interval: null, inline: true });
  if (price.interval) throw new Error(`${price.id} is not a one-time price`);
  const line = oneTimeLine(state, { price, quantity });
  (subscription ?? customer).pendingLines.push(line);
  return line;
}

/** Bills the customer's waiting invoice items on a one-off invoice, and collects it. */
export function invoiceCustomer(state: AccountState, customer: Customer): Invoice {
  const lines = customer.pendingLines.splice(0);
  if (lines.length === 0) throw new Error(`${customer.id} has nothing to invoice`);
  const invoice = draftInvoice(state, {
    customer,
    subscription: null,
    billingReason: 'manual',
    lines,
  });
  invoice.autoAdvance = true;
  issueNow(state, invoice);
  return invoice;
}
