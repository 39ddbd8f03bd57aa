import type { TermItem } from '@ledgerhook/entitlements';
import type { SubscriptionFacts } from '@ledgerhook/stripe';
import type { Step } from '../order/timeline.js';
import { itemsLastSettled, type Billings } from './billings.js';
import type { FailedDebit } from './failed-debits.js';
import { paidAt, periodInvoiceOf, type Invoice } from './invoices.js';

export interface SubscriptionHistory {
  steps: Step<SubscriptionFacts>[];
  /** False where `steps` are only the newest, and all of them untroubled. */
  whole: boolean;
  /** In order of creation. */
  invoices: Invoice[];
  billings: Billings;
  failedDebits: FailedDebit[];
}

/** Which of a subscription's items its invoices have paid for. */
export class Accounts {
  private readonly invoicesById: Map<string, Invoice>;
  private readonly periodStarts: Map<string, number>;

  constructor(private readonly history: SubscriptionHistory) {
    this.invoicesById = new Map(history.invoices.map((invoice) => [invoice.id, invoice]));
    this.periodStarts = new Map(
      history.steps
        .flatMap(({ evidence }) => evidence.flatMap(({ facts }) => facts.items))
        .map(({ price, periodStart, periodEnd }) => [`${price} ${periodEnd}`, periodStart]),
    );
  }

  failedDebitOf(item: TermItem): FailedDebit | undefined {
    const invoice = this.periodInvoiceOf(item);
    return this.history.failedDebits.find((debit) => debit.invoice === invoice);
  }

  /**
   * What has been paid for and still runs. An invoice that was forgiven before the trouble began
   * counts as paid. `guess` stands in where events are missing.
   */
  paidItems(
    latestInvoice: string | null,
    moment: number,
    troubledSince: number,
    guess: TermItem[],
  ): TermItem[] {
    const { billings, failedDebits } = this.history;
    const isSettled = (invoice: Invoice): boolean =>
      paidAt(invoice) <= moment ||
      ((invoice.facts.voidedAt ?? Infinity) <= troubledSince &&
        !failedDebits.some((debit) => debit.invoice === invoice));
    const settled = itemsLastSettled(latestInvoice, billings, this.invoicesById, isSettled, moment);
    return (settled ?? guess).filter((item) => {
      if (item.through <= moment) return false;
      const invoice = this.periodInvoiceOf(item);
      return !invoice || isSettled(invoice);
    });
  }

  private periodInvoiceOf(item: TermItem): Invoice | undefined {
    const start = this.periodStarts.get(`${item.price} ${item.through}`) ?? item.through;
    return periodInvoiceOf(item, start, this.history.invoices);
  }
}
