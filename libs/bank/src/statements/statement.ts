import type { Day, Period } from '../days.js';
import { isCurrency } from '../money.js';

export const STATEMENT_BYTES_MAX = 50 * 1024 * 1024;

export const FORMATS = ['csv', 'ofx', 'camt053'] as const;
export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export const DECIMAL_MARKS = ['point', 'comma'] as const;

export type Format = (typeof FORMATS)[number];
export type DateOrder = (typeof DATE_ORDERS)[number];
export type DecimalMark = (typeof DECIMAL_MARKS)[number];

export interface ReadOptions extends Partial<Period> {
  format: Format;
  currency?: string;
  encoding?: string;
  account?: string;
  dateOrder?: DateOrder;
  decimal?: DecimalMark;
  dateColumn?: string;
  amountColumn?: string;
  /** Helps to tell which end of 27-03-15 is the year. */
  today?: Day;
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
  lines: StatementLine[];
}

/** The message is for whoever sent the file. */
export class BadStatement extends Error {
  constructor(
    readonly problem: string,
    line?: number,
  ) {
    super(line === undefined ? problem : `Line ${line}: ${problem}`);
  }
}

/** Adds the line to whatever `read` finds wrong. The line is worked out only then. */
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
