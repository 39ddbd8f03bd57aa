import { isCurrency } from '@ledgerhook/stripe/local';
import { BadStatement, option, quoted, type Mapping } from '../statement.js';
import {
  amountColumnsOf,
  completed,
  followsAmounts,
  hasMinus,
  isBalanceOf,
  moneyColumns,
  valuesOf,
  type AmountColumns,
} from './amount-columns.js';
import { directionColumnOf, isMereType } from './direction.js';
import { indexOfHeader } from './header.js';
import { BOOKED, HINTS, NAMES, NO_TEXT, UNBOOKED, wordsOf } from './names.js';
import { areAlike, isBlank, labelOf, namedIn, preferring, type ColumnProfile } from './profile.js';

const ROLES = [
  'date',
  'amount',
  'debit',
  'credit',
  'direction',
  'currency',
  'status',
  'balance',
] as const;
type Role = (typeof ROLES)[number];

/** What each column is for. */
export interface StatementColumns extends Partial<Record<Role, ColumnProfile>> {
  date: ColumnProfile;
  /** Some banks take a fee from the balance, beside the row's amount. */
  fee?: ColumnProfile;
  /** In a file of several accounts, each has a balance of its own. */
  account?: ColumnProfile;
  /** Value dates and the like, which can show whether the day or the month comes first. */
  otherDates: ColumnProfile[];
  text: ColumnProfile[];
}

/** Null where the option says `none`. */
type Chosen = Partial<Record<Role, ColumnProfile | null>>;

function chosenIn(all: ColumnProfile[], mapping: Mapping): Chosen {
  const chosen: Chosen = {};
  const headers = all.map(({ header }) => header);
  for (const role of ROLES) {
    const name = `${role}Column` as const;
    const given = mapping[name];
    if (given === undefined) continue;
    const isNone = given.toLowerCase() === 'none' && role !== 'date';
    const column = all[Number(given) - 1] ?? all[indexOfHeader(headers, given)];
    if (!column && !isNone) {
      throw new BadStatement(
        `There is no column ${quoted(given)}. Give ${option(name, 'NUMBER')}, from 1 to ${all.length}, or a header.`,
      );
    }
    chosen[role] = column ?? null;
  }
  return chosen;
}

function dateColumnOf(free: ColumnProfile[]): ColumnProfile {
  let dated = free.filter(({ holds }) => holds === 'dates');
  // "Valuta" is a value date in German, and a currency in Dutch.
  const named = namedIn(
    dated.length > 0 ? free.filter(({ holds }) => holds !== 'text') : free,
    NAMES.date,
  );
  if (named && (named.holds !== 'nothing' || dated.length === 0)) return named;
  dated = preferring(dated, ({ cells }) => cells.filter(isBlank).length < cells.length / 2);
  dated = preferring(dated, ({ words }) => !HINTS.identifier.test(words));
  dated = preferring(dated, ({ words }) => HINTS.bookingDate.test(words));
  dated = preferring(dated, ({ words }) => !HINTS.valueDate.test(words));
  if (dated[0]) return dated[0];
  throw new BadStatement(`No column holds dates. Give ${option('dateColumn', 'NUMBER')}.`);
}

function chosenAmountColumns(
  free: ColumnProfile[],
  { amount, debit, credit }: Chosen,
): AmountColumns {
  if (amount && (debit || credit))
    throw new BadStatement('Give an amount column, or debit and credit columns, but not both.');
  if (amount) return { amount };
  if (!debit && !credit) return amountColumnsOf(free);
  const pair = { debit: debit ?? undefined, credit: credit ?? undefined };
  return debit === null || credit === null ? pair : completed(pair, free);
}

function currencyColumnOf(
  free: ColumnProfile[],
  amountColumns: ColumnProfile[],
): ColumnProfile | undefined {
  if (amountColumns.some(({ currency }) => currency)) return undefined;
  const isBeside = (column: ColumnProfile, others: ColumnProfile[]): boolean =>
    others.some(({ at }) => Math.abs(at - column.at) === 1);
  const otherMoney = moneyColumns(free).filter(
    ({ words }) => !HINTS.balance.test(words) && !HINTS.fee.test(words),
  );
  const named = namedIn(free, NAMES.currency);
  const foreign = free.filter(
    ({ holds, words }) => holds === 'amounts' && HINTS.foreign.test(words),
  );
  if (named && (isBeside(named, amountColumns) || !isBeside(named, foreign))) return named;
  let found = free.filter(
    ({ cells, values, words }) =>
      values.every((value) => isCurrency(value.toLowerCase())) &&
      cells.filter(Boolean).length > 0.9 * cells.length &&
      !HINTS.foreign.test(words),
  );
  found = preferring(found, (column) => isBeside(column, amountColumns));
  const [first] = found;
  // A code that changes beside another figure may be the currency in which a card was charged.
  const isOthers =
    first &&
    (first.values.length > 1 || first === named) &&
    !isBeside(first, amountColumns) &&
    isBeside(first, otherMoney);
  if (areAlike(found) && !isOthers) return first;
  throw new BadStatement(
    `It is not clear whether column ${found.map(labelOf).join(' or ')} holds the currency of the amounts. ` +
      `Give ${option('currencyColumn', 'NUMBER')}, or none.`,
  );
}

