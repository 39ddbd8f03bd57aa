import { isCurrency } from '../money.js';
import type { ReadOptions } from './statement.js';

/** Indexes into a row; -1 where the file has no such column. */
export interface Columns {
  date: number;
  amount: number;
  debit: number;
  credit: number;
  direction: number;
  currency: number;
  status: number;
  text: number[];
  /** As in "Amount (EUR)". */
  headerCurrency: string | undefined;
}

/** Letters outside ASCII are left out, so that a name reads the same in any 8-bit encoding. */
export function keyOf(name: string): string {
  return name.toLowerCase().replace(/[^a-z0-9]/g, '');
}

const keys = (names: string): string[] => names.split(/,\s*/).map(keyOf);

// In each list, an earlier name wins over a later one.
const NAMES = {
  date: keys(`booking date, booked, booked at, posting date, posted date, post date, date posted, posted,
    date completed, completed date, date, transaction date, txn date, entry date, buchungstag,
    buchungsdatum, buchung, datum, boekdatum, date opération, date d'opération, date comptable, fecha,
    fecha operación, data, data contabile, value date, effective date, valuta, valutadatum, wertstellung,
    date de valeur, fecha valor`),
  amount: keys(`amount, transaction amount, net amount, betrag, umsatz, montant, importe, importo,
    bedrag, valor, belopp, value`),
  debit:
    keys(`debit, debits, debit amount, amount debit, withdrawal, withdrawals, withdrawal amount,
    paid out, money out, out, outflow, soll, belastung, ausgang, débit, cargo, addebiti`),
  credit: keys(`credit, credits, credit amount, amount credit, deposit, deposits, deposit amount,
    paid in, money in, in, inflow, haben, gutschrift, eingang, crédit, abono, accrediti`),
  direction:
    keys(`debit/credit, credit/debit, credit debit indicator, debit credit indicator, dr/cr,
    cr/dr, d/c, c/d, direction, soll/haben, s/h, af bij, type, transaction type`),
  currency: keys('currency, currency code, ccy, währung, waehrung, devise, moneda, divisa, munt'),
  status: keys('status, state'),
};
// These may differ between two exports of one line, or say nothing about it.
const NO_TEXT = /balance|saldo|solde|kontostand|^(runningbal|no|nr|row|line|index|category)$/;

function withoutCurrency(name: string): { key: string; currency?: string } {
  const [, rest = '', code = ''] = /^(.+?)[\s_(]+(?:in )?([a-z]{3})\)?$/i.exec(name) ?? [];
  const currency = code.toLowerCase();
  if (isCurrency(currency)) return { key: keyOf(rest), currency };
  return { key: keyOf(name.replace(/\([^()]*\)$/, '')) };
}

/** Null where this row is not the header. */
export function columnsOf(row: string[], options: ReadOptions): Columns | null {
  const headers = row.map((name) => withoutCurrency(name.slice(0, 100)));
  const find = (names: string[]): number =>
    names.map((name) => headers.findIndex(({ key }) => key === name)).find((at) => at >= 0) ?? -1;
  const named = (name: string): number =>
    row.findIndex((cell) => cell.toLowerCase() === name.trim().toLowerCase());

  const date = options.dateColumn ? named(options.dateColumn) : find(NAMES.date);
  const amount = options.amountColumn ? named(options.amountColumn) : find(NAMES.amount);
  const hasAmount = amount >= 0 || options.amountColumn !== undefined;
  const [debit, credit] = hasAmount ? [-1, -1] : [find(NAMES.debit), find(NAMES.credit)];
  if (date < 0 || Math.max(amount, debit, credit) < 0) return null;

  const [currency, status] = [find(NAMES.currency), find(NAMES.status)];
  const taken = [date, amount, debit, credit, currency, status];
  const direction = find(NAMES.direction);
  const isText = (key: string, at: number): boolean =>
    !taken.includes(at) &&
    !NAMES.date.includes(key) &&
    !NO_TEXT.test(key) &&
    /\p{L}/u.test(row[at]!);
  return {
    date,
    amount,
    debit,
    credit,
    direction,
    currency,
    status,
    text: headers.flatMap(({ key }, at) => (isText(key, at) ? at : [])),
    headerCurrency: headers[Math.max(amount, debit, credit)]!.currency,
  };
}
