import type { Balance, ExpiringCredits } from '@ledgerhook/client';
import { presentMoment } from '@ledgerhook/entitlements';
import { isoFromSeconds, sumOf } from '@ledgerhook/platform';
import type { Account, AllowanceUse } from './account.js';
import { allowancesAt } from './allowances.js';
import { frozenHolders } from './ownership.js';
import { poolOf, type Pool } from './pool.js';
import type { Part } from './reservations.js';

/** Somewhere that credits can be spent from. `part.amount` is how many are free there. */
interface Place {
  part: Part;
  /** Credits are spent from these places in this order. */
  expiresAt: number;
}

const amountOf = ({ amount }: Part): number => amount;
const exact = (amount: number): number => Math.min(amount, Number.MAX_SAFE_INTEGER);

function takeFrom(places: readonly Place[], amount: number): Part[] {
  const parts: Part[] = [];
  let wanted = amount;
  for (const { part } of places) {
    const taken = Math.min(wanted, part.amount);
    if (taken === 0) continue;
    parts.push({ ...part, amount: taken });
    part.amount -= taken;
    wanted -= taken;
  }
  return parts;
}

/** What one customer can spend under one name at one moment. It changes nothing in the account. */
export class Wallet {
  readonly at: number;
  readonly isUnlimited: boolean;
  readonly reserved: number;
  private readonly pools: Pool[];
  private readonly places: Place[] = [];
  private readonly overagePlaces: Place[] = [];
  private debt = 0;
  /** What reservations hold in lots that have been taken back since. */
  private unbacked = 0;

  constructor(
    readonly account: Account,
    readonly name: string,
    nowMs: number,
  ) {
    const at = (this.at = presentMoment(account.sources, nowMs / 1000));
    const held = account.reservations.held(name, nowMs);
    this.reserved = sumOf(held, amountOf);
    this.pools = allowancesAt(account, name, at).map((allowance) =>
      poolOf(account, name, allowance, held, at),
    );
    this.isUnlimited = this.pools.some(({ total }) => total === Infinity);
    this.addPools();
    this.addLots(held);
    // The sort is stable: where they expire together, allowances come first, then the oldest lots.
    this.places.sort(
      (a, b) => Number(a.expiresAt > b.expiresAt) - Number(a.expiresAt < b.expiresAt),
    );
  }

  /** What can be taken without overage. */
  get available(): number {
    const free = sumOf(this.places, ({ part }) => part.amount);
    return exact(this.isUnlimited ? free : Math.max(0, free - this.debt - this.unbacked));
  }

  get balance(): number | null {
    return this.isUnlimited ? null : this.available;
  }

  get overageLeft(): number {
    return sumOf(this.overagePlaces, ({ part }) => part.amount);
  }

  get credits(): number {
    return exact(
      Math.max(0, sumOf(this.lotPlaces, ({ part }) => part.amount) - this.debt - this.unbacked),
    );
  }

  /** As much of the amount as there is, from whatever expires first. */
  take(amount: number): Part[] {
    return takeFrom(this.places, Math.min(amount, this.available));
  }

  takeOverage(amount: number): Part[] {
    return takeFrom(this.overagePlaces, amount);
  }

  takeCredits(amount: number): Part[] {
    return takeFrom(this.lotPlaces, amount);
  }

  /** The use of the present interval, for a part that this wallet gave. */
  useOf({ holder, every }: Pick<AllowanceUse, 'holder' | 'every'>): AllowanceUse {
    return this.pools.find(({ use }) => use.holder === holder && use.every === every)!.use;
  }

  summary(): Balance {
    const { balance, credits, pools } = this;
    return {
      balance,
      unlimited: this.isUnlimited,
      credits,
      allowance: balance === null ? null : balance - credits,
      allowanceTotal: balance === null ? null : exact(sumOf(pools, ({ total }) => total)),
      allowanceUsed: exact(sumOf(pools, ({ used }) => used)),
      resetsAt:
        pools.length > 0
          ? isoFromSeconds(Math.min(...pools.map(({ resetsAt }) => resetsAt)))
          : null,
      reserved: this.reserved,
      overage: exact(sumOf(pools, ({ use }) => use.overage)),
      debt: this.debt,
      expiring: this.expiring(),
    };
  }

  private get lotPlaces(): Place[] {
    return this.places.filter(({ part }) => part.kind === 'lot');
  }

  private expiring(): ExpiringCredits | null {
    const places = this.lotPlaces.filter(({ part }) => part.amount > 0);
    const at = places[0]?.expiresAt ?? Infinity;
    if (at === Infinity) return null;
    const amount = sumOf(places, ({ part, expiresAt }) => (expiresAt === at ? part.amount : 0));
    return { amount, at: isoFromSeconds(at) };
  }

  private addPools(): void {
    for (const { allowance, resetsAt: until, total, left, overageLeft } of this.pools) {
      const { holder, every, isTrial, endsAt } = allowance;
      // Nothing that was paid for is used up while an unlimited allowance is held.
      const expiresAt = total === Infinity ? -Infinity : Math.min(until, endsAt);
      this.places.push({
        expiresAt,
        part: { kind: 'allowance', holder, every, until, isTrial, amount: left },
      });
      if (overageLeft > 0)
        this.overagePlaces.push({
          expiresAt,
          part: { kind: 'overage', holder, every, until, isTrial, amount: overageLeft },
        });
    }
  }

  private addLots(held: readonly Part[]): void {
    const frozen = frozenHolders(this.account, this.at);
    const isUsable = (holder: string, until: number | null): boolean =>
      (until ?? Infinity) > this.at && !frozen.includes(holder);
    const heldIn = new Map<number, number>();
    for (const part of held) {
      if (part.kind !== 'lot' || !isUsable(part.holder, part.until)) continue;
      heldIn.set(part.lot, part.amount);
      this.unbacked += part.amount;
    }
    for (const { id, name, holder, remaining, expiresAt: until } of this.account.lots) {
      if (name !== this.name) continue;
      if (remaining < 0) this.debt -= remaining;
      if (remaining <= 0 || !isUsable(holder, until)) continue;
      const backed = Math.min(remaining, heldIn.get(id) ?? 0);
      this.unbacked -= backed;
      this.places.push({
        expiresAt: until ?? Infinity,
        part: { kind: 'lot', holder, lot: id, until, amount: remaining - backed },
      });
    }
  }
}
