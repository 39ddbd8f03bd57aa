import { amountIn, isAmount, writtenAmount, type WrittenAmount } from '../amounts.js';
import { isDate } from '../dates.js';
import {
  BadStatement,
  currencyOf,
  onLine,
  option,
  quoted,
  type ReadOptions,
} from '../statement.js';
import type { StatementColumns } from './columns.js';
import type { TableHeader, Row } from './header.js';
import { keyOf, PENDING, UNBOOKED, wordsOf } from './names.js';
import { isBlank, type ColumnProfile } from './profile.js';

const SUMMARY =
  /^((opening|closing|beginning|starting|ending|available) balance|balance|(sub|grand )?tota+l[se]?|sum|summ[ae]|gesamt\w*|saldo|solde|kontostand|anfangssaldo|endsaldo)\b/i;
const OPENING =
  'opening|beginning|starting|start|previous|brought|b\\/?f|anfangs|eröffnungs|begin|alter|ancien|ini[tcz]ial|anterior';
const CLOSING = 'closing|ending|end(?! of)|final|new|carried|c\\/?f|schluss|eind|neuer|nouveau';
// The whole cell, since "Balance transfer" and "Total Fuel" are transactions.
const BALANCE =
  /^\P{L}*((opening|closing|beginning|starting|start|ending|end|final|available|previous|new|daily|ledger|statement|end of day) (ledger |available |book )?balance|(balance )?(brought|carried) forward|balance (forward|[bc]\/?(f|d|fwd))|(anfangs|end|schluss|eröffnungs|begin|eind)saldo|(alter|neuer) (saldo|kontostand)|kontostand|(ancien|nouveau) solde|(solde|saldo) (initial|inicial|iniziale|finale?|anterior|do dia)|likutis p(radžiai|abaigai)|(alg|lõpp)saldo|(sākuma|beigu) atlikums|turnover|apyvarta|käive|apgrozījums)( (as of|as at|on|at|for|am|per|au) .*\d)?\P{L}*$/iu;
const MENTIONS_BALANCE = /balance|forward|saldo|solde|kontostand|liku|turnover|apyv|käive|apgroz/i;
const BARE_BALANCE = /^(balance|saldo|solde)\P{L}*$/iu;
const PENDING_SECTION = /^(pending( transactions)?|vorgemerkte umsätze):?$/i;

export interface TableLayout extends TableHeader {
  columns: StatementColumns;
  /** Undefined in a workbook. */
  delimiter?: string;
}

/** A row taken apart. What its date and figure mean depends on the rest of the file. */
export interface TableEntry {
  line: number;
  cells: string[];
  figure: WrittenAmount;
  isDebit: boolean;
  currency: string;
}

/** A row that states the balance at the start or at the end of the file. */
export interface StatedBalance {
  end: 'opening' | 'closing';
  figure: WrittenAmount;
}

export function cellOf(cells: string[], column: ColumnProfile | undefined): string {
  return column ? (cells[column.at] ?? '') : '';
}

export function namesBalance(cell: string): boolean {
  return cell.length < 200 && MENTIONS_BALANCE.test(cell) && BALANCE.test(cell);
}

export function statedBalanceIn({ cells }: Row, layout: TableLayout): StatedBalance | null {
  const label = cells.find(namesBalance);
  if (!label) return null;
  const is = (words: string): boolean => new RegExp(`(^|\\P{L})(${words})`, 'iu').test(label);
  const end = is(OPENING) ? 'opening' : is(CLOSING) ? 'closing' : null;
  const { balance, debit } = layout.columns;
  const cell = [cellOf(cells, balance), ...cells.toReversed()].find(
    (one) => isAmount(one) && !isDate(one),
  );
  const figure = amountIn(cell ?? '');
  if (!end || !figure) return null;
  const isOverdrawn = cell === cellOf(cells, debit) && cell !== cellOf(cells, balance);
  return { end, figure: isOverdrawn ? { ...figure, sign: -1 } : figure };
}

function isBalance(cells: string[], columns: StatementColumns): boolean {
  const texts = columns.text.map((column) => cellOf(cells, column)).filter(Boolean);
  // It is also the name of a shop.
  if (texts.some((cell) => /^new balance/i.test(cell)))
    return (
      !(cellOf(cells, columns.debit) || cellOf(cells, columns.amount).includes('-')) &&
      texts.some(namesBalance)
    );
  return texts.some(namesBalance) || (texts.length === 1 && BARE_BALANCE.test(texts[0]!));
}

function repeatsHeader(cells: string[], { columns: { date } }: TableLayout): boolean {
  return date.header !== '' && cellOf(cells, date).toLowerCase() === date.header.toLowerCase();
}

/** Blank rows, a repeated header, balances, totals and remarks. A row with an amount and a bad date is none of these. */
function isNoTransaction(cells: string[], layout: TableLayout): boolean {
  const { columns, width } = layout;
  const date = cellOf(cells, columns.date);
  const amounts = [columns.amount, columns.debit, columns.credit].map((at) => cellOf(cells, at));
  const isSummary = (): boolean => cells.some((cell) => SUMMARY.test(cell));
  if (SUMMARY.test(date) || namesBalance(date) || isBalance(cells, columns)) return true;
  if (amounts.some((cell) => /\d/.test(cell)))
    return date === '' ? isSummary() : !/\d/.test(date) && cells.length < width;
  const isDated = /\d/.test(date) && !/\p{L}{2,}\P{L}+\p{L}{4,}|^#|:\s/u.test(date);
  const hasNoAmount = amounts.every(isBlank);
  if (isDated) return hasNoAmount && isSummary();
  return hasNoAmount || cells.length < width || keyOf(date) === '' || repeatsHeader(cells, layout);
}

