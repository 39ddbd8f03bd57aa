import { decimalText, moneyText } from '@ledgerhook/stripe/local';
import { BadStatement, option } from '../statement.js';
import type { Booking } from './bookings.js';
import { isShortMark } from './direction.js';

// Rows are checked some thousands at a time, so that a large file is never held whole.
const WINDOW_ROWS = 5000;
const LIKE_ROWS_MIN = 5;

/** What following the balance from the oldest row to the newest has shown. */
interface Proof {
  /** The rows whose amounts moved the balance, each with the sign that this shows. */
  moved: Map<Booking, number>;
  unbooked: Booking[];
  /** Where the rows stop adding up, with the change of the balance there. */
  misfit?: { row: Booking; change: number };
}

const sumOf = (rows: Booking[], of: (row: Booking) => number): number =>
  rows.reduce((sum, row) => sum + of(row), 0);

function addUpTo(rows: Booking[], change: number): boolean {
  const sum = sumOf(rows, ({ amount }) => amount);
  return sum === change || sum - sumOf(rows, ({ fee }) => fee) === change;
}

/** With `mayCorrect`, an unsigned amount may be turned round, and a row that moved nothing left out. */
function follow(rows: Booking[], opening: number | null, mayCorrect: boolean): Proof {
  const proof: Proof = { moved: new Map(), unbooked: [] };
  let [before, since] = [opening, [] as Booking[]];
  for (const row of rows) {
    since.push(row);
    if (row.balance === null) continue;
    if (before !== null) {
      const change = row.balance - before;
      const isTurned = row.isUnsigned && change === -row.amount;
      if (addUpTo(since, change)) {
        for (const one of since) proof.moved.set(one, one.amount);
      } else if (mayCorrect && (isTurned || addUpTo([row], change))) {
        proof.moved.set(row, isTurned ? change : row.amount);
        proof.unbooked.push(...since.slice(0, -1));
      } else if (mayCorrect && change === 0) {
        proof.unbooked.push(...since);
      } else {
        return { ...proof, misfit: { row, change } };
      }
    }
    [before, since] = [row.balance, []];
  }
  // Where every booked row has a balance, the newest rows that have none are still pending.
  const hasAllBalances = [...proof.moved.keys()].every(({ balance }) => balance !== null);
  if (proof.moved.size > 0 && hasAllBalances && rows[0]!.balance !== null)
    proof.unbooked.push(...since.filter(({ mayBePending }) => mayBePending));
  return proof;
}

/** A day's first and last balance, whatever the order of its rows. Null if they form no chain. */
function endsOfDay(rows: Booking[]): { opening: number; closing: number } | 'unchanged' | null {
  const sum = sumOf(rows, ({ amount }) => amount);
  const balances = new Set(rows.flatMap(({ balance }) => balance ?? []));
  // Some banks give the day's closing balance, in one of its rows or in all.
  if (balances.size === 1) return { opening: [...balances][0]! - sum, closing: [...balances][0]! };
  const counts = new Map<number, number>();
  for (const { balance, amount } of rows) {
    if (balance === null) return null;
    counts.set(balance, (counts.get(balance) ?? 0) + 1);
    counts.set(balance - amount, (counts.get(balance - amount) ?? 0) - 1);
  }
  const ends = [...counts].filter(([, count]) => count !== 0).sort((a, b) => a[1] - b[1]);
  if (ends.length === 0) return 'unchanged';
  return ends.length === 2 && ends[1]![1] === 1
    ? { opening: ends[0]![0], closing: ends[1]![0] }
    : null;
}

function groupsOf(rows: Booking[], key: 'day' | 'currency' | 'ledger'): Booking[][] {
  const groups: Record<string, Booking[]> = Object.create(null);
  for (const row of rows) (groups[row[key]] ??= []).push(row);
  return Object.keys(groups)
    .sort()
    .map((name) => groups[name]!);
}

/** Some banks sort a day's rows in another order than the one in which they were booked. */
function addsUpByDay(rows: Booking[], opening: number | null): boolean {
  const days = groupsOf(rows, 'day')
    .map(endsOfDay)
    .filter((ends) => ends !== 'unchanged');
  const isChecked = days.length > 1 || new Set(rows.map(({ balance }) => balance)).size > 2;
  return (
    isChecked &&
    days.every(
      (ends, index) =>
        ends && ends.opening === (days[index - 1]?.closing ?? opening ?? ends.opening),
    )
  );
}

/** The rows from the oldest to the newest. If all are of one day, that may be either way. */
function ordersOf(rows: Booking[]): Booking[][] {
  const [first, last] = [rows[0]!.day, rows.at(-1)!.day];
  return first === last ? [rows, rows.toReversed()] : [first < last ? rows : rows.toReversed()];
}

