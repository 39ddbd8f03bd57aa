import type { Facts, FactsByType, ObjectType } from '@ledgerhook/stripe';

interface Lifecycle<F> {
  /** Nothing returns to these. */
  first: string[];
  /** Nothing leaves these. Many that look final are not: paid, succeeded refunds, lost. */
  final: string[];
  between: string[];
  /** Rises within one second, unless an event of that second shows that it fell. */
  progress?: (facts: F) => number[];
  /** Only a guess, for a tie that nothing settles. */
  likelihood?: (facts: F) => number[];
}

const rank = (status: string, ...order: string[]): number => order.indexOf(status);

const LIFECYCLES: { [Type in ObjectType]: Lifecycle<FactsByType[Type]> } = {
  customer: { first: [], between: ['active'], final: ['deleted'] },
  subscription: {
    first: ['incomplete'],
    between: ['trialing', 'active', 'past_due', 'unpaid', 'paused'],
    final: ['canceled', 'incomplete_expired'],
    // In doubt, the customer keeps what they may have paid for until Stripe has been asked.
    likelihood: ({ status, items }) => [
      Math.max(0, ...items.map((item) => item.periodEnd)),
      rank(status, 'past_due', 'trialing', 'active'),
    ],
  },
  invoice: {
    first: ['draft'],
    between: ['open', 'uncollectible', 'paid'],
    final: ['void', 'deleted'],
    progress: ({ status, attemptCount, amountPaid }) => [
      rank(status, 'open', 'uncollectible', 'paid'),
      attemptCount,
      amountPaid ?? 0,
    ],
  },
  invoice_payment: {
    first: [],
    between: ['open', 'paid', 'canceled'],
    final: [],
    progress: ({ status }) => [Number(status !== 'open')],
  },
  payment_intent: {
    first: [],
    between: [
      'requires_payment_method',
      'requires_confirmation',
      'requires_action',
      'processing',
      'requires_capture',
    ],
    final: ['succeeded', 'canceled'],
  },
  charge: {
    first: ['pending'],
    between: [],
    final: ['succeeded', 'failed'],
    progress: ({ captured, amountRefunded }) => [Number(captured), amountRefunded ?? 0],
  },
  refund: {
    first: [],
    between: ['pending', 'requires_action', 'succeeded'],
    final: ['failed', 'canceled'],
    progress: ({ status }) => [Number(status === 'succeeded')],
  },
  dispute: {
    first: [],
    between: [
      'warning_needs_response',
      'warning_under_review',
      'warning_closed',
      'needs_response',
      'under_review',
      'won',
      'lost',
      'prevented',
      'appeal_needs_response',
      'appeal_under_review',
    ],
    final: [],
  },
  credit_note: { first: [], between: ['issued'], final: ['void'] },
  payout: {
    first: ['pending'],
    between: ['in_transit', 'paid'],
    final: ['failed', 'canceled'],
    progress: ({ status }) => [Number(status === 'paid')],
  },
  'checkout.session': {
    first: ['open'],
    between: [],
    final: ['complete', 'expired'],
    progress: ({ paymentStatus }) => [Number(paymentStatus !== 'unpaid')],
  },
};

export function lifecycleOf(type: ObjectType): Lifecycle<Facts> {
  return LIFECYCLES[type] as Lifecycle<Facts>;
}

export function isFinal(type: ObjectType, { status }: Facts): boolean {
  return LIFECYCLES[type].final.includes(status);
}

export function isKnownStatus(type: ObjectType, { status }: Facts): boolean {
  const { first, between, final } = LIFECYCLES[type];
  return between.includes(status) || final.includes(status) || first.includes(status);
}
