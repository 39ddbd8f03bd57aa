import type { StripeObject } from '../model.js';
import { renderBalanceTransaction } from './balance-transaction.js';
import { renderCharge, renderRefund } from './charge.js';
import { renderCheckout } from './checkout.js';
import type { Payload, View } from './common.js';
import { renderCoupon } from './coupon.js';
import { renderCreditNote } from './credit-note.js';
import { renderCustomer } from './customer.js';
import { renderDispute } from './dispute.js';
import { renderInvoice, renderInvoicePayment } from './invoice.js';
import { renderPaymentIntent } from './payment-intent.js';
import { renderPayout } from './payout.js';
import { renderPrice } from './price.js';
import { renderProduct } from './product.js';
import { renderSchedule } from './schedule.js';
import { renderSubscription, renderSubscriptionItem } from './subscription.js';

/** Builds a new payload each time, so a caller may keep it or change it. */
export function render(object: StripeObject, view: View): Payload {
  switch (object.kind) {
    case 'product':
      return renderProduct(object, view);
    case 'price':
      return renderPrice(object, view);
    case 'coupon':
      return renderCoupon(object, view);
    case 'subscription_schedule':
      return renderSchedule(object, view);
    case 'customer':
      return renderCustomer(object, view);
    case 'subscription':
      return renderSubscription(object, view);
    case 'subscription_item':
      return renderSubscriptionItem(object, view);
    case 'invoice':
      return renderInvoice(object, view);
    case 'invoice_payment':
      return renderInvoicePayment(object, view);
    case 'payment_intent':
      return renderPaymentIntent(object, view);
    case 'charge':
      return renderCharge(object, view);
    case 'refund':
      return renderRefund(object, view);
    case 'dispute':
      return renderDispute(object, view);
    case 'credit_note':
      return renderCreditNote(object, view);
    case 'payout':
      return renderPayout(object, view);
    case 'balance_transaction':
      return renderBalanceTransaction(object, view);
    case 'checkout.session':
      return renderCheckout(object, view);
    case 'event':
      // An event always has the API version that it was created in.
      return JSON.parse(object.json) as Payload;
  }
}
