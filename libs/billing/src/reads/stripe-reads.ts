import { Injectable } from '@nestjs/common';
import {
  BackgroundWork,
  backoffMs,
  Clock,
  Database,
  DAY_SECONDS,
  type Transaction,
} from '@ledgerhook/platform';
import { callsSince, StripeApi, StripeOutage, type Extra, type Read } from '@ledgerhook/stripe';
import { countPaymentsSince } from '../mirror/objects.store.js';
import { closeDifferences, openDifferences } from './differences.js';
import { READ_REASONS, type Doubt, type ReadReason } from './doubts.js';
import {
  claimReads,
  finishRead,
  insertReads,
  postponeRead,
  withdrawReads,
  type DueRead,
} from './reads.store.js';

export const READS_TASK = 'stripe-reads';

const READS_AT_ONCE = 8;
const LEASE_MS = 20_000;
const NEXT_EVENT_WAIT_MS = 30_000;
const HOUR_MS = 3_600_000;
const BUDGET_DAYS = 30;
// Half of Stripe's allowance of reads, since the merchant's own code draws on it too.
const BUDGET_FLOOR = 5000;
const BUDGET_PER_PAYMENT = 250;

const NO_ACCESS_AT_STAKE = new Set(['payout', 'payment_intent']);
const EXTRAS: Partial<Record<ReadReason, Extra>> = {
  lookup_keys: 'lookup_keys',
  unlinked_payment: 'sales',
};
/** The next event usually settles these. */
const MAY_WAIT = new Set<ReadReason>(['unsettled_tie', 'missing_link', 'unlinked_payment']);

const WITHOUT_KEY: Partial<Record<ReadReason, string>> = {
  unsettled_tie: 'Events of one second disagree, and nothing shows which came last.',
  unlinked_payment: 'No event shows what this refunded or disputed payment bought.',
  incomplete_list: 'Stripe cut a list short in the event.',
};

/** Decides which objects are read from Stripe, and when. The ordinary path reads none. */
@Injectable()
export class StripeReads {
  private payments = { count: 0, countedAtMs: -Infinity };

  constructor(
    private readonly api: StripeApi,
    private readonly database: Database,
    private readonly work: BackgroundWork,
    private readonly clock: Clock,
  ) {}

  get possible(): boolean {
    return this.api.hasKey;
  }

  /** Without a key, a doubt becomes an open difference; a checkout's line items wait for one. */
  async request(tx: Transaction, doubts: readonly Doubt[]): Promise<void> {
    if (!this.possible) {
      const differences = doubts.flatMap(({ objectId, reason }) => {
        const cause = WITHOUT_KEY[reason];
        return cause
          ? [{ kind: reason, objectId, detail: `${cause} Asking Stripe needs STRIPE_SECRET_KEY.` }]
          : [];
      });
      await openDifferences(tx, differences, this.clock.now());
    }
    const reads = doubts
      .filter(({ reason }) => this.possible || reason === 'line_items')
      .map((doubt) => ({
        ...doubt,
        affectsAccess: !NO_ACCESS_AT_STAKE.has(doubt.type) || doubt.reason === 'unlinked_payment',
        mayWait: MAY_WAIT.has(doubt.reason),
        dueAt: new Date(
          Math.max(this.clock.nowMs(), (doubt.after ?? 0) * 1000) +
            (MAY_WAIT.has(doubt.reason) ? NEXT_EVENT_WAIT_MS : 0),
        ),
      }));
    if (reads.length === 0) return;
    await insertReads(tx, reads);
    if (reads.some(({ mayWait }) => !mayWait)) tx.afterCommit(() => this.work.wake(READS_TASK));
  }

  async withdraw(
    tx: Transaction,
    settled: readonly Pick<Doubt, 'objectId' | 'reason'>[],
  ): Promise<void> {
    const differences = settled.filter(({ reason }) => this.possible || WITHOUT_KEY[reason]);
    await closeDifferences(
      tx,
      differences.map(({ objectId, reason }) => ({ objectId, kind: reason })),
      this.clock.now(),
    );
    if (this.possible) await withdrawReads(tx, settled);
  }

  claim(): Promise<DueRead[]> {
    const leasedUntil = new Date(this.clock.nowMs() + LEASE_MS);
    return claimReads(this.database, this.clock.now(), leasedUntil, READS_AT_ONCE);
  }

  /** Gives null where the read was put off, for an outage or for the budget. */
  async perform(due: DueRead): Promise<Read | null> {
    let waitMs = HOUR_MS;
    if (due.affectsAccess || (await this.withinBudget())) {
      try {
        return await this.api.read(due.type, due.objectId, due.account, EXTRAS[due.reason]);
      } catch (error) {
        if (!(error instanceof StripeOutage)) throw error;
        this.work.reportOutage('Stripe API', error);
        waitMs = backoffMs(due.postponements + 1, 1000, 20_000, Math.random());
      }
    }
    await postponeRead(this.database, due.objectId, new Date(this.clock.nowMs() + waitMs));
    return null;
  }

  async succeeded(tx: Transaction, due: DueRead): Promise<void> {
    await finishRead(tx, due);
    await closeDifferences(
      tx,
      READ_REASONS.map((kind) => ({ objectId: due.objectId, kind })),
      this.clock.now(),
    );
  }

  async failed(tx: Transaction, due: DueRead, detail: string): Promise<void> {
    await finishRead(tx, due);
    await openDifferences(
      tx,
      [{ kind: due.reason, objectId: due.objectId, detail }],
      this.clock.now(),
    );
  }

  /** The calls of the last 30 days, and how many we allow ourselves in that time. */
  async budget(): Promise<{ used: number; allowed: number }> {
    const since = this.clock.nowSeconds() - BUDGET_DAYS * DAY_SECONDS;
    if (this.clock.nowMs() - this.payments.countedAtMs > HOUR_MS) {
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
}
