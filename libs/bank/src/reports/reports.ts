import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import {
  listPaidOutsideStripe,
  listPayments,
  sumPaidOutsideStripe,
  sumPayments,
} from '@ledgerhook/billing';
import { backoffMs, compareText, Database } from '@ledgerhook/platform';
import {
  BalanceTransactions,
  StripeOutage,
  StripeRefusal,
  type BalanceTransaction,
  type TransactionPage,
} from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import type { Period } from '../days.js';
import { Matcher } from '../matching/matcher.js';
import { NO_TOTALS, withTransaction, type Totals } from '../payouts/totals.js';
import {
  activityOf,
  entriesOf,
  MonthSums,
  type MonthEntry,
  type Month,
  type RowFigure,
} from './month.js';
import { BALANCES, reportOf, type Report } from './report.js';
import { listPayouts, rangeOf, sumPayouts, type ReportRange } from './sums.store.js';

const ATTEMPTS_MAX = 4;

type OpenRange = Pick<ReportRange, 'since' | 'account'> & { until?: number };

async function withRetries<T>(call: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof StripeOutage) || attempt === ATTEMPTS_MAX) throw error;
      await sleep(backoffMs(attempt, 500, 4000, Math.random()));
    }
  }
}

@Injectable()
export class Reports {
  constructor(
    private readonly database: Database,
    private readonly stripe: BalanceTransactions,
    private readonly matcher: Matcher,
  ) {}

  async report(period: Period, account: string): Promise<Report> {
    const range = rangeOf(period, account);
    const activity = this.stripe.readable ? await this.activity(range) : null;
    await this.matcher.catchUp();
    const sums = await Promise.all([
      sumPayouts(this.database, range),
      sumPaidOutsideStripe(this.database, range),
      activity ? [] : sumPayments(this.database, range),
    ]);
    return reportOf(period, activity, sums.flat());
  }

  async month(period: Period, account: string): Promise<Month> {
    const range = rangeOf(period, account);
    const sums = new MonthSums();
    for (const entry of await this.storedEntries(range)) sums.add(entry);
    if (!this.stripe.readable) return sums.month(period, 'events', null);
    for await (const transaction of this.transactions(range))
      for (const entry of entriesOf(transaction)) sums.add(entry);
    return sums.month(period, 'balance_transactions', await this.balanceAt(range.until, account));
  }

  /** The rows that one figure is the sum of, oldest first. */
  async rows(
    period: Period,
    account: string,
    currency: string,
    figure: RowFigure,
  ): Promise<MonthEntry[]> {
    const range = rangeOf(period, account);
    const isAsked = (entry: MonthEntry): boolean =>
      entry.figure === figure && entry.currency === currency;
    const isStored = !this.stripe.readable || BALANCES.some((stored) => stored === figure);
    const rows = isStored ? (await this.storedEntries(range)).filter(isAsked) : [];
    if (!isStored) {
      for await (const transaction of this.transactions(range))
        rows.push(...entriesOf(transaction).filter(isAsked));
    }
    return rows.reverse().sort((a, b) => compareText(a.day, b.day));
  }

  private async storedEntries(range: ReportRange): Promise<MonthEntry[]> {
    await this.matcher.catchUp();
    const entries = await Promise.all([
      listPayouts(this.database, range),
      listPaidOutsideStripe(this.database, range),
      this.stripe.readable ? [] : listPayments(this.database, range),
    ]);
    return entries.flat();
  }

  // The totals of itemised payouts are not enough: they leave out manual payouts, and money that
  // has not been paid out yet.
  private async activity(range: ReportRange): Promise<Map<string, Totals>> {
    const totals = new Map<string, Totals>();
    for await (const transaction of this.transactions(range)) {
      const before = totals.get(transaction.currency) ?? NO_TOTALS;
      totals.set(transaction.currency, withTransaction(before, activityOf(transaction)));
    }
    return totals;
  }

  /**
   * Stripe gives only the present balance, so we subtract every transaction since `since`. Null if
   * Stripe refuses, or if the balance keeps changing while we read the transactions.
   */
  private async balanceAt(since: number, account: string): Promise<Map<string, number> | null> {
    const balanceNow = (): Promise<Map<string, number> | null> =>
      withRetries(() => this.stripe.balance(account)).catch((error: unknown) => {
        if (error instanceof StripeRefusal) return null;
        throw error;
      });
    for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
      const balance = await balanceNow();
      if (!balance) return null;
      const newest = await this.page({ since, account }, null);
      // A payment between the two calls would be in the list, but not in the balance.
      if (!equal([...balance], [...((await balanceNow()) ?? [])])) continue;
      for await (const { currency, net } of this.transactions({ since, account }, newest))
        balance.set(currency, (balance.get(currency) ?? 0) - net);
      return balance;
    }
    return null;
  }

  private async *transactions(
    range: OpenRange,
    first?: TransactionPage,
  ): AsyncGenerator<BalanceTransaction> {
    let page = first ?? (await this.page(range, null));
    yield* page.transactions;
    while (page.next) {
      page = await this.page(range, page.next);
      yield* page.transactions;
    }
  }

  private page(
    { since, until, account }: OpenRange,
    after: string | null,
  ): Promise<TransactionPage> {
    return withRetries(() => this.stripe.page({ since, until }, account, after));
  }
}
