import { addMonths, DAY, HOUR } from '../calendar.js';

const SECONDS: Record<string, number> = { s: 1, m: 60, h: HOUR, d: DAY, w: 7 * DAY };
const MONTHS: Record<string, number> = { mo: 1, y: 12 };
const PART = /(\d{1,9}) ?(mo|[smhdwy])/g;

/** Months follow the calendar, as billing periods do: `1mo` after 31 January is 28 February. */
export function momentAfter(start: number, duration: string): number {
  const parts = [...duration.matchAll(PART)];
  if (parts.length === 0 || duration.replace(PART, '').trim() !== '') {
    throw new Error(
      `"${duration}" is not a duration. Write one such as 90s, 30m, 12h, 15d, 2w, 1mo, 1y or "1mo 2h".`,
    );
  }
  return parts.reduce(
    (moment, [, count, unit]) =>
      addMonths(moment, Number(count) * (MONTHS[unit!] ?? 0)) +
      Number(count) * (SECONDS[unit!] ?? 0),
    start,
  );
}
