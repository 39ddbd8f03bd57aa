export const HOUR = 3600;
export const DAY = 24 * HOUR;

export type Interval = 'month' | 'year';

export interface Period {
  readonly start: number;
  readonly end: number;
}

/**
 * The billing period that contains `moment`. Periods are counted from the anchor, so a cycle that
 * is anchored on 31 January renews on 28 February and then on 31 March.
 */
export function periodAround(moment: number, anchor: number, interval: Interval): Period {
  const step = interval === 'year' ? 12 : 1;
  let months = 0;
  while (addMonths(anchor, months) > moment) months -= step;
  while (addMonths(anchor, months + step) <= moment) months += step;
  return { start: addMonths(anchor, months), end: addMonths(anchor, months + step) };
}

export function startOfDay(moment: number): number {
  return moment - (moment % DAY);
}

export function addMonths(moment: number, months: number): number {
  const date = new Date(moment * 1000);
  const year = date.getUTCFullYear();
  const month = date.getUTCMonth() + months;
  const lastDay = new Date(Date.UTC(year, month + 1, 0)).getUTCDate();
  return Date.UTC(year, month, Math.min(date.getUTCDate(), lastDay)) / 1000 + (moment % DAY);
}
