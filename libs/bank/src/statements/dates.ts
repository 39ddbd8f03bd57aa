import { addDays, calendarDay, type Day } from '../days.js';
import { BadStatement, option, quoted, type DateOrder } from './statement.js';

const LANGUAGES = ['en', 'de', 'fr', 'es', 'it', 'nl', 'pt'];
const TIME = /(?:t|,?\s+)\d{1,2}:\d{2}.*$/;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+/;
const SPREADSHEET_DAY_ZERO = '1899-12-30';
const WRITTEN_LENGTH_MAX = 60;

const MONTH_NAMES = Array.from({ length: 12 }, (_, month) =>
  LANGUAGES.map((language) =>
    new Date(Date.UTC(2000, month)).toLocaleString(language, { month: 'long', timeZone: 'UTC' }),
  ).map((name) => name.toLowerCase()),
);

function monthNamed(word: string): number {
  const months = MONTH_NAMES.flatMap((names, index) =>
    names.some((name) => name.startsWith(word)) ? index + 1 : [],
  );
  return months.length === 1 ? months[0]! : NaN;
}

function dayOf(year: string, month: string | number, date: string): Day | null {
  return calendarDay(Number(year.length === 2 ? `20${year}` : year), Number(month), Number(date));
}

/** The date as the bank wrote it: a time and its zone are dropped, not converted. */
export function readDay(written: string, order: DateOrder): Day | null {
  if (written.length > WRITTEN_LENGTH_MAX) return null;
  const text = written.toLowerCase().replace(TIME, '').replace(WEEKDAY, '').replace(/^'/, '');
  if (/^[4-6]\d{4}(\.\d+)?$/.test(text)) return addDays(SPREADSHEET_DAY_ZERO, parseInt(text));
  if (/^\d{8}$/.test(text)) return dayOf(text.slice(0, 4), text.slice(4, 6), text.slice(6));

  const parts = text.replace(/(?<=\d)(st|nd|rd|th)\b|\bde\b/g, '').match(/\d+|\p{L}{3,}/gu) ?? [];
  if (parts.length !== 3) return null;
  const [first, second, third] = parts as [string, string, string];
  if (/\D/.test(first)) return dayOf(third, monthNamed(first), second);
  const month = /\D/.test(second) ? monthNamed(second) : second;
  if (first.length === 4 || (order === 'ymd' && third.length < 4))
    return dayOf(first, month, third);
  return order === 'mdy' && month === second
    ? dayOf(third, first, second)
    : dayOf(third, month, first);
}

export function requireDay(written: string, order: DateOrder): Day {
  const day = readDay(written, order);
  if (day) return day;
  const readsOtherwise = readDay(written, order === 'dmy' ? 'mdy' : 'dmy') !== null;
  throw new BadStatement(
    `${quoted(written)} is not a date${readsOtherwise ? ` in this file's order, ${order}` : ''}.`,
  );
}

/** One date that reads in only one order settles them all. Each date is given with its first line. */
export function dateOrderOf(dates: ReadonlyMap<string, number>): DateOrder {
  let doubt: BadStatement | null = null;
  for (const [written, line] of dates) {
    const [dayFirst, monthFirst] = [readDay(written, 'dmy'), readDay(written, 'mdy')];
    if (dayFirst === monthFirst) continue;
    if (!dayFirst || !monthFirst) return dayFirst ? 'dmy' : 'mdy';
    // Banks that write dates with dots put the day first.
    if (/^\d+\.\s?\d+\./.test(written)) continue;
    doubt ??= new BadStatement(
      `${quoted(written)} is ambiguous: it may be ${dayFirst} or ${monthFirst}, and no other date settles it. ` +
        `Give ${option('dateOrder', 'dmy')} or ${option('dateOrder', 'mdy')}.`,
      line,
    );
  }
  if (doubt) throw doubt;
  return 'dmy';
}
