import { DAY_SECONDS } from '@ledgerhook/platform';
import type { Gift, StoredEarning } from './earning.js';
import { chargesByPeriod, type Charge, type PeriodEarning } from './paid-time.js';
import { takenBackBy } from './awards.js';

const MONTHS_DIFFER_SECONDS = 3 * DAY_SECONDS;

/** The total of one kind of credits that the ledger should have given for one earning. */
export interface Due {
  earning: StoredEarning;
  gift: Gift;
  /** The credits for everything that its invoice line billed. */
  billed: number;
  /** What is left of those after plan changes, refunds and disputes. */
  kept: number;
}

/** A refund of a period counts if the subscription ends before that period does. */
function refundCounts({ period, endedAt, isLegacy }: StoredEarning): boolean {
  return !isLegacy && (!period || (endedAt !== null && endedAt < period.end));
}

export function isReversed(earning: StoredEarning): boolean {
  const { award, period, reversals } = earning;
  const kinds = award?.takenBackBy ?? takenBackBy(null, period !== null);
  return reversals.some(
    (kind) => kinds.includes(kind) || (kind === 'refund' && refundCounts(earning)),
  );
}

/** The share of its payment that has not been reversed. */
function paidShare(earning: StoredEarning): number {
  if (isReversed(earning)) return 0;
  return refundCounts(earning) ? 1 - earning.refundedShare : 1;
}

/** The share of its time that no later change gave back. */
function heldShare(
  { earning: { item, period }, unitSecondsCredited, creditedFrom }: Charge,
  gift: Gift,
): number {
  const length = period.end - period.start;
  if (length <= 0) return 1;
  if (gift.isPerUnit) return 1 - unitSecondsCredited / (item.quantity * length);
  return creditedFrom === null ? 1 : (creditedFrom - period.start) / length;
}

/**
 * A line's length, divided by its whole period. Counting back a month from 30 April gives 30 March,
 * where the period began on the 31st, so a line that billed the whole period knows its start better.
 */
function billedShare({ period }: PeriodEarning, charges: Charge[]): number {
  if (!period.isProration) return 1;
  const whole = charges
    .map(({ earning }) => earning.period)
    .find(
      ({ isProration, start }) =>
        !isProration && Math.abs(start - period.wholeStart) <= MONTHS_DIFFER_SECONDS,
    );
  const length = period.end - (whole?.start ?? period.wholeStart);
  return length > 0 ? (period.end - period.start) / length : 0;
}

/** Rounds a running total, so that the parts add up to the rounded whole. */
class Rounding {
  private readonly fractions = new Map<string, number>();

  next(name: string, amount: number): number {
    const before = this.fractions.get(name) ?? 0;
    const after = before + (amount % 1);
    this.fractions.set(name, after);
    return Math.floor(amount) + Math.round(after) - Math.round(before);
  }
}

function dueForPeriod(charges: Charge[]): Due[] {
  const rounding = new Rounding();
  return charges.flatMap((charge) => {
    const { earning } = charge;
    const share = billedShare(earning, charges);
    return (earning.award?.gives ?? []).map((gift) => {
      const billed = charge.isAddition && !gift.isPerUnit ? 0 : gift.amount * share;
      // A credit for unused time and a refund of it are the same money, so the greater counts.
      const kept = billed * Math.min(heldShare(charge, gift), paidShare(earning));
      return { earning, gift, billed: Math.floor(billed), kept: rounding.next(gift.name, kept) };
    });
  });
}

function dueForPurchase(earning: StoredEarning): Due[] {
  return (earning.award?.gives ?? []).map((gift) => ({
    earning,
    gift,
    billed: Math.round(gift.amount),
    kept: Math.round(gift.amount * paidShare(earning)),
  }));
}

/** `earnings` are all those of their subscriptions and purchases. */
export function amountsDue(earnings: readonly StoredEarning[]): Due[] {
  const ofPeriods = earnings.filter((earning): earning is PeriodEarning => earning.period !== null);
  const dues = [
    ...chargesByPeriod(ofPeriods, isReversed).flatMap(dueForPeriod),
    ...earnings.filter(({ period }) => period === null).flatMap(dueForPurchase),
  ];
  // A line of 0 that passed for a charge may turn out to be a credit when an earlier invoice arrives.
  const counted = new Set(dues.map(({ earning }) => earning));
  const others = earnings.filter(
    (earning) => earning.period?.direction === 'unknown' && !counted.has(earning),
  );
  return [
    ...dues,
    ...others.flatMap((earning) =>
      (earning.award?.gives ?? []).map((gift) => ({ earning, gift, billed: 0, kept: 0 })),
    ),
  ];
}
