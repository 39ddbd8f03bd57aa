import { compareText, groupBy } from '@ledgerhook/platform';
import type { BilledPeriod, StoredEarning } from './earning.js';

export type PeriodEarning = StoredEarning & { period: BilledPeriod };

/** A line that bills time, and how much of that time later changes gave back. */
export interface Charge {
  earning: PeriodEarning;
  /** The units that no change has given back. */
  units: number;
  /** Units times seconds, for credits that go by the unit. */
  unitSecondsCredited: number;
  /** When its last unit was given back, for credits that go by the period. */
  creditedFrom: number | null;
  /** It adds units to a price that an earlier line covers, so it is no second period. */
  isAddition: boolean;
}

function credit(charge: Charge, at: number, units = charge.units): void {
  if (units === 0) return;
  charge.units -= units;
  charge.unitSecondsCredited += units * Math.max(0, charge.earning.period.end - at);
  if (charge.units === 0) charge.creditedFrom = at;
}

function inOrder(a: PeriodEarning, b: PeriodEarning): number {
  return (
    a.period.start - b.period.start ||
    Number(a.period.isProration) - Number(b.period.isProration) ||
    a.paidAt - b.paidAt ||
    compareText(a.key, b.key)
  );
}

/** The lines of one subscription that end together, applied in the order of their changes. */
class PeriodWalk {
  readonly charges: Charge[] = [];

  constructor(private readonly isReversed: (earning: StoredEarning) => boolean) {}

  /** `lines` start in the same second. */
  apply(lines: PeriodEarning[]): void {
    const at = lines[0]!.period.start;
    const going = (direction: BilledPeriod['direction']): PeriodEarning[] =>
      lines.filter((line) => line.period.direction === direction);
    const earlier = this.charges.length;
    const isPeriodKnown = earlier > 0 || going('charge').some(({ period }) => !period.isProration);

    for (const line of going('charge')) this.add(line);
    // If an invoice's payment was reversed, its proration credit counts as never given.
    const isInForce = (line: PeriodEarning): boolean => !this.isReversed(line);
    for (const line of going('credit').filter(isInForce)) this.giveBack(line);
    for (const line of going('unknown').filter(isInForce)) {
      // A change cannot add what is held already, so such a line gives it back.
      const held = this.openFor(line).find(({ units }) => units === line.item.quantity);
      if (held) credit(held, at);
      else if (isPeriodKnown || line.period.isHeld) this.add(line);
    }

    // A subscription holds a price once, so no two lines earn for the same time.
    for (const charge of this.charges.slice(earlier)) {
      const { earning } = charge;
      if (!earning.period.isProration || charge.units === 0 || !isInForce(earning)) continue;
      const older = this.charges.slice(0, this.charges.indexOf(charge));
      const rivals = this.openFor(earning).filter(
        (other) => older.includes(other) && isInForce(other.earning),
      );
      const replaces = lines.some(
        (line) =>
          line !== earning &&
          line.period.invoice === earning.period.invoice &&
          line.period.direction !== 'charge',
      );
      if (replaces) for (const rival of rivals) credit(rival, at);
      else charge.isAddition = rivals.length > 0;
    }
  }

  private add(earning: PeriodEarning): void {
    this.charges.push({
      earning,
      units: earning.item.quantity,
      unitSecondsCredited: 0,
      creditedFrom: null,
      isAddition: false,
    });
  }

  private openFor({ item }: PeriodEarning): Charge[] {
    return this.charges.filter(
      ({ earning, units }) => units > 0 && earning.item.price === item.price,
    );
  }

  private giveBack(line: PeriodEarning): void {
    const { start, invoice } = line.period;
    const open = this.openFor(line);
    const exact = open.find(({ units }) => units === line.item.quantity);
    // The new quantity of this very change is not what the change gives back.
    const others = open.filter(
      ({ earning: { period } }) => period.start < start || period.invoice !== invoice,
    );
    let units = line.item.quantity;
    for (const charge of exact ? [exact] : others) {
      const part = Math.min(units, charge.units);
      credit(charge, start, part);
      units -= part;
    }
  }
}

/** When `other` takes over from the free period `left`, or null if it never does. `isLater` says that `other` started later. */
function takeoverAt(left: PeriodEarning, other: PeriodEarning, isLater: boolean): number | null {
  const isSameSubscription = left.sourceId === other.sourceId;
  const takesOver = isSameSubscription
    ? isLater && other.period.end !== left.period.end && other.award?.plan === left.award?.plan
    : left.endedAt !== null && (isLater || other.endedAt === null);
  const at = Math.max(
    left.period.start,
    other.period.start,
    isSameSubscription ? 0 : (left.endedAt ?? 0),
  );
  if (!takesOver || at >= Math.min(left.period.end, other.period.end)) return null;
  const givesTheSame = left.award?.gives.some(({ name }) =>
    other.award?.gives.some((gift) => gift.name === name),
  );
  return givesTheSame ? at : null;
}

/** Free time earns once: a free period that one payer has left stops where their next one takes over. */
function endOverlappingFreeTime(charges: Charge[]): void {
  const free = charges
    .filter(({ earning, units }) => earning.period.isFree && units > 0)
    .sort((a, b) => inOrder(a.earning, b.earning));
  free.forEach((charge, index) => {
    for (const [otherIndex, other] of free.entries()) {
      const at = takeoverAt(charge.earning, other.earning, otherIndex > index);
      if (at !== null) return credit(charge, at);
    }
  });
}

/**
 * The charges among these lines, in one list for each period of each subscription. The result does
 * not depend on the order in which the invoices arrived.
 */
export function chargesByPeriod(
  earnings: readonly PeriodEarning[],
  isReversed: (earning: StoredEarning) => boolean,
): Charge[][] {
  const byPeriod = groupBy(
    earnings.toSorted(inOrder),
    ({ sourceId, period }) => `${sourceId} ${period.end}`,
  );
  const periods = [...byPeriod.values()].map((lines) => {
    const walk = new PeriodWalk(isReversed);
    for (const together of groupBy(lines, ({ period }) => period.start).values())
      walk.apply(together);
    return walk.charges;
  });
  for (const ofPayer of groupBy(periods.flat(), ({ earning }) => earning.payer).values())
    endOverlappingFreeTime(ofPayer);
  return periods;
}
