import { addDays, calendarDay, daysBetween, type Day } from '../days.js';
import { BadStatement, DATE_ORDERS, option, quoted, type DateOrder } from './statement.js';

const LANGUAGES = ['en', 'de', 'fr', 'es', 'it', 'nl', 'pt'];
const TIME = /(?:t|,?\s+)\d{1,2}:\d{2}.*$/i;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+/;
const SPREADSHEET_DAY_ZERO = '1899-12-30';
const WRITTEN_LENGTH_MAX = 60;
// Banks that write dates with dots, or with the month's name in the middle, put the day first.
const DAY_FIRST_BY_CUSTOM = /^\d+\.\s?\d+\.|^\d+\P{L}+\p{L}{3,}/u;
const YEAR_DAYS = 365;
// Statements can hold scheduled lines, while a year read from the wrong end is whole years out.
const AHEAD_DAYS_MAX = 183;
const AGE_DAYS_MAX = 5 * YEAR_DAYS;
// Few banks put a two-digit year first, so a year that stands last is believed up to a greater age.
const BEFORE_ANY_PAYOUT = '2010-01-01';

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

export function withoutTime(written: string): string {
  if (written.length > WRITTEN_LENGTH_MAX) return written;
  return written.replace(TIME, '').replace(/^(?:(\d{5})\.\d+|(\d{8})\d{6}(?:[.[].*)?)$/, '$1$2');
}

function partsOf(text: string): string[] {
  const joined =
    /^((?:19|20)\d\d)(0\d|1[0-2])(\d\d)$/.exec(text) ?? /^(\d\d)(\d\d)(\d\d|\d{4})$/.exec(text);
  if (joined) return joined.slice(1);
  return text.replace(/(?<=\d)(st|nd|rd|th)\b|\bde\b/g, '').match(/\d+|\p{L}{3,}/gu) ?? [];
}

/** The date as the bank wrote it: a time and its zone are dropped, not converted. */
export function readDay(written: string, order: DateOrder): Day | null {
  if (written.length > WRITTEN_LENGTH_MAX || /^\d\d?:/.test(written)) return null;
  const text = withoutTime(written).toLowerCase().replace(WEEKDAY, '').replace(/^'/, '');
  if (/^[4-6]\d{4}$/.test(text)) return addDays(SPREADSHEET_DAY_ZERO, Number(text));

  const parts = partsOf(text);
  if (parts.length !== 3) return null;
  const [first, second, third] = parts as [string, string, string];
  if (/\D/.test(first)) return dayOf(third, monthNamed(first), second);
  const month = /\D/.test(second) ? monthNamed(second) : second;
  if (first.length === 4) return dayOf(first, month, third);
  if (order === 'ymd' && third.length < 4) return first < '10' ? null : dayOf(first, month, third);
  return order === 'mdy' && month === second
    ? dayOf(third, first, second)
    : dayOf(third, month, first);
}

/** Also true of numbers such as 46370 and 141226, which are dates only in a column of dates. */
export function mayBeDate(cell: string): boolean {
  return /\d/.test(cell) && DATE_ORDERS.some((order) => readDay(cell, order));
}

/** Whether the cell is a date and could hardly be anything else. */
export function isDate(cell: string): boolean {
  return !/^[-+(]|^\d{5,6}([.,]\d+)?$|\d[ .,'’]\d{3}[.,]\d+\D*$/.test(cell) && mayBeDate(cell);
}

export function dependsOnOrder(written: string): boolean {
  return new Set(DATE_ORDERS.map((order) => readDay(written, order))).size > 1;
}

export function requireDay(written: string, order: DateOrder): Day {
  const day = readDay(written, order);
  if (day) return day;
  const readsOtherwise = readDay(written, order === 'dmy' ? 'mdy' : 'dmy') !== null;
  throw new BadStatement(
    `${quoted(written)} is not a date${readsOtherwise ? ` in this file's order, ${order}` : ''}.`,
  );
}

/** How a file's dates look in one order. */
interface Reading {
  readable: number;
  spanDays: number;
  isFuture: boolean;
  isOld: boolean;
}

function readingOf(dates: string[], order: DateOrder, today: Day | undefined): Reading {
  const days = dates.flatMap((written) => readDay(written, order) ?? []).sort();
  const [first, last] = [days[0], days.at(-1)];
  if (!first || !last) return { readable: 0, spanDays: 0, isFuture: false, isOld: false };
  return {
    readable: days.length,
    spanDays: daysBetween(first, last),
    isFuture: !!today && last > addDays(today, AHEAD_DAYS_MAX),
    isOld: first < (today && order === 'ymd' ? addDays(today, -AGE_DAYS_MAX) : BEFORE_ANY_PAYOUT),
  };
}

const isAbsurd = ({ readable, isFuture, spanDays }: Reading): boolean =>
  readable === 0 || isFuture || spanDays > AGE_DAYS_MAX;

function isLessLikely(one: Reading, other: Reading): boolean {
  return (
    (one.isFuture && !other.isFuture) ||
    (one.isOld && !other.isOld) ||
    one.spanDays > Math.max(YEAR_DAYS - 1, 4 * other.spanDays)
  );
}

/** The likelier of two ways to read a file's dates. Null if both are plausible, or neither is. */
function likelierOf(one: Reading, other: Reading): Reading | null {
  if (one.readable !== other.readable) {
    const [more, fewer] = one.readable > other.readable ? [one, other] : [other, one];
    // One mistyped date must not turn the whole file round.
    return isAbsurd(more) && !isAbsurd(fewer) ? fewer : more;
  }
  const [againstOne, againstOther] = [isLessLikely(one, other), isLessLikely(other, one)];
  return againstOne === againstOther ? null : againstOne ? other : one;
}

function isYearFirst(dates: ReadonlyMap<string, number>, today: Day | undefined): boolean {
  const all = [...dates.keys()];
  const ambiguousDate = all.find((written) => {
    const day = readDay(written, 'ymd');
    return day !== null && day !== readDay(written, 'dmy');
  });
  if (ambiguousDate === undefined) return false;
  const [dmy, mdy] = [readingOf(all, 'dmy', today), readingOf(all, 'mdy', today)];
  const [order, yearLast] =
    mdy.readable > dmy.readable ? (['mdy', mdy] as const) : (['dmy', dmy] as const);
  const yearFirst = readingOf(all, 'ymd', today);
  if (DAY_FIRST_BY_CUSTOM.test(ambiguousDate) && dmy.readable === all.length && !isAbsurd(dmy))
    return false;
  const likelier = likelierOf(yearFirst, yearLast);
  if (likelier) return likelier === yearFirst;
  const otherwise = readDay(ambiguousDate, order);
  if (!otherwise || DAY_FIRST_BY_CUSTOM.test(ambiguousDate)) return false;
  throw new BadStatement(
    `${quoted(ambiguousDate)} is ambiguous: its year has two digits, so it may be ${otherwise} or ${readDay(ambiguousDate, 'ymd')}, and no other date settles it. ` +
      `Give ${option('dateOrder', order)} or ${option('dateOrder', 'ymd')}.`,
    dates.get(ambiguousDate),
  );
}

/**
 * Each date is given with its first line. The year's place may be guessed. Day and month are told
 * apart only by a date such as 13/04, which has one reading. That date may be among `otherDates`.
 */
export function dateOrderOf(
  dates: ReadonlyMap<string, number>,
  otherDates: string[],
  today?: Day,
): DateOrder {
  if (isYearFirst(dates, today)) return 'ymd';
  let ambiguity: BadStatement | null = null;
  for (const [written, line] of dates) {
    const [dayFirst, monthFirst] = [readDay(written, 'dmy'), readDay(written, 'mdy')];
    if (dayFirst === monthFirst) continue;
    if (!dayFirst || !monthFirst) return dayFirst ? 'dmy' : 'mdy';
    if (DAY_FIRST_BY_CUSTOM.test(written)) continue;
    ambiguity ??= new BadStatement(
      `${quoted(written)} is ambiguous: it may be ${dayFirst} or ${monthFirst}, and no other date settles it. ` +
        `Give ${option('dateOrder', 'dmy')} or ${option('dateOrder', 'mdy')}.`,
      line,
    );
  }
  if (!ambiguity) return 'dmy';
  const witnesses = otherDates.filter(
    (date) => /^\d\d?[/-]\d\d?[/-]\d{2,4}$/.test(date) && mayBeDate(date),
  );
  const orders = (['dmy', 'mdy'] as const).filter((order) =>
    witnesses.every((date) => readDay(date, order)),
  );
  if (orders.length === 1) return orders[0]!;
  throw ambiguity;
}
