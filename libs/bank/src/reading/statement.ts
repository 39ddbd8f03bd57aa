import type { Day, Period } from '../days.js';
import { isCurrency } from '@ledgerhook/stripe/local';

export const STATEMENT_BYTES_MAX = 50 * 1024 * 1024;

export const FORMATS = ['csv', 'xlsx', 'ofx', 'camt052', 'camt053', 'camt054', 'mt940'] as const;
export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export const DECIMAL_MARKS = ['point', 'comma'] as const;
export const SIGNS = ['as-written', 'reversed', 'plus-only'] as const;
export const BLANK_AMOUNT_USES = ['refuse', 'skip'] as const;
export const BALANCE_USES = ['check', 'ignore'] as const;

export type Format = (typeof FORMATS)[number];
export type DateOrder = (typeof DATE_ORDERS)[number];
export type DecimalMark = (typeof DECIMAL_MARKS)[number];

/**
 * How to read a CSV or a workbook. A column is given by its header, by its number from 1, or as
 * `none`. Whatever is left out is worked out from the file.
 */
export interface Mapping {
  dateColumn?: string;
  amountColumn?: string;
  debitColumn?: string;
  creditColumn?: string;
  directionColumn?: string;
  currencyColumn?: string;
  statusColumn?: string;
  balanceColumn?: string;
  /** The values of the direction column that mean that money left, with commas between them. */
  debitMarks?: string;
  /** The values of the status column that mean that a row is booked, with commas between them. */
  bookedMarks?: string;
  /** What becomes of a dated row with no amount, such as a notice. It is refused by default. */
  blankAmounts?: (typeof BLANK_AMOUNT_USES)[number];
  signs?: (typeof SIGNS)[number];
  dateOrder?: DateOrder;
  decimal?: DecimalMark;
}

export interface ReadOptions extends Mapping, Partial<Period> {
  /** Found from the content if left out. In a zip, it chooses among files of several formats. */
  format?: Format | 'zip';
  currency?: string;
  encoding?: string;
  account?: string;
  /** A workbook's sheet, by its name or its number from 1. */
  sheet?: string;
  balances?: (typeof BALANCE_USES)[number];
  /** The balance before a table's oldest row. */
  openingBalance?: string;
  /** Mappings by `TableView.layout`. The other options win over the one for the file's layout. */
  remembered?: Record<string, Mapping>;
  /** Helps to tell which end of 27-03-15 is the year. */
  today?: Day;
}

/** What a CSV or a sheet looks like, and how it was understood. */
export interface TableView {
  /** The same for every export with these columns. */
  layout: string;
  /** Empty if the file has no header row. */
  headers: string[];
  /** Up to 10 rows below the header, as they are written. */
  firstRows: string[][];
  /** With columns as numbers. In a refusal, it holds what had been understood by then. */
  mapping: Mapping;
}

export interface StatementLine {
  account: string;
  day: Day;
  /** In minor units; negative where money left the account. */
  amount: number;
  currency: string;
  /** All that the bank says about it: names, references, remarks. */
  text: string;
}

export interface Coverage extends Period {
  currency: string;
}

/** One account's part of a file, with what the file says of its period and currency. */
export interface Statement extends Partial<Coverage> {
  format: Format;
  account: string;
  /** A table's lines are read while they are iterated, so this can be done only once. */
  lines: Iterable<StatementLine>;
  /** True for a notification, which need not list all of its days' bookings. */
  isPartial?: boolean;
  table?: TableView;
}

/** The message is for whoever sent the file. */
export class BadStatement extends Error {
  /** Set if the file is a table. */
  table?: TableView;

  constructor(
    readonly problem: string,
    line?: number,
  ) {
    super(line === undefined ? problem : `Line ${line}: ${problem}`);
  }
}

/** Adds the line number to any error from `read`. The number is computed only if there is an error. */
export function onLine<T>(line: () => number | undefined, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof BadStatement ? new BadStatement(error.problem, line()) : error;
  }
}

/** The line on which a global `pattern` matches for the time numbered `index`, from 0. */
export function lineOfMatch(text: string, pattern: RegExp, index: number): number | undefined {
  let seen = 0;
  for (const match of text.matchAll(pattern)) {
    if (seen++ === index) return text.slice(0, match.index).split(/\r\n?|\n/).length;
  }
  return undefined;
}

export function quoted(value: string): string {
  return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}...` : value);
}

/** An option as both the route and the command spell it. */
export function option(name: keyof ReadOptions, value: string): string {
  return `${name}=${value} (--${name.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)} ${value})`;
}

export function currencyOf(code: string | undefined): string {
  if (!code) throw new BadStatement(`No currency is named. Give ${option('currency', 'CODE')}.`);
  const currency = code.toLowerCase();
  if (isCurrency(currency)) return currency;
  throw new BadStatement(`${quoted(code)} is not a currency code, such as USD.`);
}
