import { randomUUID } from 'node:crypto';
import {
  ConflictException,
  Injectable,
  NotFoundException,
  UnprocessableEntityException,
} from '@nestjs/common';
import {
  Clock,
  Database,
  distinct,
  findPage,
  groupBy,
  type Page,
  type PageQuery,
  type Queryable,
  type Transaction,
} from '@ledgerhook/platform';
import { In } from 'typeorm';
import type { Source } from '../access/source.js';
import type { CustomerView } from '../lookup/customer-view.js';
import { loadViews } from '../lookup/views.js';
import { Policies } from '../policy/policies.js';
import type { Policy } from '../policy/policy.js';
import { allowancesOf } from './allowances.js';
import {
  CreditEntry,
  loadLots,
  loadSpends,
  loadUses,
  lockHolders,
  lockLotsOfKeys,
  saveLots,
  saveSpends,
  saveUses,
  type Spend,
} from './credits.store.js';
import { holderOf, settleEarning, type Earning, type Entry } from './earnings.js';
import { Wallet } from './wallet.js';

const SPENDS_AT_ONCE_MAX = 500;

export interface Balance {
  balance: number;
  credits: number;
  allowance: number;
}

interface SpendRequest {
  key: string;
  amount: number;
  answer: (result: Promise<Spend> | Spend) => void;
}

/** The id itself, and the Stripe customers that it was known by before it came. */
function idsOf({ customer, sources }: CustomerView): string[] {
  return distinct([customer, ...sources.map(({ payer }) => payer)]);
}

function holdersOf(view: CustomerView, sources = view.sources): string[] {
  return [...idsOf(view).map(holderOf), ...sources.map(({ id }) => id)];
}

function isSuspended({ suspensions }: Source, at: number): boolean {
  return suspensions.some(({ startsAt, endsAt }) => startsAt <= at && at < (endsAt ?? Infinity));
}

