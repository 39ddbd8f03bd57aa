import { DAY_SECONDS } from '@ledgerhook/platform';
import { distinct } from '@ledgerhook/platform';
import { dayAt } from '../days.js';
import { moneyText } from '../money.js';
import type { Payout } from '../payouts/payouts.store.js';
import { windowOf, type Matching } from './match.js';

export type FindingKind =
  'payout_failed' | 'payout_missing' | 'payout_sum_mismatch' | 'unmatched_deposit';

export interface Finding {
  kind: FindingKind;
  objectId: string;
  detail: string;
}

function findingsOfPayout(payout: Payout, isMissing: boolean): Finding[] {
  const { id, amount, currency, status, failureCode, arrivalDate, itemisation, totals } = payout;
  const money = (sum: number | null): string =>
    sum === null || currency === null ? 'an unknown amount' : moneyText(sum, currency);
  const findings: Finding[] = [];
  const add = (kind: FindingKind, what: string): void =>
    void findings.push({ kind, objectId: id, detail: `Payout ${id} of ${money(amount)} ${what}.` });

  if (status === 'failed') add('payout_failed', `failed${failureCode ? ` (${failureCode})` : ''}`);
  if (isMissing) {
    const { from, to } = windowOf(arrivalDate!);
    add('payout_missing', `is paid, but the bank shows no such amount from ${from} to ${to}`);
  }
  if (itemisation === 'mismatch') {
    add('payout_sum_mismatch', `has balance transactions that sum to ${money(totals!.net)}`);
  }
  return findings;
}

// A bank can still send a payout back some days after it arrived.
const SETTLED_AFTER_SECONDS = 21 * DAY_SECONDS;

/** The payouts that had settled by the import cutoff. Nobody is told anew about these. */
export function historyOf(payouts: Payout[], importCutoff: number | null): Set<string> {
  if (importCutoff === null) return new Set();
  const firstDay = dayAt(importCutoff - SETTLED_AFTER_SECONDS);
  const past = payouts.filter(
    ({ arrivalDate, created }) => (arrivalDate ?? dayAt(created)) < firstDay,
  );
  return new Set(past.map(({ id }) => id));
}

/** All that is amiss now. Deposits from before the first known payout are history, and no finding. */
export function findingsOf(payouts: Payout[], { matches, unmatched }: Matching): Finding[] {
  const [firstArrival] = distinct(payouts.map(({ arrivalDate }) => arrivalDate)).sort();
  const since = firstArrival && windowOf(firstArrival).from;
  return [
    ...payouts.flatMap((payout) =>
      findingsOfPayout(payout, matches.get(payout.id)!.bankMatch === 'missing'),
    ),
    ...unmatched
      .filter(({ day }) => since && day >= since)
      .map(({ id, day, amount, currency }): Finding => ({
        kind: 'unmatched_deposit',
        objectId: `bank_line_${id}`,
        detail: `The bank shows ${moneyText(amount, currency)} from Stripe on ${day}, which matches no payout.`,
      })),
  ];
}
