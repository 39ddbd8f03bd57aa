import { Injectable, NotFoundException } from '@nestjs/common';
import {
  loadSuspensions,
  loadViews,
  Policies,
  strangersIn,
  withPast,
  type CustomerView,
} from '@ledgerhook/entitlements';
import { Outbox } from '@ledgerhook/outbox';
import { Clock, distinct, groupBy, type Queryable, type Transaction } from '@ledgerhook/platform';
import { AccountChanges, type Account } from './account.js';
import {
  loadStoredCredits,
  lockIds,
  saveNotices,
  writeChanges,
  type Written,
} from './accounts.store.js';
import { noteLowBalance } from './low-balance.js';
import { holdersOf, idsAnsweringFor, idsOf, ownerBehind } from './ownership.js';
import { Reservations } from './reservations.js';
import { Wallet } from './wallet.js';

/** An account, before its credits are loaded. */
export type Owner = Pick<Account, 'requestedAs' | 'customer' | 'ids' | 'policy' | 'sources'>;

/** Credits that a customer has lost other than by spending them. */
export interface CreditLoss {
  customer: string;
  name: string;
  amount: number;
}

export function unknownName(name: string): NotFoundException {
  return new NotFoundException(`The policy names no credits or allowance "${name}".`);
}

/** Loads customers' accounts from PostgreSQL, and writes them under their locks. */
@Injectable()
export class Accounts {
  constructor(
    private readonly policies: Policies,
    private readonly outbox: Outbox,
    private readonly clock: Clock,
  ) {}

  async owners(database: Queryable, requested: readonly string[]): Promise<Owner[]> {
    const views = await loadViews(database, this.policies, requested);
    const owners = views.map(({ customer, sources, policy }) =>
      ownerBehind(customer, sources, policy),
    );
    const others = distinct(owners.filter((owner, index) => owner !== requested[index]));
    if (others.length > 0) views.push(...(await loadViews(database, this.policies, others)));
    const viewOf = new Map(views.map((view) => [view.customer, view]));
    const found: Owner[] = [];
    for (const [index, customer] of owners.entries()) {
      const requestedAs = requested[index]!;
      const { sources, policy } = await withHistoryForRollover(database, viewOf.get(customer)!);
      found.push({
        requestedAs,
        customer,
        ids: idsOf(requestedAs, customer, sources),
        policy,
        sources,
      });
    }
    return found;
  }

  /** If two owners share an id, their accounts share lots and uses. Change only one of those accounts. */
  async load(database: Queryable, owners: readonly Owner[]): Promise<Account[]> {
    const allIds = owners.flatMap(({ ids }) => ids);
    const holders = owners.map(({ ids, sources }) => holdersOf(ids, sources));
    const suspensions = groupBy(
      await loadSuspensions(database, allIds),
      ({ customer }) => customer,
    );
    const stored = await loadStoredCredits(database, allIds, holders.flat(), this.clock.nowMs());
    const lots = groupBy(stored.lots, ({ holder }) => holder);
    const uses = groupBy(stored.uses, ({ holder }) => holder);
    const reservations = groupBy(stored.reservations, ({ filedUnder }) => filedUnder);
    const notices = groupBy(stored.notices, ({ customer }) => customer);

    return owners.map((owner, index) => {
      const own = new Set(holders[index]);
      // A payer's reservations may be those of another owner that it pays for.
      const open = owner.ids
        .flatMap((id) => reservations.get(id) ?? [])
        .map((one) => ({ ...one, parts: one.parts.filter(({ holder }) => own.has(holder)) }))
        .filter(({ parts }) => parts.length > 0);
      const owned = owner.sources.filter((source) => source.owner === owner.customer);
      const strangers = strangersIn(owned, owner.policy).map(({ id }) => id);
      return {
        ...owner,
        suspensions: idsAnsweringFor(owner).flatMap((id) => suspensions.get(id) ?? []),
        lots: [...own]
          .flatMap((holder) => lots.get(holder) ?? [])
          .filter(({ holder, remaining }) => remaining > 0 || !strangers.includes(holder))
          .sort((a, b) => a.id - b.id),
        uses: [...own].flatMap((holder) => uses.get(holder) ?? []),
        reservations: new Reservations(open),
        notices: notices.get(owner.customer) ?? [],
      };
    });
  }

  /** Nobody else can change these accounts until the transaction ends. */
  async lock(tx: Transaction, requested: readonly string[]): Promise<Account[]> {
    const owners = await this.owners(tx, requested);
    await lockIds(
      tx,
      owners.flatMap(({ ids }) => ids),
    );
    return this.load(tx, owners);
  }

  /** Needs the accounts' locks. */
  async save(tx: Transaction, all: readonly AccountChanges[]): Promise<Written> {
    const now = this.clock.now();
    await saveNotices(
      tx,
      all.flatMap(({ notices }) => notices),
    );
    await this.outbox.write(
      tx,
      all.flatMap(({ messages }) => messages),
      now,
    );
    return writeChanges(tx, all, now);
  }

  /** Sends `credits.low` where these losses, which are written already, call for it. */
  async noteLosses(tx: Transaction, losses: readonly CreditLoss[]): Promise<void> {
    if (losses.length === 0) return;
    const lossesOf = groupBy(losses, ({ customer }) => customer);
    const changes = new AccountChanges();
    const nowMs = this.clock.nowMs();
    const noted = new Set<string>();
    for (const account of await this.lock(tx, [...lossesOf.keys()])) {
      if (noted.has(account.customer)) continue;
      noted.add(account.customer);
      for (const [name, lost] of groupBy(lossesOf.get(account.requestedAs)!, (loss) => loss.name)) {
        const { balance, reserved } = new Wallet(account, name, nowMs);
        if (balance === null) continue;
        const before = {
          balance: lost.reduce((sum, { amount }) => sum + amount, balance),
          reserved,
        };
        noteLowBalance(account, name, before, { balance, reserved }, changes, nowMs);
      }
    }
    await this.save(tx, [changes]);
  }
}

/** Rollover depends on what was held in past intervals, which a lookup does not load. */
function withHistoryForRollover(
  database: Queryable,
  view: CustomerView,
): CustomerView | Promise<CustomerView> {
  // A custom allowance may roll over although no plan's does.
  const mayRollOver =
    view.policy.hasRollover || view.sources.some(({ phases }) => phases[0]?.limits);
  const needsPast = mayRollOver && view.sources.some(({ completeFrom }) => completeFrom !== null);
  return needsPast ? withPast(database, view) : view;
}