/** Spending never takes the apply lock, and never reads the cache. */
@Injectable()
export class Credits {
  private readonly waiting = new Map<string, SpendRequest[]>();

  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly clock: Clock,
  ) {}

  /** Gives, takes back and returns credits. Needs the apply lock. */
  async settle(tx: Transaction, earnings: readonly Earning[], policy: Policy): Promise<void> {
    if (earnings.length === 0 || policy.credits.size === 0) return;
    const byKey = new Map(earnings.map((earning) => [earning.key, earning]));
    const stored = groupBy(await lockLotsOfKeys(tx, [...byKey.keys()]), ({ key }) => key);
    const settled = [...byKey].map(([key, earning]) =>
      settleEarning(earning, stored.get(key) ?? [], policy),
    );
    await saveLots(
      tx,
      settled.flatMap(({ lots }) => lots),
      settled.flatMap(({ entries }) => entries),
      this.clock.now(),
    );
  }

  async balance(customer: string, name: string): Promise<Balance> {
    const view = await this.viewOf(this.database, customer, name);
    const { balance, credits, allowance } = await this.walletOf(this.database, view, name, null);
    return { balance, credits, allowance };
  }

  /** Spends that arrive together for one balance share a transaction, and so one connection. */
  spend(customer: string, name: string, amount: number, key: string): Promise<Spend> {
    return new Promise((answer) => {
      const id = `${name}\0${customer}`;
      const request = { key, amount, answer };
      const queue = this.waiting.get(id);
      if (queue) return void queue.push(request);
      this.waiting.set(id, [request]);
      void this.drain(id, customer, name);
    });
  }

  async adjust(
    tx: Transaction,
    customer: string,
    name: string,
    amount: number,
    note: string,
  ): Promise<Balance> {
    const view = await this.viewOf(tx, customer, name);
    const wallet = await this.walletOf(tx, view, name, tx);
    if (-amount > wallet.credits) {
      throw new ConflictException(`There are only ${wallet.credits} credits to take away.`);
    }
    if (amount < 0) {
      wallet.draw(-amount, 'adjusted', note);
      await saveLots(tx, [...wallet.changedLots], wallet.entries, this.clock.now());
    } else {
      const lot = {
        key: `adjustment:${randomUUID()}`,
        name,
        holder: holderOf(view.customer),
        remaining: amount,
        withheld: null,
      };
      const entry: Entry = {
        holder: lot.holder,
        name,
        kind: 'adjusted',
        lot: lot.key,
        amount,
        reference: note,
      };
      await saveLots(tx, [lot], [entry], this.clock.now());
    }
    const credits = wallet.credits + Math.max(0, amount);
    return { balance: credits + wallet.allowance, credits, allowance: wallet.allowance };
  }

  async ledger(customer: string, name: string, page: PageQuery): Promise<Page<CreditEntry>> {
    const view = await this.viewOf(this.database, customer, name);
    return findPage(this.database, CreditEntry, page, { holder: In(holdersOf(view)), name });
  }

  private async drain(id: string, customer: string, name: string): Promise<void> {
    const queue = this.waiting.get(id)!;
    while (queue.length > 0) {
      const requests = queue.splice(0, SPENDS_AT_ONCE_MAX);
      const results = await this.database
        .transaction((tx) => this.spendAll(tx, customer, name, requests))
        .catch((error: Error) => requests.map(() => error));
      requests.forEach(({ answer }, index) => {
        const result = results[index]!;
        answer(result instanceof Error ? Promise.reject(result) : result);
      });
    }
    this.waiting.delete(id);
  }

  private async spendAll(
    tx: Transaction,
    customer: string,
    name: string,
    requests: SpendRequest[],
  ): Promise<(Spend | Error)[]> {
    const view = await this.viewOf(tx, customer, name);
    const wallet = await this.walletOf(tx, view, name, tx);
    const earlier = await loadSpends(
      tx,
      idsOf(view),
      requests.map(({ key }) => key),
    );
    const done = new Map(earlier.map((spend) => [spend.key, spend]));
    const results = requests.map(({ key, amount }) => {
      const repeat = done.get(key);
      if (repeat) {
        return repeat.name === name && repeat.amount === amount
          ? repeat
          : new UnprocessableEntityException('This Idempotency-Key was used for another spend.');
      }
      if (!wallet.spend(amount, key))
        return new ConflictException(
          `The balance is ${wallet.balance}, which is short of ${amount}.`,
        );
      const spend = { key, name, amount, balance: wallet.balance };
      done.set(key, spend);
      return spend;
    });
    await saveLots(tx, [...wallet.changedLots], wallet.entries, this.clock.now());
    await saveUses(tx, name, [...wallet.changedUses]);
    await saveSpends(
      tx,
      view.customer,
      [...done.values()].filter((spend) => !earlier.includes(spend)),
    );
    return results;
  }

  /** Credits belong to the application's id, so a Stripe customer that pays for just one stands for it. */
  private async viewOf(database: Queryable, customer: string, name: string): Promise<CustomerView> {
    const view = (await loadViews(database, this.policies, [customer]))[0]!;
    if (!view.policy.credits.has(name)) {
      throw new NotFoundException(`The policy names no credits or allowance "${name}".`);
    }
    const [owner, ...others] = distinct(view.sources.map((source) => source.owner ?? source.payer));
    if (owner === undefined || owner === customer || others.length > 0) return view;
    return (await loadViews(database, this.policies, [owner]))[0]!;
  }

  /** With `lockIn`, nobody else can spend from it until that transaction ends. */
  private async walletOf(
    database: Queryable,
    view: CustomerView,
    name: string,
    lockIn: Transaction | null,
  ): Promise<Wallet> {
    const { customer, sources, policy } = view;
    const at = view.present(this.clock.nowMs());
    const allowances = allowancesOf(customer, name, sources, policy, at);
    const pools = allowances.map(({ holder }) => holder);
    if (lockIn) await lockHolders(lockIn, [holderOf(customer), ...pools]);
    const holders = holdersOf(
      view,
      sources.filter((source) => !isSuspended(source, at)),
    );
    const lots = await loadLots(database, holders, name, lockIn !== null);
    const uses = pools.length > 0 ? await loadUses(database, pools, name) : [];
    return new Wallet(name, lots, allowances, uses, at);
  }
}
