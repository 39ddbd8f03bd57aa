import { all } from './payments.js';

const iso = (seconds) => seconds && new Date(seconds * 1000).toISOString();
const byId = (a, b) => (a.id < b.id ? -1 : 1);

const FACTS = {
  customer: ({ deleted, metadata }) =>
    deleted ? { status: 'deleted' } : { status: 'active', metadata },
  subscription: (subscription) => ({
    status: subscription.status,
    items: subscription.items.toSorted(byId).map(({ id, price, quantity, period }) => ({
      id,
      price: price.id,
      quantity,
      periodStart: period.start,
      periodEnd: period.end,
    })),
    trialEnd: subscription.trial?.end ?? null,
    cancelAt: subscription.cancelAt,
    endedAt: subscription.endedAt,
    collectionPaused: subscription.collectionPaused,
    latestInvoice: subscription.invoices.at(-1).id,
    metadata: subscription.metadata,
  }),
  invoice: ({ status, total, attemptCount, nextAttemptAt, paidAt, voidedAt }) => ({
    status,
    total,
    attemptCount,
    nextAttemptAt,
    paidAt,
    voidedAt,
  }),
  invoice_payment: ({ status }) => ({ status }),
  payment_intent: ({ status, amount }) => ({ status, amount }),
  charge: ({ status, intent }) => ({ status, amount: intent.amount }),
  refund: ({ status, amount }) => ({ status, amount }),
  dispute: ({ status, charge }) => ({ status, amount: charge.intent.amount }),
  credit_note: ({ invoice }) => ({ status: 'issued', amount: invoice.total }),
  payout: ({ status, amount }) => ({ status, amount }),
  'checkout.session': ({ status, paymentStatus, mode }) => ({ status, paymentStatus, mode }),
};

/** What the mirror must hold of each of Stripe's objects. */
export function objectsOf(truth) {
  return truth.objects
    .filter(({ kind }) => kind in FACTS)
    .map((object) => ({ id: object.id, facts: FACTS[object.kind](object) }));
}

/** `needsEvent` marks a fact that only its event shows: Stripe's objects keep no trace of it. */
export function onceOnlyMessagesOf(truth) {
  return [
    ...all(truth, 'invoice')
      .filter(({ status }) => status === 'paid')
      .map(({ id, amountDue }) => ({ type: 'invoice.paid', data: { id, amount: amountDue } })),
    ...truth.failures.map(({ invoice: { id }, attempt, at }) => ({
      type: 'invoice.payment_failed',
      data: { id, attempt },
      needsEvent: { type: 'invoice.payment_failed', at },
    })),
    ...truth.trialWarnings.map(({ id, endsAt }) => ({
      type: 'trial.ending',
      data: { id, endsAt: iso(endsAt) },
      needsEvent: { type: 'customer.subscription.trial_will_end' },
    })),
  ];
}

/** What the message with the highest version must say of each object. */
export function lastMessagesOf(truth) {
  return truth.objects.flatMap((object) => {
    const { kind, id, status, cancelAt } = object;
    if (['refund', 'dispute', 'payout'].includes(kind))
      return { type: `${kind}.changed`, data: { id, ...FACTS[kind](object) } };
    if (kind !== 'subscription') return [];
    const items = object.items
      .toSorted(byId)
      .map(({ price, quantity }) => ({ price: price.id, quantity }));
    return {
      type: 'subscription.changed',
      data: { id, after: { status, items, cancelAt: iso(cancelAt) } },
    };
  });
}
