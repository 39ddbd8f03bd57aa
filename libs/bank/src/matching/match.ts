import { compareText, distinct, groupBy } from '@ledgerhook/platform';
import { addBusinessDays, type Day, type Period } from '../days.js';
import type { Coverage } from '../reading/statement.js';
import { coveredPeriods, type BankAccount, type StatementCoverage } from './coverage.js';
import { holdsDescriptor, payersOf } from './evidence.js';

export const BANK_MATCHES = [
  'matched',
  'awaiting',
  'missing',
  'ambiguous',
  'proposed',
  'not_expected',
] as const;
export type BankMatch = (typeof BANK_MATCHES)[number];

// Stripe's arrival date is an estimate.
const BUSINESS_DAYS_EARLY = 2;
const BUSINESS_DAYS_LATE = 3;
// A shorter trace id could appear in an unrelated reference by chance.
const TRACE_LENGTH_MIN = 6;
const CANDIDATES_SHOWN = 10;

export interface ExpectedPayout {
  id: string;
  /** Empty for the merchant's own account. */
  account: string;
  status: string;
  amount: number | null;
  currency: string | null;
  arrivalDate: Day | null;
  traceId: string | null;
  /** The text that Stripe asked the bank to show. */
  descriptor: string | null;
  /** The bank line that an operator matched to it. */
  settledLineId: number | null;
  /** The bank lines that an operator has said are not this payout. */
  rejectedLineIds: number[];
}

export interface BankLine {
  id: number;
  day: Day;
  amount: number;
  currency: string;
  text: string;
  namesStripe: boolean;
  /** Its account, as each statement that holds it names it. */
  accounts: string[];
}

export interface Match {
  bankMatch: BankMatch;
  matchedBy: 'operator' | 'trace_id' | 'amount' | null;
  /** The matched bank line, or the candidates if the match is ambiguous or proposed. */
  lineIds: number[];
}

export interface Matching {
  matches: Map<string, Match>;
  /** Lines from Stripe that no payout explains. */
  unmatched: BankLine[];
  /** The payouts that count as missing unless someone confirms one of their candidate lines. */
  unconfirmed: Set<string>;
}

const amountKey = ({ currency, amount }: ExpectedPayout | BankLine): string =>
  `${currency} ${amount}`;
const alphanumeric = (text: string): string => text.toUpperCase().replace(/[^A-Z0-9]/g, '');

export function isExpected({ status }: Pick<ExpectedPayout, 'status'>): boolean {
  return status !== 'failed' && status !== 'canceled';
}

export function windowOf(arrivalDate: Day): Period {
  return {
    from: addBusinessDays(arrivalDate, -BUSINESS_DAYS_EARLY),
    to: addBusinessDays(arrivalDate, BUSINESS_DAYS_LATE),
  };
}

function matchOf(lines: BankLine[], isContested: boolean, by: Match['matchedBy']): Match {
  const lineIds = lines.slice(0, CANDIDATES_SHOWN).map(({ id }) => id);
  return lines.length === 1 && !isContested
    ? { bankMatch: 'matched', matchedBy: by, lineIds }
    : { bankMatch: 'ambiguous', matchedBy: null, lineIds };
}

/** Banks join and split references, so every substring of a trace id's length is looked up. */
function payoutsNamedIn(payouts: ExpectedPayout[]): (line: BankLine) => ExpectedPayout[] {
  const byTrace = groupBy(payouts, ({ traceId }) => {
    const trace = alphanumeric(traceId ?? '');
    return trace.length >= TRACE_LENGTH_MIN ? trace : null;
  });
  const lengths = distinct([...byTrace.keys()].map((trace) => trace.length));
  return (line) => {
    const text = alphanumeric(line.text);
    const named = new Set<ExpectedPayout>();
    for (const length of lengths) {
      for (let at = 0; at + length <= text.length; at++) {
        byTrace.get(text.slice(at, at + length))?.forEach((payout) => named.add(payout));
      }
    }
    return [...named];
  };
}