function proofOf(rows: Booking[], opening: number | null): Proof {
  const orders = ordersOf(rows);
  const exact = orders.map((order) => follow(order, opening, false));
  const fit = exact.find(({ misfit }) => !misfit);
  const isAmbiguous = rows.some(({ signAmbiguity }) => signAmbiguity);
  if (fit && (orders.length === 1 || !isAmbiguous)) return fit;
  if (!fit && addsUpByDay(rows, opening)) return { moved: new Map(), unbooked: [] };
  const corrected = orders
    .map((order) => follow(order, opening, true))
    .filter(({ misfit, moved }) => !misfit && moved.size > 0);
  if (corrected.length === 1) return corrected[0]!;
  return fit
    ? { moved: new Map(), unbooked: [] }
    : exact.reduce((a, b) => (b.moved.size > a.moved.size ? b : a));
}

function refusalOf({ row, change }: NonNullable<Proof['misfit']>): BadStatement {
  const cause =
    change === -row.amount
      ? `If the file shows money that left with a plus, give ${option('signs', 'reversed')}. If the balance is what you owe`
      : 'A row may be missing, or a column misunderstood. If rows were left out on purpose';
  return new BadStatement(
    `The balance changes by ${moneyText(change, row.currency)}, but the amount is ${moneyText(row.amount, row.currency)}. ` +
      `${cause}, give ${option('balances', 'ignore')}.`,
    row.line,
  );
}

/** The oldest row has no earlier balance to check it, so it follows checked rows with the same status or direction. */
function settleByLikeRows(row: Booking, proven: Booking[], wereTurned: boolean): void {
  if (proven.some(({ status }) => status === row.status)) row.statusAmbiguity = undefined;
  if (!row.isUnsigned || !(row.signAmbiguity || wereTurned)) return;
  const like = proven.filter(({ direction }) => direction === row.direction);
  const signs = new Set(like.map(({ amount }) => Math.sign(amount)));
  const isMark = row.direction !== '' && isShortMark(row.direction);
  if (
    signs.size === 1 &&
    (isMark || (like.length >= LIKE_ROWS_MIN && (row.direction || !wereTurned)))
  ) {
    Object.assign(row, {
      amount: [...signs][0]! * row.amount,
      isUnsigned: false,
      signAmbiguity: undefined,
    });
  } else if (wereTurned && row.balance !== null) {
    const [ifIn, ifOut] = [-1, 1].map((sign) =>
      decimalText(row.balance! + sign * row.amount, row.currency),
    );
    row.signAmbiguity =
      'The balances show the direction of every amount but this one, the oldest. ' +
      `Give ${option('openingBalance', ifIn!)} if it came in, or ${option('openingBalance', ifOut!)} if it left.`;
  } else if (wereTurned) {
    row.signAmbiguity = 'The amount has no sign, and no balance shows whether money came or left.';
  }
}

/** Corrects the rows by the proof, and returns those that are not booked. */
function apply(rows: Booking[], { moved, unbooked, misfit }: Proof): Booking[] {
  if (misfit) throw refusalOf(misfit);
  const wereTurned = [...moved].some(([row, amount]) => row.amount !== amount);
  const settled = { isUnsigned: false, signAmbiguity: undefined, statusAmbiguity: undefined };
  for (const [row, amount] of moved) Object.assign(row, settled, { amount });
  const proven = [...moved.keys()];
  for (const row of rows) {
    const isOpen = row.statusAmbiguity || row.signAmbiguity || (row.isUnsigned && wereTurned);
    if (isOpen && proven.length > 0) settleByLikeRows(row, proven, wereTurned);
  }
  return unbooked;
}

function bookedIn(window: Booking[], opening: number | null): Booking[] {
  const currencies = groupsOf(window, 'currency');
  const unbooked = currencies.flatMap((rows) => {
    const whole = proofOf(rows, currencies.length === 1 ? opening : null);
    const ledgers = groupsOf(rows, 'ledger');
    const mayBeSeveral = ledgers.length > 1 && ledgers.length <= rows.length / 2;
    if (!whole.misfit || !mayBeSeveral) return apply(rows, whole);
    return ledgers.flatMap((ledger) => apply(ledger, proofOf(ledger, null)));
  });
  const left = new Set(unbooked);
  return window.filter((row) => !left.has(row));
}

/** The rows as their running balance proves them, or a refusal at the first that it contradicts. */
export function* provenByBalance(
  rows: Iterable<Booking>,
  openingIn: (currency: string) => number | null,
): Generator<Booking> {
  let window: Booking[] = [];
  let isFirst = true;
  const booked = (isLast: boolean): Booking[] => {
    const [top, bottom] = [window[0], window.at(-1)];
    if (!top || !bottom) return [];
    const hasOldestRow =
      (isFirst && isLast) || (isFirst && top.day < bottom.day) || (isLast && top.day > bottom.day);
    isFirst = false;
    return bookedIn(window, hasOldestRow ? openingIn(top.currency) : null);
  };
  for (const row of rows) {
    const isNewDay = row.day !== window.at(-1)?.day;
    if (window.length >= (isNewDay ? WINDOW_ROWS : 4 * WINDOW_ROWS)) {
      const proven = booked(false);
      // The last day's rows are checked again with the next window, which links the two.
      const lastDay = proven.at(-1)?.day;
      const start = proven.findLastIndex(({ day }) => day !== lastDay) + 1;
      window = proven.splice(proven.length - start < WINDOW_ROWS ? start : -1);
      yield* proven;
    }
    window.push(row);
  }
  yield* booked(true);
}
