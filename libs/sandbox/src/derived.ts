import type { Period } from './calendar.js';
import type { Charge, Subscription } from './model.js';

export function totalOf(parts: readonly { amount: number }[]): number {
  return parts.reduce((total, { amount }) => total + amount, 0);
}

export function amountRefunded(charge: Charge): number {
  return totalOf(charge.refunds.filter((refund) => refund.status === 'succeeded'));
}

/** Where intervals are mixed, Stripe takes the latest start and the earliest end. */
export function currentPeriod({ items }: Subscription): Period {
  return {
    start: Math.max(...items.map((item) => item.period.start)),
    end: Math.min(...items.map((item) => item.period.end)),
  };
}

export function hasEnded(subscription: Subscription): boolean {
  return subscription.endedAt !== null;
}

/** By Stripe's default only the newest invoice counts, whatever older ones are still open. */
export function isPaidUp({ invoices }: Subscription): boolean {
  return (
    invoices.findLast(({ status }) => status === 'open' || status === 'paid')?.status !== 'open'
  );
}
