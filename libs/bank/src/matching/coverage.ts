import { compareText } from '@ledgerhook/platform';
import { addBusinessDays } from '../days.js';
import type { AccountCoverage } from '../reading/statement-file.js';
import type { Coverage } from '../reading/statement.js';

export interface StatementCoverage extends AccountCoverage {
  /** What the bookkeeper said of the account, if anything. */
  stripePaysHere: boolean | null;
}

export type BankAccount = Pick<AccountCoverage, 'account' | 'currency'>;

/** Merges the periods of statements that have no business day between them. */
function merged(covers: Coverage[]): Coverage[] {
  const periods: Coverage[] = [];
  const ordered = covers.toSorted(
    (a, b) => compareText(a.currency, b.currency) || compareText(a.from, b.from),
  );
  for (const next of ordered) {
    const last = periods.at(-1);
    if (last?.currency !== next.currency || next.from > addBusinessDays(last.to, 1))
      periods.push({ ...next });
    else if (next.to > last.to) last.to = next.to;
  }
  return periods;
}

/**
 * The periods in which a payout would have been seen. `paidInto` are the accounts that show a line
 * from Stripe. Until one is known in a currency, we assume that Stripe pays into the unnamed account.
 */
export function coveredPeriods(covers: StatementCoverage[], paidInto: BankAccount[]): Coverage[] {
  const known = [...paidInto, ...covers.filter(({ stripePaysHere }) => stripePaysHere)];
  const keys = new Set(known.map(({ currency, account }) => `${currency} ${account}`));
  const currencies = new Set(known.map(({ currency }) => currency));
  return merged(
    covers.filter(
      ({ account, currency, stripePaysHere }) =>
        stripePaysHere ??
        (currencies.has(currency) ? keys.has(`${currency} ${account}`) : account === ''),
    ),
  );
}
