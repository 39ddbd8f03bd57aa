import { DAY_SECONDS } from '@ledgerhook/platform';
import type { Source } from '../access/source.js';
import { isWindow } from '../access/spans.js';
import type { Plan, Policy } from '../policy/policy.js';
import { holderOf } from './earnings.js';

type Every = Plan['allowances'][string]['every'];

/** What a source, or the default plan, allows in its present interval. */
export interface Allowance {
  holder: string;
  every: Every;
  amount: number;
  intervalStart: number;
}

// The default plan's intervals are those of the calendar, in UTC: 1 January 1973 was a Monday.
const CALENDAR_ANCHOR = Date.UTC(1973, 0, 1) / 1000;

/** The 31st, some months on, is the last day of a shorter month. */
function monthsAfter(anchor: Date, months: number): number {
  const moment = new Date(anchor);
  moment.setUTCMonth(anchor.getUTCMonth() + months);
  if (moment.getUTCDate() !== anchor.getUTCDate()) moment.setUTCDate(0);
  return moment.getTime() / 1000;
}

export function intervalStart(anchor: number, every: Every, at: number): number {
  if (every === 'day' || every === 'week') {
    const length = every === 'day' ? DAY_SECONDS : 7 * DAY_SECONDS;
    return anchor + Math.floor((at - anchor) / length) * length;
  }
  const [from, now] = [new Date(anchor * 1000), new Date(at * 1000)];
  const step = every === 'month' ? 1 : 12;
  const elapsed =
    (now.getUTCFullYear() - from.getUTCFullYear()) * 12 + now.getUTCMonth() - from.getUTCMonth();
  const months = Math.floor(elapsed / step) * step;
  const start = monthsAfter(from, months);
  return start <= at ? start : monthsAfter(from, months - step);
}

/** They follow the windows and their own interval, so a renewal that is late takes none away. */
export function allowancesOf(
  customer: string,
  name: string,
  sources: readonly Source[],
  policy: Policy,
  at: number,
): Allowance[] {
  const held = sources.flatMap(({ id, since, spans }) =>
    spans
      .filter((span) => isWindow(span) && span.startsAt <= at && at < (span.endsAt ?? Infinity))
      .map((span) => ({ holder: id, anchor: since, plan: policy.plan(span.plan!) })),
  );
  held.push({ holder: holderOf(customer), anchor: CALENDAR_ANCHOR, plan: policy.defaultPlan });

  const allowances: Allowance[] = [];
  for (const { holder, anchor, plan } of held) {
    if (!plan || !Object.hasOwn(plan.allowances, name)) continue;
    const { amount, every } = plan.allowances[name]!;
    const same = allowances.find((other) => other.holder === holder && other.every === every);
    if (same) same.amount += amount;
    else
      allowances.push({ holder, every, amount, intervalStart: intervalStart(anchor, every, at) });
  }
  return allowances;
}