function statusColumnOf(free: ColumnProfile[]): ColumnProfile | undefined {
  const isStatus = (value: string): boolean =>
    UNBOOKED.test(wordsOf(value)) || BOOKED.test(wordsOf(value));
  const isNamed = ({ key, words, values }: ColumnProfile): boolean =>
    HINTS.status.test(words) || (key === 'state' && values.some(isStatus));
  // Booked rows tell a column of statuses from one of remarks such as "Failed".
  const holdsStatuses = ({ cells, values, words }: ColumnProfile): boolean =>
    !HINTS.description.test(words) &&
    values.some((value) => BOOKED.test(wordsOf(value))) &&
    cells.filter(isStatus).length >= cells.length / 2;
  const worded = free.filter(({ holds }) => holds === 'text' || holds === 'nothing');
  return preferring(worded.filter(isNamed), holdsStatuses)[0] ?? worded.find(holdsStatuses);
}

function balanceColumnOf(
  free: ColumnProfile[],
  amountColumns: ColumnProfile[],
): ColumnProfile | undefined {
  const numeric = free.filter(({ holds }) => holds === 'amounts');
  const moving = numeric.filter((column) => isBalanceOf(column, amountColumns));
  // A file may give the balance both before and after each row.
  return (
    preferring(moving, (column) => followsAmounts(column, valuesOf(amountColumns[0]!)))[0] ??
    numeric.find(({ words }) => HINTS.balance.test(words))
  );
}

function textColumnsOf(all: ColumnProfile[], used: (ColumnProfile | undefined)[]): ColumnProfile[] {
  const hasHeaders = all.some(({ header }) => header);
  const named = [NAMES.amount, NAMES.debit, NAMES.credit, NAMES.currency, NAMES.status].map(
    (keys) => namedIn(all, keys),
  );
  return all.filter(
    (column) =>
      !used.includes(column) &&
      (hasHeaders
        ? /\p{L}/u.test(column.header) &&
          !named.includes(column) &&
          !NAMES.date.includes(column.key) &&
          !NO_TEXT.test(column.key)
        : column.holds !== 'dates'),
  );
}

/** An unnamed column of unsigned amounts can as well be a month of withdrawals as one of deposits. */
export function isDirectionUnknown(
  { amount, direction }: StatementColumns,
  mapping: Mapping,
): boolean {
  if (!amount || direction || mapping.amountColumn || mapping.signs) return false;
  return (
    !hasMinus(amount) &&
    !amount.currency &&
    !NAMES.amount.includes(amount.key) &&
    !HINTS.amount.test(amount.words)
  );
}

/** An option wins over a header's name, and that over what the column holds. */
export function columnsOf(all: ColumnProfile[], mapping: Mapping): StatementColumns {
  const chosen = chosenIn(all, mapping);
  let free = all.filter((column) => !Object.values(chosen).includes(column));
  const take = (role: Role, find: () => ColumnProfile | undefined): ColumnProfile | undefined => {
    const column = role in chosen ? (chosen[role] ?? undefined) : find();
    free = free.filter((other) => other !== column);
    return column;
  };

  const date = take('date', () => dateColumnOf(free))!;
  const { amount, debit, credit } = chosenAmountColumns(free, chosen);
  const amountColumns = [amount, debit, credit].filter((column) => column !== undefined);
  free = free.filter((column) => !amountColumns.includes(column));
  const balance = take('balance', () => balanceColumnOf(free, amountColumns));
  const currency = take('currency', () => currencyColumnOf(free, amountColumns));
  const status = take('status', () => statusColumnOf(free));
  const direction = take('direction', () => amount && directionColumnOf(free, amount, mapping));
  return {
    date,
    amount,
    debit,
    credit,
    direction,
    currency,
    status,
    balance,
    fee: free.find(({ holds, words }) => holds === 'amounts' && HINTS.fee.test(words)),
    account: free.find(({ words, values }) => HINTS.account.test(words) && values.length > 1),
    otherDates: free.filter(({ holds }) => holds === 'dates'),
    text: textColumnsOf(all, [date, ...amountColumns, balance]),
  };
}

/** The options that choose these same columns, with the other choices that were given. */
export function mappingOf(columns: StatementColumns, given: Mapping): Mapping {
  const { debitMarks, bookedMarks, blankAmounts, signs } = given;
  const { direction } = columns;
  // A "Type" column with no directions in it is not chosen: a chosen column must give one in every row.
  const isWatched = direction && !given.directionColumn && isMereType(direction, direction.values);
  const chosen = ROLES.map((role) => {
    const column = role === 'direction' && isWatched ? undefined : columns[role];
    return [`${role}Column`, column ? String(column.at + 1) : given[`${role}Column`]];
  });
  const all = [...chosen, ...Object.entries({ debitMarks, bookedMarks, blankAmounts, signs })];
  return Object.fromEntries(all.filter(([, value]) => value !== undefined)) as Mapping;
}