export function marksOf(list: string): string[] {
  return list.split(',').map((mark) => mark.trim().toLowerCase());
}

function isUnbooked(cells: string[], { columns }: TableLayout, options: ReadOptions): boolean {
  const [date, status] = [cellOf(cells, columns.date), cellOf(cells, columns.status)];
  if (!/\d/.test(date) && date !== '' && (isBlank(date) || UNBOOKED.test(wordsOf(date))))
    return true;
  if (status && options.bookedMarks)
    return !marksOf(options.bookedMarks).includes(status.toLowerCase());
  if (status && UNBOOKED.test(wordsOf(status))) return true;
  return options.statusColumn !== 'none' && cells.some((cell) => PENDING.test(cell));
}

/** Text may run on past the last column, unless an amount seems to have been split at its comma. */
function checkWidth(cells: string[], { columns, width, delimiter }: TableLayout): void {
  if (cells.length <= width || !delimiter || !cells.slice(width).some(Boolean)) return;
  const { amount, debit, credit, balance, text } = columns;
  const last = Math.max(...[amount, debit, credit, balance].map((column) => column?.at ?? 0));
  const mayRunOn = text.some(({ at }) => at === width - 1) && !isAmount(cells[last + 1] ?? '');
  if (mayRunOn) return;
  throw new BadStatement(
    `It has more cells than the table's ${width} columns. A cell with ${quoted(delimiter)} in it needs quotes.`,
  );
}

/** A dated row with no amount. One with money in another column may have slipped, and is no notice. */
function isNotice(cells: string[], { columns }: TableLayout): boolean {
  const isMoney = (cell: string): boolean => isAmount(cell) && /[.,]/.test(cell) && !isDate(cell);
  return (
    [columns.amount, columns.debit, columns.credit].every((at) => isBlank(cellOf(cells, at))) &&
    !cells.some((cell, at) => at !== columns.balance?.at && isMoney(cell))
  );
}

function entryOf({ cells, line }: Row, layout: TableLayout, options: ReadOptions): TableEntry {
  checkWidth(cells, layout);
  const { columns } = layout;
  const amounts = [columns.amount, columns.credit, columns.debit]
    .filter((column) => !isBlank(cellOf(cells, column)))
    .map((column) => ({ column, figure: writtenAmount(cellOf(cells, column)) }));
  if (amounts.length === 0) {
    const advice = isNotice(cells, layout)
      ? `If such rows are only notices, give ${option('blankAmounts', 'skip')}.`
      : `Another column has a figure. If that is the amount, give ${option('amountColumn', 'NUMBER')}.`;
    throw new BadStatement(`The amount is missing. ${advice}`);
  }
  const nonZero = amounts.filter(({ figure }) => /[1-9]/.test(figure.figure));
  if (nonZero.length > 1) throw new BadStatement('It has both a debit and a credit.');
  const { column, figure } = nonZero[0] ?? amounts[0]!;
  const inHeader = (columns.credit ?? columns.amount)?.currency ?? columns.debit?.currency;
  const currency = currencyOf(
    cellOf(cells, columns.currency) ||
      (inHeader ?? options.currency ?? figure.currency ?? undefined),
  );
  if (figure.currency && figure.currency !== currency)
    throw new BadStatement(`${quoted(figure.original)} is not in ${currency.toUpperCase()}.`);
  return { line, cells, figure, isDebit: column === columns.debit, currency };
}

/** Some banks leave out empty cells at the end of a row, so the earlier rows show what is whole. */
function checkWhole(last: Row, earlierWidths: Set<number>, { headers, width }: TableLayout): void {
  const named = headers.length > 0 ? headers.findLastIndex(Boolean) + 1 : width;
  const shortest = last.isUnended ? Math.max(...earlierWidths) : Math.min(...earlierWidths);
  if (last.cells.length >= named || (earlierWidths.size > 0 && last.cells.length >= shortest))
    return;
  throw new BadStatement(
    `It has ${last.cells.length} of the table's ${width} cells, so the file seems cut off. Export it again.`,
    last.line,
  );
}

/** The rows that are booked lines. The others go to `onOtherRow`. */
export function* entriesOf(
  rows: Iterable<Row>,
  layout: TableLayout,
  options: ReadOptions,
  onOtherRow?: (row: Row) => void,
): Generator<TableEntry> {
  const earlierWidths = new Set<number>();
  let last: Row | undefined;
  let pendingRows: number | null = null;
  for (const row of rows) {
    const { cells, line } = row;
    const isTitle = line < layout.firstLine;
    if (row.isBroken && !isTitle)
      throw new BadStatement('A quote is misplaced or never closed.', line);
    if (isTitle || isNoTransaction(cells, layout)) {
      // A section of pending rows ends at the next heading, or where the header comes again.
      const filled = cells.filter(Boolean);
      if (filled.length === 1) pendingRows = PENDING_SECTION.test(filled[0]!) ? 0 : null;
      else if (pendingRows && repeatsHeader(cells, layout)) pendingRows = null;
      onOtherRow?.(row);
    } else if (pendingRows !== null) {
      pendingRows++;
    } else if (!isUnbooked(cells, layout, options)) {
      if (last) earlierWidths.add(last.cells.length);
      last = row;
      if (options.blankAmounts === 'skip' && isNotice(cells, layout)) continue;
      yield onLine(
        () => line,
        () => entryOf(row, layout, options),
      );
    }
  }
  if (last) checkWhole(last, earlierWidths, layout);
}
