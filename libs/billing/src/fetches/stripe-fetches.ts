import { Injectable } from '@nestjs/common';
import {
  Clock,
  Database,
  DAY_SECONDS,
  errorText,
  Jobs,
  Log,
  type Release,
  type Transaction,
} from '@ledgerhook/platform';
import { callsSince, StripeApi, StripeOutage, type Extra, type Fetched } from '@ledgerhook/stripe';
import { closeDifferences, openDifferences } from '../differences/differences.store.js';
import { mayHavePaidAnInvoice } from '../mirror/reconciliation-queries.store.js';
import { countPaymentsSince } from '../mirror/totals.store.js';
import {
  FETCH_REASONS,
  type FetchKey,
  type FetchReason,
  type FetchRequest,
} from './fetch-requests.js';
import {
  FETCHES,
  finishFetch,
  insertFetches,
  withdrawFetches,
  type DueFetch,
  type NewFetch,
} from './fetches.store.js';

export const FETCH_JOB = 'fetch-objects';

const NEXT_EVENT_WAIT_MS = 30_000;
const HOUR_MS = 3_600_000;
const BUDGET_DAYS = 30;
// Half of what Stripe allows an account, since the merchant's own code draws on it too.
const BUDGET_FLOOR = 5000;
const BUDGET_PER_PAYMENT = 250;

const NO_ACCESS_AT_STAKE = new Set(['payout', 'payment_intent', 'subscription_schedule']);
const EXTRAS: Partial<Record<FetchReason, Extra>> = {
  lookup_keys: 'prices',
  price_interval: 'prices',
  unlinked_payment: 'sales',
  failed_payment: 'payments',
};
/** The next event usually makes a fetch for these reasons unnecessary. */
const MAY_WAIT = new Set<FetchReason>([
  'unsettled_tie',
  'missing_link',
  'unlinked_payment',
  'upgrade',
]);

/** What the open difference says where there is no key to fetch with. */
const WITHOUT_KEY: Partial<Record<FetchReason, string>> = {
  unsettled_tie: 'Events of one second disagree, and nothing shows which came last.',
  unlinked_payment: 'No event shows what this refunded or disputed payment bought.',
  incomplete_list: 'Stripe cut a list short in the event.',
};

function scheduled(request: FetchRequest, nowMs: number): NewFetch {
  const { type, reason, after = 0 } = request;
  const mayWait = MAY_WAIT.has(reason);
  return {
    ...request,
    // An upgrade can request a fetch for every subscription, so it must keep to the budget.
    affectsAccess:
      reason === 'unlinked_payment' || (reason !== 'upgrade' && !NO_ACCESS_AT_STAKE.has(type)),
    mayWait,
    dueInMs: Math.max(0, after * 1000 - nowMs) + (mayWait ? NEXT_EVENT_WAIT_MS : 0),
  };
}

/** Decides which objects are fetched from Stripe, and when. An ordinary event needs no fetch. */
@Injectable()
export class StripeFetches {
  private payments = { count: 0, countedAtMs: -Infinity };

  constructor(
    private readonly api: StripeApi,
    private readonly database: Database,
    private readonly jobs: Jobs,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  get possible(): boolean {
    return this.api.hasKey;
  }

  /** Without a key, a request becomes an open difference. Only a checkout's line items wait for a key. */
  async request(tx: Transaction, requests: readonly FetchRequest[]): Promise<void> {
    if (!this.possible) {
      const unlinked = requests.filter(({ reason }) => reason === 'unlinked_payment');
      const uncertain = await mayHavePaidAnInvoice(
        tx,
        unlinked.map(({ objectId }) => objectId),
      );
      const differences = requests.flatMap(({ objectId, reason }) => {
        if (reason === 'unlinked_payment' && !uncertain.has(objectId)) return [];
        const cause = WITHOUT_KEY[reason];
        return cause
          ? { kind: reason, objectId, detail: `${cause} Asking Stripe needs STRIPE_SECRET_KEY.` }
          : [];
      });
      await openDifferences(tx, differences, this.clock.now());
    }
    const fetches = requests
      .filter(({ reason }) => this.possible || reason === 'line_items')
      .map((request) => scheduled(request, this.clock.nowMs()));
    if (fetches.length === 0) return;
    await insertFetches(tx, this.clock, fetches);
    if (fetches.some(({ mayWait }) => !mayWait))
      tx.afterCommit(() => this.jobs.enqueueDue(FETCH_JOB));
  }

  /** Takes back the requests that a later event has answered. */
  async withdraw(tx: Transaction, settled: readonly FetchKey[]): Promise<void> {
    const differences = settled.filter(({ reason }) => this.possible || WITHOUT_KEY[reason]);
    await closeDifferences(
      tx,
      differences.map(({ objectId, reason }) => ({ objectId, kind: reason })),
      this.clock.now(),
    );
    if (this.possible) await withdrawFetches(tx, settled);
  }

  /** Returns null if the fetch was put off, because of an outage or the budget. */
  async perform(due: DueFetch): Promise<Fetched | null> {
    if (!due.affectsAccess && !(await this.withinBudget()))
      return this.putOff(FETCHES.postponed(due, HOUR_MS));
    try {
      return await this.api.fetch(due.type, due.objectId, due.account, EXTRAS[due.reason]);
    } catch (error) {
      if (!(error instanceof StripeOutage)) throw error;
      this.log.warnSparingly('The Stripe API is out of reach', { error: errorText(error) });
      return this.putOff(FETCHES.failed(due));
    }
  }

  async succeeded(tx: Transaction, due: DueFetch): Promise<void> {
    await finishFetch(tx, this.clock, due);
    const settled = FETCH_REASONS.map((kind) => ({ objectId: due.objectId, kind }));
    await closeDifferences(tx, settled, this.clock.now());
  }

  async failed(tx: Transaction, due: DueFetch, detail: string): Promise<void> {
    await finishFetch(tx, this.clock, due);
    await openDifferences(
      tx,
      [{ kind: due.reason, objectId: due.objectId, detail }],
      this.clock.now(),
    );
  }

  /** The calls of the last 30 days, and how many we allow ourselves in that time. */
  async budget(): Promise<{ used: number; allowed: number }> {
    const since = this.clock.nowSeconds() - BUDGET_DAYS * DAY_SECONDS;
    if (Math.abs(this.clock.nowMs() - this.payments.countedAtMs) > HOUR_MS) {
      this.payments = {
        count: await countPaymentsSince(this.database, since),
        countedAtMs: this.clock.nowMs(),
      };
    }
    const used = await callsSince(this.database, new Date(since * 1000));
    return { used, allowed: Math.max(BUDGET_FLOOR, this.payments.count * BUDGET_PER_PAYMENT) };
  }

  private async withinBudget(): Promise<boolean> {
    const { used, allowed } = await this.budget();
    return used < allowed;
  }

  private async putOff(release: Release<string>): Promise<null> {
    await FETCHES.release(this.database, this.clock, [release]);
    return null;
  }
}
