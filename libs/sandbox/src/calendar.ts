export const HOUR = 3600;
export const DAY = 24 * HOUR;

export type Interval = 'month' | 'year';

export interface Period {
  readonly start: number;
  readonly end: number;
}

/** Counts from the anchor, so that a cycle begun on the 31st returns to it after a short month. */
export function periodAround(moment: number, anchor: number, interval: Interval): Period {
  const step = interval === 'year' ? 12 : 1;
  let months = 0;
  while (addMonths(anchor, months + step) <= moment) months += step;
  return { start: addMonths(anchor, months), end: addMonths(anchor, months + step) };
}

export function startOfDay(moment: number): number {
  return moment - (moment % DAY);
}

function addMonths(moment: number, months: number): number {
  const date = new Date(moment * 1000);
  const year = date.getUTCFullYear();
  const month = date.getUTCMonth() + months;
  const lastDay = new Date(Date.UTC(year, month + 1, 0)).getUTCDate();
  return Date.UTC(year, month, Math.min(date.getUTCDate(), lastDay)) / 1000 + (moment % DAY);
}
