import { sumOf } from '@ledgerhook/platform';
import type { Account, AllowanceUse } from './account.js';
import { leftOver, sharesWithTrial, type Allowance } from './allowances.js';
import { intervalAt } from './intervals.js';
import type { Part } from './reservations.js';

/** An allowance as it stands in the present interval. */
export interface Pool {
  allowance: Allowance;
  resetsAt: number;
  /** Its use in this interval. The account has it only once something is drawn or held. */
  use: AllowanceUse;
  total: number;
  used: number;
  /** What is neither used nor reserved. */
  left: number;
  overageLeft: number;
}

/** Earlier trials' use counts against a new trial's first interval. Later intervals count only use since their start. */
function usedByOtherTrials(
  { uses }: Account,
  name: string,
  allowance: Allowance,
  start: number,
): number {
  const { holder, anchor } = allowance;
  const since = start > anchor ? start : 0;
  const shared = uses.filter((use) => sharesWithTrial(allowance, use.holder));
  return sumOf(shared, (use) =>
    use.name === name && use.holder !== holder && use.lastUsedAt >= since ? use.trialUsed : 0,
  );
}

export function poolOf(
  account: Account,
  name: string,
  allowance: Allowance,
  held: readonly Part[],
  at: number,
): Pool {
  const { holder, every, anchor, amount, rollover, overage, isTrial } = allowance;
  const { start, end } = intervalAt(anchor, every, at);
  const stored = account.uses.find(
    (use) => use.holder === holder && use.name === name && use.every === every,
  );
  const use: AllowanceUse =
    stored && stored.lastUsedAt >= start
      ? stored
      : {
          holder,
          name,
          every,
          used: 0,
          lastUsedAt: Math.floor(at),
          carried: rollover > 0 ? leftOver(account, name, allowance, stored, start) : 0,
          overage: 0,
          trialUsed: isTrial ? 0 : (stored?.trialUsed ?? 0),
        };

  const reserved = { allowance: 0, overage: 0, earlier: 0 };
  for (const part of held) {
    if (part.kind === 'lot' || part.every !== every) continue;
    if (part.holder !== holder && !(part.isTrial && sharesWithTrial(allowance, part.holder)))
      continue;
    if (part.until > at) reserved[part.kind] += part.amount;
    else if (part.kind === 'allowance') reserved.earlier += part.amount;
  }

  const total = amount + Math.min(rollover, Math.max(0, use.carried - reserved.earlier));
  let used = use.used + (isTrial ? usedByOtherTrials(account, name, allowance, start) : 0);
  for (const other of allowance.replaces ?? []) {
    used += poolOf(account, name, other, held, at).use.used;
    reserved.allowance += sumOf(held, (part) =>
      part.kind === 'allowance' &&
      part.holder === other.holder &&
      part.every === every &&
      part.until > at
        ? part.amount
        : 0,
    );
  }
  // Even an unlimited allowance stops at the largest integer that can be counted exactly.
  const roomIn = (limit: number, taken: number): number =>
    Math.max(0, Math.min(limit, Number.MAX_SAFE_INTEGER) - taken);
  return {
    allowance,
    resetsAt: end,
    use,
    total,
    used,
    left: roomIn(total, used + reserved.allowance),
    overageLeft: roomIn(overage, use.overage + reserved.overage),
  };
}
