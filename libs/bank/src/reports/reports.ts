import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { backoffMs, Database, DAY_SECONDS } from '@ledgerhook/platform';
import { BalanceTransactions, StripeOutage, type TransactionPage } from '@ledgerhook/stripe';
import { startOf, type Period } from '../days.js';
import { Matcher } from '../matching/matcher.js';
import { NO_TOTALS, withTransaction, type Totals } from '../payouts/totals.js';
import { reportOf, type Report } from './report.js';
import { sumMirrored, sumPaidOutside, sumPayouts, type Span } from './sums.store.js';

const ATTEMPTS_A_PAGE = 4;
const PAYOUT_CATEGORIES = new Set(['payout', 'payout_reversal']);

@Injectable()
export class Reports {
  constructor(
    private readonly database: Database,
    private readonly stripe: BalanceTransactions,
    private readonly matcher: Matcher,
  ) {}

  async report({ from, to }: Period, account: string): Promise<Report> {
    const span = { from, to, since: startOf(from), until: startOf(to) + DAY_SECONDS, account };
    const activity = this.stripe.readable ? await this.activity(span) : null;
    await this.matcher.catchUp();
    const sums = await Promise.all([
      sumPayouts(this.database, span),
      sumPaidOutside(this.database, span),
      activity ? [] : sumMirrored(this.database, span),
    ]);
    return reportOf({ from, to }, activity, sums.flat());
  }

  // Itemised payouts would not do: they lack what is not paid out yet, and all of a manual payout.
  private async activity(span: Span): Promise<Map<string, Totals>> {
    const totals = new Map<string, Totals>();
    let after: string | null = null;
    do {
      const { transactions, next }: TransactionPage = await this.page(span, after);
      for (const transaction of transactions) {
        const { category, currency, fee } = transaction;
        // A payout has a figure of its own. Only its fee, as for an instant one, is activity.
        const counted = PAYOUT_CATEGORIES.has(category)
          ? { ...transaction, amount: 0, net: -fee }
          : transaction;
        totals.set(currency, withTransaction(totals.get(currency) ?? NO_TOTALS, counted));
      }
      after = next;
    } while (after);
    return totals;
  }

  private async page(
    { since, until, account }: Span,
    after: string | null,
  ): Promise<TransactionPage> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.stripe.page({ since, until }, account, after);
      } catch (error) {
        if (!(error instanceof StripeOutage) || attempt === ATTEMPTS_A_PAGE) throw error;
        await sleep(backoffMs(attempt, 500, 4000, Math.random()));
      }
    }
  }
}
