import type { Plan } from '../policy/policy.js';

export interface Holding {
  plan: Plan | null;
  quantity: number;
  /** Set for a subscription and the extensions of its grace, of which the one that gives most counts. */
  rival: { over: string; id: string } | null;
}

interface Sums {
  byUnit: number;
  addOns: number;
}

/** The running totals of what is held of one feature. */
export class Limit {
  holdings = 0;
  private unlimited = 0;
  private readonly sums: Sums = { byUnit: 0, addOns: 0 };
  private readonly flat = new Map<number, number>();
  private rivalries: Map<string, Map<string, Sums>> | undefined;

  constructor(private readonly feature: string) {}

  count(held: Holding, sign: 1 | -1): void {
    const { plan, quantity } = held;
    const value = plan!.features.get(this.feature)!;
    this.holdings += sign;
    if (value === true || value === 'unlimited') this.unlimited += sign;
    else if (plan!.addOn)
      this.sumsOf(held).addOns +=
        sign * (typeof value === 'number' ? value : value.perUnit * quantity);
    else if (typeof value === 'number') this.flat.set(value, (this.flat.get(value) ?? 0) + sign);
    else this.sumsOf(held).byUnit += sign * value.perUnit * quantity;
  }

  /** The greater of the highest flat limit and the sum of those by unit, plus the add-ons. */
  get value(): number | null {
    if (this.unlimited > 0) return null;
    let highest = this.total('byUnit');
    for (const [flat, holders] of this.flat) if (holders > 0) highest = Math.max(highest, flat);
    return highest + this.total('addOns');
  }

  private sumsOf({ rival }: Holding): Sums {
    if (!rival) return this.sums;
    this.rivalries ??= new Map();
    const rivals = this.rivalries.get(rival.over) ?? new Map<string, Sums>();
    const sums = rivals.get(rival.id) ?? { byUnit: 0, addOns: 0 };
    this.rivalries.set(rival.over, rivals.set(rival.id, sums));
    return sums;
  }

  private total(kind: keyof Sums): number {
    let total = this.sums[kind];
    if (!this.rivalries) return total;
    for (const rivals of this.rivalries.values())
      total += Math.max(...[...rivals.values()].map((sums) => sums[kind]));
    return total;
  }
}
