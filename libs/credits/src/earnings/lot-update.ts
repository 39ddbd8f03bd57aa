import { addToGroup, groupBy, sumOf } from '@ledgerhook/platform';
import { emptyLot, hasExpired, Postings, type Lot } from '../ledger/lot.js';
import { isReversed, type Due } from './amounts.js';

const keyOf = (key: string, name: string): string => `${key}\0${name}`;
const netOf = (lot: Lot | undefined): number => (lot ? lot.given - lot.takenBack : 0);

/** Whether any lot would lose credits or get some back, which may involve the customer's other lots. */
export function reachesOtherLots(dues: readonly Due[], lots: readonly Lot[]): boolean {
  const byKey = new Map(lots.map((lot) => [keyOf(lot.key, lot.name), lot]));
  return dues.some(({ earning, gift, kept }) => {
    const lot = byKey.get(keyOf(earning.key, gift.name));
    return lot !== undefined && kept !== netOf(lot);
  });
}

/** Brings lots to what is due, and covers what was taken back from the customer's other lots. */
export class LotUpdate {
  readonly postings = new Postings();
  readonly writtenOff: { lot: Lot; amount: number }[] = [];
  /** Not given, since the balance would no longer be exact. */
  readonly tooLarge: Due[] = [];
  private readonly byKey: Map<string, Lot>;
  private readonly byPayer: Map<string, Lot[]>;
  private readonly reduced = new Set<Lot>();
  private readonly raised = new Set<Lot>();

  /** `lots` are oldest first. `ownerOf` says whose credits a lot's are. */
  constructor(
    dues: readonly Due[],
    lots: readonly Lot[],
    private readonly ownerOf: (lot: Lot) => string,
    private readonly now: number,
  ) {
    this.byKey = new Map(lots.map((lot) => [keyOf(lot.key, lot.name), lot]));
    this.byPayer = groupBy(lots, ({ payer }) => payer);
    for (const due of dues) this.bringTo(due);
    for (const lot of this.byKey.values()) if (lot.remaining < 0) this.cover(lot);
  }

  private bringTo(due: Due): void {
    const { earning, gift, kept } = due;
    const lot = this.byKey.get(keyOf(earning.key, gift.name)) ?? this.open(due);
    if (!lot) return;
    const change = kept - netOf(lot);
    if (change !== 0) lot.payer = earning.payer;
    if (change > 0) this.raise(lot, change);
    if (change < 0) this.takeBack(lot, -change, earning.isLegacy === true && isReversed(earning));
  }

  private open(due: Due): Lot | null {
    const { earning, gift, billed, kept } = due;
    const amount = Math.max(billed, kept);
    if (amount === 0) return null;
    const { key, sourceId: holder, payer, period } = earning;
    const { name, expiresAt } = gift;
    const held = sumOf(this.byPayer.get(payer) ?? [], (lot) =>
      lot.name === name ? Math.max(0, lot.remaining) : 0,
    );
    if (!Number.isSafeInteger(held + amount)) {
      if (kept > 0) this.tooLarge.push(due);
      return null;
    }
    const lot = emptyLot({
      key,
      name,
      holder,
      payer,
      kind: period ? 'period' : 'purchase',
      expiresAt,
    });
    this.byKey.set(keyOf(key, name), lot);
    addToGroup(this.byPayer, payer, lot);
    this.raise(lot, amount);
    return lot;
  }

  private raise(lot: Lot, amount: number): void {
    const undone = Math.min(amount, lot.takenBack);
    // Only credits that were really taken from the customer are returned.
    const returned = Math.max(0, undone - (lot.takenBack - lot.withheld));
    lot.takenBack -= undone;
    lot.withheld -= returned;
    lot.given += amount - undone;
    this.postings.post(lot, 'returned', returned);
    this.postings.post(lot, 'earned', amount - undone);
    this.raised.add(lot);

    for (const loan of lot.borrowed.toReversed()) {
      const lender = this.byKey.get(keyOf(loan.from, lot.name));
      const repaid = Math.min(loan.amount, lot.remaining);
      if (!lender || repaid <= 0) continue;
      loan.amount -= repaid;
      this.postings.transfer(lot, lender, repaid);
    }
    lot.borrowed = lot.borrowed.filter((loan) => loan.amount > 0);
  }

  private takeBack(lot: Lot, amount: number, onlyUnspent: boolean): void {
    if (hasExpired(lot, this.now)) this.postings.expire(lot);
    const expiredUncounted = Math.max(0, lot.expired - (lot.takenBack - lot.withheld));
    const owed = Math.max(0, amount - expiredUncounted);
    const taken = onlyUnspent ? Math.min(owed, Math.max(0, lot.remaining)) : owed;
    lot.takenBack += amount;
    lot.withheld += taken;
    this.postings.post(lot, 'taken_back', -taken);
    this.reduced.add(lot);
  }

  /**
   * Credits that were just taken back come out of the customer's other bought credits. An older debt
   * of a subscription is paid only from what the same payer's subscriptions have just earned.
   */
  private lendersTo(debtor: Lot): Lot[] {
    const lends = (lot: Lot): boolean =>
      (this.reduced.has(debtor) &&
        lot.kind !== 'adjustment' &&
        this.ownerOf(lot) === this.ownerOf(debtor)) ||
      (this.raised.has(lot) &&
        lot.kind === 'period' &&
        debtor.kind === 'period' &&
        lot.payer === debtor.payer);
    const rank = ({ holder, expiresAt }: Lot): number =>
      holder === debtor.holder ? 0 : (expiresAt ?? Number.MAX_SAFE_INTEGER);
    return [...this.byKey.values()]
      .filter(
        (lot) =>
          lot.name === debtor.name && lot.remaining > 0 && !hasExpired(lot, this.now) && lends(lot),
      )
      .sort((a, b) => rank(a) - rank(b));
  }

  private cover(lot: Lot): void {
    for (const lender of this.lendersTo(lot)) {
      const amount = Math.min(-lot.remaining, lender.remaining);
      if (amount <= 0) return;
      lot.borrowed.push({ from: lender.key, amount });
      this.postings.transfer(lender, lot, amount);
    }
    if (lot.kind !== 'purchase' || lot.remaining === 0) return;
    const amount = -lot.remaining;
    lot.withheld -= amount;
    this.postings.post(lot, 'written_off', amount);
    this.writtenOff.push({ lot, amount });
  }
}
