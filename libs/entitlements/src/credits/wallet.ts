import type { Allowance } from './allowances.js';
import type { Entry, Lot } from './earnings.js';

/** Use is counted by when it last happened, not by a key, since late evidence can move an interval. */
export interface AllowanceUse {
  holder: string;
  every: string;
  used: number;
  lastUsedAt: number;
}

/** What one customer can spend under one name, and what spending changes. */
export class Wallet {
  readonly entries: Entry[] = [];
  readonly changedLots = new Set<Lot>();
  readonly changedUses = new Set<AllowanceUse>();
  private readonly pools: { amount: number; use: AllowanceUse }[];

  /** `lots` are oldest first. */
  constructor(
    private readonly name: string,
    private readonly lots: Lot[],
    allowances: Allowance[],
    uses: AllowanceUse[],
    at: number,
  ) {
    this.pools = allowances.map(({ holder, every, amount, intervalStart }) => {
      const stored = uses.find((use) => use.holder === holder && use.every === every);
      const used = stored && stored.lastUsedAt >= intervalStart ? stored.used : 0;
      return { amount, use: { holder, every, used, lastUsedAt: Math.floor(at) } };
    });
  }

  get credits(): number {
    return this.lots.reduce((sum, lot) => sum + lot.remaining, 0);
  }

  get allowance(): number {
    return this.pools.reduce((sum, { amount, use }) => sum + Math.max(0, amount - use.used), 0);
  }

  get balance(): number {
    return this.credits + this.allowance;
  }

  /** Allowances go first, since they lapse. All of the amount is taken, or none. */
  spend(amount: number, reference: string): boolean {
    if (amount > this.balance) return false;
    let owed = amount;
    for (const { amount: allowed, use } of this.pools) {
      const part = Math.min(owed, allowed - use.used);
      if (part <= 0) continue;
      use.used += part;
      owed -= part;
      this.changedUses.add(use);
      this.entries.push({
        holder: use.holder,
        name: this.name,
        kind: 'allowance_spent',
        lot: null,
        amount: -part,
        reference,
      });
    }
    this.draw(owed, 'spent', reference);
    return true;
  }

  draw(amount: number, kind: Entry['kind'], reference: string): void {
    let owed = amount;
    for (const lot of this.lots) {
      const part = Math.min(owed, lot.remaining);
      if (part === 0) continue;
      lot.remaining -= part;
      owed -= part;
      this.changedLots.add(lot);
      this.entries.push({
        holder: lot.holder,
        name: this.name,
        kind,
        lot: lot.key,
        amount: -part,
        reference,
      });
    }
  }
}