/** A binary search for the first line for which `isPast` is true. The lines are sorted by day. */
function firstIndex(lines: BankLine[], isPast: (line: BankLine) => boolean): number {
  let [low, high] = [0, lines.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(lines[middle]!)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Returns the lines with no known trace id. A line that has one cannot match any other payout. */
function matchByTrace(
  payouts: ExpectedPayout[],
  lines: BankLine[],
  { matches, unmatched }: Matching,
): BankLine[] {
  const namedIn = payoutsNamedIn(payouts);
  const candidates: { payout: ExpectedPayout; line: BankLine; isContested: boolean }[] = [];
  const withoutTrace = lines.filter((line) => {
    const named = namedIn(line);
    const fitting = named.filter(
      (payout) =>
        isExpected(payout) &&
        !matches.has(payout.id) &&
        amountKey(payout) === amountKey(line) &&
        !payout.rejectedLineIds.includes(line.id),
    );
    for (const payout of fitting)
      candidates.push({ payout, line, isContested: fitting.length > 1 });
    if (named.length > 0 && fitting.length === 0) unmatched.push(line);
    return named.length === 0;
  });
  for (const [id, own] of groupBy(candidates, ({ payout }) => payout.id)) {
    matches.set(
      id,
      matchOf(
        own.map(({ line }) => line),
        own[0]!.isContested,
        'trace_id',
      ),
    );
  }
  return withoutTrace;
}

interface Candidates {
  /** By payout id, for the payouts that have any. `isContested` is about the first line. */
  ofPayouts: Map<string, { lines: BankLine[]; isContested: boolean }>;
  /** The lines that are no payout's candidate. */
  spare: BankLine[];
}

/** For payouts and lines of one amount, the lines near each payout's arrival date. */
function candidatesByDate(payouts: ExpectedPayout[], lines: BankLine[]): Candidates {
  // Each payout's candidates are a range of the sorted lines. Adding 1 at each range's start and -1
  // at its end makes the running total the number of payouts that could match each line.
  const payoutsPerLine = new Int32Array(lines.length + 1);
  const count = (start: number, end: number, by: number): void => {
    payoutsPerLine[start]! += by;
    payoutsPerLine[end]! -= by;
  };
  const indexOf = new Map(lines.map(({ id }, at) => [id, at]));
  const shown = payouts.map(({ id, arrivalDate, rejectedLineIds }) => {
    const { from, to } = windowOf(arrivalDate!);
    const start = firstIndex(lines, ({ day }) => day >= from);
    const end = firstIndex(lines, ({ day }) => day > to);
    count(start, end, 1);
    for (const lineId of rejectedLineIds) {
      const at = indexOf.get(lineId) ?? -1;
      if (at >= start && at < end) count(at, at + 1, -1);
    }
    const near = lines.slice(
      start,
      Math.min(end, start + CANDIDATES_SHOWN + rejectedLineIds.length),
    );
    return { id, own: near.filter((line) => !rejectedLineIds.includes(line.id)) };
  });
  for (let at = 1; at < lines.length; at++) payoutsPerLine[at]! += payoutsPerLine[at - 1]!;

  const ofPayouts: Candidates['ofPayouts'] = new Map();
  for (const { id, own } of shown) {
    if (!own[0]) continue;
    const isContested = payoutsPerLine[indexOf.get(own[0].id)!]! > 1;
    ofPayouts.set(id, { lines: own.slice(0, CANDIDATES_SHOWN), isContested });
  }
  return { ofPayouts, spare: lines.filter((_, at) => payoutsPerLine[at] === 0) };
}

/**
 * Matches payouts and lines of one amount. A pair matches only if something shows that the line is
 * Stripe's, and neither has another candidate. Any other line is only proposed.
 */
function matchByDate(
  payouts: ExpectedPayout[],
  lines: BankLine[],
  confirmedPayers: Set<string>,
  { matches, unmatched }: Matching,
): void {
  const descriptors = distinct(payouts.flatMap(({ descriptor }) => descriptor ?? []));
  const isStripes = ({ namesStripe, text }: BankLine): boolean =>
    namesStripe ||
    descriptors.some((descriptor) => holdsDescriptor(text, descriptor)) ||
    (confirmedPayers.size > 0 && payersOf(text).some((payer) => confirmedPayers.has(payer)));
  const byEvidence = groupBy(lines, (line) => (isStripes(line) ? 'stripe' : 'unknown'));

  const { ofPayouts, spare } = candidatesByDate(payouts, byEvidence.get('stripe') ?? []);
  for (const [id, own] of ofPayouts) matches.set(id, matchOf(own.lines, own.isContested, 'amount'));
  for (const line of spare) if (line.namesStripe) unmatched.push(line);

  const left = payouts.filter(({ id }) => !matches.has(id));
  for (const [id, own] of candidatesByDate(left, byEvidence.get('unknown') ?? []).ofPayouts) {
    const lineIds = own.lines.map((line) => line.id);
    matches.set(id, { bankMatch: 'proposed', matchedBy: null, lineIds });
  }
}

/** A connected account's payout is never missing, since it goes to that account's own bank. */
function isMissing(
  { status, account, amount, currency, arrivalDate }: ExpectedPayout,
  periods: Coverage[],
): boolean {
  if (status !== 'paid' || account !== '' || !amount || !arrivalDate) return false;
  const { from, to } = windowOf(arrivalDate);
  return periods.some(
    (period) => period.currency === currency && period.from <= from && period.to >= to,
  );
}

/** The accounts that show a payout, or a deposit that names Stripe. */
function accountsPaidInto(lines: BankLine[], { matches }: Matching): BankAccount[] {
  const ofPayouts = new Set(
    [...matches.values()].flatMap(({ bankMatch, lineIds }) =>
      bankMatch === 'proposed' ? [] : lineIds,
    ),
  );
  return lines
    .filter(({ id, namesStripe, amount }) => ofPayouts.has(id) || (namesStripe && amount > 0))
    .flatMap(({ accounts, currency }) => accounts.map((account) => ({ account, currency })));
}

/**
 * An operator's match comes first, then trace ids, then amount and date. The result does not depend
 * on the order of the input.
 */
export function matchPayouts(
  payouts: ExpectedPayout[],
  lines: BankLine[],
  covers: StatementCoverage[],
): Matching {
  const matching: Matching = { matches: new Map(), unmatched: [], unconfirmed: new Set() };
  const { matches } = matching;
  const settled = new Set<number>();
  for (const { id, settledLineId } of payouts.filter(isExpected)) {
    if (settledLineId === null) continue;
    matches.set(id, { bankMatch: 'matched', matchedBy: 'operator', lineIds: [settledLineId] });
    settled.add(settledLineId);
  }

  const free = lines
    .filter(({ id }) => !settled.has(id))
    .sort((a, b) => compareText(a.day, b.day) || a.id - b.id);
  const withoutTrace = matchByTrace(payouts, free, matching);
  const waiting = groupBy(payouts, (payout) =>
    isExpected(payout) && payout.arrivalDate && !matches.has(payout.id) ? amountKey(payout) : null,
  );
  const confirmedPayers = new Set(
    lines.filter(({ id }) => settled.has(id)).flatMap(({ text }) => payersOf(text)),
  );
  for (const [amount, sameAmount] of groupBy(withoutTrace, amountKey))
    matchByDate(waiting.get(amount) ?? [], sameAmount, confirmedPayers, matching);

  const periods = coveredPeriods(covers, accountsPaidInto(lines, matching));
  for (const payout of payouts) {
    const match = matches.get(payout.id);
    if (match && match.bankMatch !== 'matched' && isMissing(payout, periods))
      matching.unconfirmed.add(payout.id);
    if (match) continue;
    const unseen = isMissing(payout, periods) ? 'missing' : 'awaiting';
    const bankMatch = isExpected(payout) ? unseen : 'not_expected';
    matches.set(payout.id, { bankMatch, matchedBy: null, lineIds: [] });
  }
  return matching;
}
