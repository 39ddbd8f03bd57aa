import { randomUUID } from 'node:crypto';
import { ConflictException, Injectable, type OnModuleInit } from '@nestjs/common';
import { CustomerIds, OperatorActions, type CreditAnswers } from '@ledgerhook/entitlements';
import { Clock, groupBy, sumOf, type Transaction } from '@ledgerhook/platform';
import { AccountChanges, type Account, type SpendableLot } from '../balance/account.js';
import { Accounts, unknownName } from '../balance/accounts.js';
import { removeCredits } from '../balance/operations.js';
import { holderOf } from '../balance/ownership.js';
import { Wallet } from '../balance/wallet.js';
import { loadLotsOfPayers, saveLots } from './ledger.store.js';
import { emptyLot, Postings, type Lot } from './lot.js';

type Held = Pick<SpendableLot, 'name' | 'holder' | 'remaining'>;

function totalsByName(lots: readonly Held[]): Record<string, number> {
  const groups = [...groupBy(lots, ({ name }) => name)];
  return Object.fromEntries(
    groups.map(([name, own]) => [name, sumOf(own, ({ remaining }) => remaining)]),
  );
}

function adjustedUnder<T extends Held>(id: string, lots: readonly T[]): T[] {
  return lots.filter(({ holder, remaining }) => holder === holderOf(id) && remaining > 0);
}

function newLot({ customer, lots }: Account, name: string, amount: number): Lot {
  const held = sumOf(lots, (lot) => (lot.name === name ? Math.max(0, lot.remaining) : 0));
  if (!Number.isSafeInteger(held + amount))
    throw new ConflictException(`A balance can be at most ${Number.MAX_SAFE_INTEGER}.`);
  const lot = emptyLot({
    key: `adjustment:${randomUUID()}`,
    name,
    holder: holderOf(customer),
    payer: customer,
    kind: 'adjustment',
    expiresAt: null,
  });
  return { ...lot, given: amount };
}

/** Operators' changes to credits. */
@Injectable()
export class Adjustments implements OnModuleInit {
  constructor(
    private readonly accounts: Accounts,
    private readonly ids: CustomerIds,
    private readonly actions: OperatorActions,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    this.actions.readCredits = (tx, customers) => this.answers(tx, customers);
  }

  /**
   * The id under which credits for `id` are held. A Stripe customer that has bought nothing has no
   * account that leads to its owner, so the owner is named directly.
   */
  async holderFor(tx: Transaction, id: string): Promise<string> {
    const { owners } = await this.ids.recipient(tx, id);
    const [account] = await this.accounts.owners(tx, [id]);
    return account!.sources.length === 0 ? (owners[0] ?? id) : id;
  }

  /** Adds credits, or with a negative amount takes some away. */
  async adjust(
    tx: Transaction,
    customer: string,
    name: string,
    amount: number,
    note: string,
  ): Promise<void> {
    const account = (await this.accounts.lock(tx, [await this.holderFor(tx, customer)]))[0]!;
    if (!account.policy.credits.has(name)) throw unknownName(name);
    const nowMs = this.clock.nowMs();
    if (amount < 0) {
      const wallet = new Wallet(account, name, nowMs);
      if (-amount > wallet.credits)
        throw new ConflictException(`There are only ${wallet.credits} credits to take away.`);
      const changes = new AccountChanges();
      removeCredits({ account, changes, nowMs, earlier: new Map() }, wallet, -amount, note);
      await this.accounts.save(tx, [changes]);
      return;
    }
    const lot = newLot(account, name, amount);
    const postings = new Postings();
    postings.post(lot, 'adjusted', amount, note);
    await saveLots(tx, [lot], postings.entries, new Date(nowMs));
  }

  /** Moves what is left of the adjustments under one id to another, and gives the amounts by name. */
  async move(tx: Transaction, from: string, into: string): Promise<Record<string, number>> {
    const [source, target] = await this.accounts.lock(tx, [from, await this.holderFor(tx, into)]);
    if (target!.customer === from) return {};
    const lots = adjustedUnder(from, await loadLotsOfPayers(tx, [], [holderOf(from)]));
    const totals = totalsByName(lots);
    const postings = new Postings();
    for (const [name, amount] of Object.entries(totals)) {
      const reserved = source!.reservations.held(name, this.clock.nowMs());
      if (reserved.some(({ kind, holder }) => kind === 'lot' && holder === holderOf(from)))
        throw new ConflictException(
          `A reservation holds some of the ${name} of ${from}. Merge once it is settled or has expired.`,
        );
      const moved = newLot(target!, name, amount);
      for (const lot of lots) if (lot.name === name) postings.transfer(lot, moved, lot.remaining);
    }
    await saveLots(tx, [...postings.lots], postings.entries, this.clock.now());
    return totals;
  }

  private async answers(tx: Transaction, customers: string[]): Promise<CreditAnswers[]> {
    const accounts = await this.accounts.load(tx, await this.accounts.owners(tx, customers));
    return accounts.map((account) => ({
      balances: Object.fromEntries(
        [...account.policy.credits].map((name) => [
          name,
          new Wallet(account, name, this.clock.nowMs()).balance,
        ]),
      ),
      adjustedCredits: totalsByName(adjustedUnder(account.requestedAs, account.lots)),
    }));
  }
}
