import { isCurrency } from '@ledgerhook/stripe/local';
import { roughValue } from '../amounts.js';
import { BadStatement, option, type Mapping } from '../statement.js';
import { hasMinus } from './amount-columns.js';
import { DIRECTION, HINTS, NAMES, wordsOf } from './names.js';
import { labelOf, namedIn, type ColumnProfile } from './profile.js';

export type Sign = 1 | -1;

const OUTWARD =
  /^(s|w|dd|so|af|-)$|\b(debit(ed|s)?|debet|debito|dbit|dbt|deb|dr|db|soll|out|outgoing|outflow|withdrawals?|fees?|charges?|purchase|pos|atm|card payment|bill payment|standing order|sent|expense|lastschrift|belastung|ausgang|cargo)\b/;
const INWARD =
  /^(c|k|h|bij|in|\+)$|\b([ck]redit(ed|s|o)?|crdt|cr|haben|(paid|money|transfer|payments?) in|incoming|inflow|deposits?|dep|received|income|gutschrift|eingang|abono)\b/;
// "Debit refund" and "Credit card" hold a word for a direction, but do not mean it.
const UNCLEAR = /\b(refund|revers|return|rebate|credit card)/;
const MARK = /^([cdhksw+-]|af|bij|in|out|cr|dr|db|crdt|dbit|[ck]redit|deb[ie]t|soll|haben)$/;
const MARK_LENGTH_MAX = 3;

const markOf = (cell: string): string => (/^[-+]$/.test(cell) ? cell : wordsOf(cell));

function speaksOfDirection(cell: string): boolean {
  const words = markOf(cell);
  return words === 'd' || OUTWARD.test(words) || INWARD.test(words);
}

/** As opposed to a column such as "Type", which need not speak of direction at all. */
export function isDedicated({ key, holds }: ColumnProfile): boolean {
  return DIRECTION.test(key) && holds !== 'amounts';
}

export function isShortMark(cell: string): boolean {
  return cell.length <= MARK_LENGTH_MAX;
}

/** Two values that take turns, such as T and J, may be directions in a language we do not know. */
function mayBeDirections({ cells, values }: ColumnProfile): boolean {
  if (values.filter((value) => /^\p{L}$/u.test(value)).length > 1) return true;
  if (values.some((value) => isCurrency(value.toLowerCase()))) return false;
  if (values.every((value) => isShortMark(value) && !/\d/.test(value)))
    return new Set(cells).size === 2;
  return values.length === 2 && cells.length > 2 && cells.every((cell) => /^\p{L}+$/u.test(cell));
}

/** Whether this is a "Type" column whose values say nothing of direction. */
export function isMereType(column: ColumnProfile, values: string[]): boolean {
  return (
    NAMES.type.includes(column.key) && !values.some(speaksOfDirection) && !mayBeDirections(column)
  );
}

/** A card's statement shows a purchase with a plus, and a repayment with a minus. */
function checkNotReversed(free: ColumnProfile[], amount: ColumnProfile): void {
  const signs = amount.cells.map((cell) => Math.sign(roughValue(cell)));
  const contradicts = ({ cells, values }: ColumnProfile): boolean =>
    values.every((value) => MARK.test(markOf(value))) &&
    cells.every((cell, row) => signs[row] !== -1 || INWARD.test(markOf(cell))) &&
    cells.some((cell, row) => signs[row] === 1 && /^(d|dr|db|dbit|deb[ie]t)$/.test(markOf(cell)));
  const column = free.find(contradicts);
  if (!column) return;
  throw new BadStatement(
    `Column ${labelOf(column)} calls the amounts with a minus credits, and others debits. ` +
      `If that is right, give ${option('signs', 'reversed')}; if the signs are, ${option('signs', 'as-written')}.`,
  );
}

/** The column that says, or may say, which way the money went. */
export function directionColumnOf(
  free: ColumnProfile[],
  amount: ColumnProfile,
  { signs }: Mapping,
): ColumnProfile | undefined {
  const isSigned = hasMinus(amount);
  if (signs && (isSigned || signs !== 'reversed')) return undefined;
  if (isSigned) checkNotReversed(free, amount);
  const dedicated = free.find(isDedicated);
  if (dedicated || isSigned) return dedicated;
  const type = namedIn(free, NAMES.type);
  const worded = free.filter(({ holds, values }) => holds === 'text' || values.includes('-'));
  const kinds = worded.filter(
    ({ words }) => !HINTS.description.test(words) && !HINTS.identifier.test(words),
  );
  const isKindOfBooking = ({ values }: ColumnProfile): boolean =>
    values.every((value) => value.split(' ').length <= 3) &&
    values.some((value) => value !== '-' && OUTWARD.test(markOf(value)));
  return (
    worded.find(
      ({ values }) => values.join() !== '-' && values.every((value) => MARK.test(markOf(value))),
    ) ??
    (type?.values.some(speaksOfDirection) ? type : undefined) ??
    kinds.find(isKindOfBooking) ??
    kinds.find(mayBeDirections) ??
    type
  );
}

/** "D" is a debit beside "C", and a deposit beside "W". */
function signOfD(all: Set<string>, column: ColumnProfile): Sign | null {
  const hasCredit = all.has('c') || all.has('k') || all.has('h');
  if (all.has('w')) return hasCredit ? null : 1;
  return isDedicated(column) || hasCredit ? -1 : null;
}

/** The sign that each of the column's values stands for; null where it does not say. */
export function signsOf(values: string[], column: ColumnProfile): Map<string, Sign | null> {
  const all = new Set(values.map(markOf));
  const isNamed = isDedicated(column) || NAMES.type.includes(column.key);
  const signOf = (words: string): Sign | null => {
    if (words === 'd') return signOfD(all, column);
    const [isOutward, isInward] = [OUTWARD.test(words), INWARD.test(words)];
    if (isOutward === isInward || UNCLEAR.test(words)) return null;
    // An "S" in every row of an unknown column may stand for anything.
    if (isOutward && !isNamed && all.size === 1 && isShortMark(words)) return null;
    return isOutward ? -1 : 1;
  };
  return new Map(values.map((value) => [value, signOf(markOf(value))]));
}
