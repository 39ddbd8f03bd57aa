import { observedIn, replay } from '@ledgerhook/billing';
import type { Policy, Source } from '@ledgerhook/entitlements';
import { SandboxAccount } from '@ledgerhook/sandbox';
import { AccountChanges, type Account } from '../../libs/credits/src/balance/account.js';
import { settle, spendOrReserve, type Context } from '../../libs/credits/src/balance/operations.js';
import { Reservations } from '../../libs/credits/src/balance/reservations.js';
import { Wallet } from '../../libs/credits/src/balance/wallet.js';
import { amountsDue } from '../../libs/credits/src/earnings/amounts.js';
import type { StoredEarning } from '../../libs/credits/src/earnings/earning.js';
import { LotUpdate } from '../../libs/credits/src/earnings/lot-update.js';
import { updatedEarnings } from '../../libs/credits/src/earnings/awards.js';
import type { Entry } from '../../libs/credits/src/ledger/entry.js';
import type { Lot } from '../../libs/credits/src/ledger/lot.js';

/** April has 30 days, which keeps the shares round. */
export const APRIL_1 = Date.parse('2027-04-01T00:00:00Z') / 1000;

export function newStripe(startsAt = APRIL_1) {
  const stripe = new SandboxAccount({ startsAt, seed: 'credits' });
  for (const [name, amount, interval] of [
    ['free', 0, 'month'],
    ['pro', 1000, 'month'],
    ['pro_year', 10_000, 'year'],
    ['max', 5000, 'month'],
    ['team', 1000, 'month'],
    ['pack', 5000, null],
    ['short_pack', 5000, null],
  ] as const)
    stripe.createPrice({ id: `price_${name}`, product: `prod_${name}`, amount, interval });
  return stripe;
}

/** One customer's credits under the name `ai`, by the service's own rules but in memory. */
export class Book {
  readonly lots: (Lot & { id: number })[] = [];
  readonly entries: Entry[] = [];
  readonly messages: object[] = [];
  private readonly observed: ReturnType<typeof observedIn> = [];
  private readonly kept = { uses: [], notices: [], reservations: new Reservations() };
  private earnings: StoredEarning[] = [];
  private sources: Source[] = [];
  private serial = 0;

  constructor(
    public policy: Policy,
    private readonly clock: { now: number },
    private readonly name = 'ai',
  ) {}

  deliver(events: object[]) {
    const { policy, clock } = this;
    this.observed.push(...events.flatMap(observedIn));
    const { sources, projection } = replay(this.observed, policy);
    this.sources = sources;
    this.earnings = updatedEarnings(
      this.earnings,
      projection.earnings,
      projection.endedSubscriptions,
      {
        policy,
        now: clock.now,
        isReplaced: () => false,
      },
    );
    const { postings } = new LotUpdate(
      amountsDue(this.earnings),
      this.lots,
      () => 'acme',
      clock.now,
    );
    for (const lot of postings.lots)
      if (!('id' in lot)) this.lots.push(Object.assign(lot, { id: this.lots.length + 1 }));
    this.entries.push(...postings.entries);
  }

  get balance() {
    return new Wallet(this.account, this.name, this.clock.now * 1000).summary();
  }

  /** Null where the balance is short. With `ttlSeconds` it is a reservation. */
  spend(amount: number, ttlSeconds?: number) {
    const key = `key-${++this.serial}`;
    const reservation = ttlSeconds === undefined ? undefined : { id: key, ttlSeconds };
    const result = this.run((context) =>
      spendOrReserve(context, { name: this.name, amount, key, reservation }),
    );
    return result.outcome === 'done' ? result.request : null;
  }

  reserve(amount: number, ttlSeconds: number) {
    return this.spend(amount, ttlSeconds)?.reservation ?? null;
  }

  settle(id: string | null, used: number) {
    return this.run((context) => settle(context, id!, used));
  }

  private get account(): Account {
    const { policy, sources, lots } = this;
    return {
      requestedAs: 'acme',
      customer: 'acme',
      ids: ['acme'],
      suspensions: [],
      policy,
      sources,
      lots,
      ...this.kept,
    };
  }

  private run<Result>(operation: (context: Context) => Result) {
    const changes = new AccountChanges();
    const result = operation({
      account: this.account,
      changes,
      nowMs: this.clock.now * 1000,
      earlier: new Map(),
    });
    this.entries.push(...changes.entries);
    this.messages.push(...changes.messages.map(({ data }) => data));
    return result;
  }
}

/** A customer at the stand-in for Stripe. `book` has had every event by the time that it is read. */
export function newCustomer(policy: Policy, startsAt?: number) {
  const stripe = newStripe(startsAt);
  const customer = stripe.createCustomer();
  const book = new Book(policy, stripe);
  const items = (price: string, quantity = 1) => [{ price: `price_${price}`, quantity }];
  return {
    stripe,
    customer,
    get book() {
      const events = stripe.takeEvents();
      if (events.length > 0) book.deliver(events);
      return book;
    },
    days: (count: number) => stripe.advance(Math.round(count * 86_400)),
    subscribe: (price: string, { quantity = 1, ...terms }: Subscribing = {}) =>
      stripe.createSubscription({ customer, items: items(price, quantity), ...terms }),
    change: (
      subscription: string,
      price: string,
      quantity = 1,
      proration: Proration = 'always_invoice',
    ) => stripe.changeItems(subscription, items(price, quantity), { proration }),
    buy: (price: string, quantity = 1) =>
      stripe.checkout({ customer, items: items(price, quantity), invoiceCreation: true }),
    lose: (charge: string | null) => stripe.closeDispute(stripe.dispute(charge!), 'lost'),
  };
}

export type Customer = ReturnType<typeof newCustomer>;
type Proration = 'always_invoice' | 'create_prorations' | 'none';
type Subscribing = {
  quantity?: number;
  coupon?: string;
  trialDays?: number;
  billingCycleAnchor?: number;
};
