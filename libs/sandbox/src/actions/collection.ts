import { DAY, HOUR } from '../calendar.js';
import { isPaidUp } from '../derived.js';
import type { Invoice, PaymentIntent, Subscription, SubscriptionStatus } from '../model.js';
import type { AccountState } from '../state.js';
import { cancelSubscription, expireIfIncomplete } from './cancellations.js';
import {
  finalizeInvoice,
  markPaid,
  markVoid,
  requireNoPaymentUnderWay,
  setDelinquent,
  stopAdvancing,
} from './invoices.js';
import { attemptPayment, DEBIT_FAILS_AFTER } from './payments.js';
import { requireStatus } from './preconditions.js';

/** Each counts from the attempt before it. */
const RETRY_DELAYS = [3 * DAY, 5 * DAY, 7 * DAY];

export function issueNow(state: AccountState, invoice: Invoice): void {
  // An invoice that is sent, not charged, always has its hour as a draft.
  if (invoice.dueAt !== null && invoice.total > 0) return issueInAnHour(state, invoice);
  state.emit('invoice.created', invoice);
  finalizeAndCollect(state, invoice);
}

export function issueInAnHour(state: AccountState, invoice: Invoice): void {
  state.emit('invoice.created', invoice);
  state.clock.at(state.now + HOUR, () => {
    if (invoice.autoAdvance) finalizeAndCollect(state, invoice);
  });
}

/** The customer pays with a card that works, whatever becomes of automatic attempts. */
export function payInvoice(state: AccountState, invoice: Invoice): void {
  requireStatus(invoice, 'draft', 'open');
  requireNoPaymentUnderWay(invoice);
  if (invoice.status === 'draft') finalizeInvoice(state, invoice);
  chargeInFull(state, invoice, Math.max(1, invoice.attemptCount));
}

export function voidInvoice(state: AccountState, invoice: Invoice): void {
  requireStatus(invoice, 'open');
  requireNoPaymentUnderWay(invoice);
  markVoid(state, invoice);
  if (!invoice.subscription) return;
  expireIfIncomplete(state, invoice.subscription);
  activateIfPaidUp(state, invoice.subscription);
}

export function settleInvoice(state: AccountState, invoice: Invoice, settle: () => void): void {
  markPaid(state, invoice, settle);
  if (invoice.subscription) activateIfPaidUp(state, invoice.subscription);
  invoice.onPaid?.();
}

function finalizeAndCollect(state: AccountState, invoice: Invoice): void {
  finalizeInvoice(state, invoice);
  if (invoice.subscription?.collectionPaused) {
    markVoid(state, invoice);
  } else if (invoice.dueAt !== null && invoice.payment) {
    state.emit('invoice.sent', invoice);
    state.clock.at(invoice.dueAt, () => {
      if (invoice.status === 'open' && invoice.subscription) {
        moveStatus(state, invoice.subscription, ['active'], 'past_due');
      }
    });
  } else {
    collect(state, invoice);
  }
}

function collect(state: AccountState, invoice: Invoice): void {
  const outcome = invoice.customer.paymentOutcome;
  if (!invoice.payment || outcome === 'succeeds') {
    chargeInFull(state, invoice, invoice.attemptCount + 1);
  } else if (outcome === 'declines') {
    decline(state, invoice, invoice.payment.intent);
  } else {
    startFailingDebit(state, invoice, invoice.payment.intent);
  }
}

function chargeInFull(state: AccountState, invoice: Invoice, attemptCount: number): void {
  settleInvoice(state, invoice, () => {
    if (!invoice.payment) return;
    invoice.attemptCount = attemptCount;
    attemptPayment(state, invoice.payment.intent, 'succeeds');
  });
}

function decline(state: AccountState, invoice: Invoice, intent: PaymentIntent): void {
  const { subscription } = invoice;
  // Stripe does not retry a subscription's first payment.
  const delay =
    subscription?.status === 'incomplete' ? undefined : RETRY_DELAYS[invoice.attemptCount];
  state.change('invoice.updated', invoice, () => {
    attemptPayment(state, intent, 'declines');
    invoice.attemptCount += 1;
    if (delay) invoice.nextAttemptAt = state.now + delay;
    else stopAdvancing(invoice);
  });
  state.emit('invoice.payment_failed', invoice);
  setDelinquent(state, invoice.customer, true);
  if (delay) {
    state.clock.at(state.now + delay, () => {
      if (invoice.autoAdvance) collect(state, invoice);
    });
  }
  if (!subscription || isPaidUp(subscription)) return;
  moveStatus(state, subscription, ['active'], 'past_due');
  if (!delay && subscription.status === 'past_due') giveUp(state, subscription);
}

function giveUp(state: AccountState, subscription: Subscription): void {
  if (state.afterRetries === 'cancel') cancelSubscription(state, subscription, 'payment_failed');
  else moveStatus(state, subscription, ['past_due'], state.afterRetries);
}

/** Stripe trusts a debit while it is processing, and leaves the subscription active if it fails. */
function startFailingDebit(state: AccountState, invoice: Invoice, intent: PaymentIntent): void {
  state.change('invoice.updated', invoice, () => {
    attemptPayment(state, intent, 'debit_fails');
    invoice.attemptCount += 1;
    invoice.nextAttemptAt = null;
  });
  if (invoice.subscription) moveStatus(state, invoice.subscription, ['incomplete'], 'active');
  state.clock.at(state.now + DEBIT_FAILS_AFTER, () => {
    state.emit('invoice.payment_failed', invoice);
    markVoid(state, invoice);
  });
}

function activateIfPaidUp(state: AccountState, subscription: Subscription): void {
  if (isPaidUp(subscription)) {
    moveStatus(state, subscription, ['incomplete', 'past_due', 'unpaid'], 'active');
  }
}

function moveStatus(
  state: AccountState,
  subscription: Subscription,
  from: readonly SubscriptionStatus[],
  to: SubscriptionStatus,
): void {
  if (!from.includes(subscription.status)) return;
  state.change('customer.subscription.updated', subscription, () => {
    subscription.status = to;
  });
}
