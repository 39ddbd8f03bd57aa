import { Injectable } from '@nestjs/common';
import { Alerts, type Alert } from '@ledgerhook/alerts';
import {
  customerOf,
  loadLookupKeys,
  loadSources,
  windowsAt,
  type Policy,
  type Source,
} from '@ledgerhook/entitlements';
import { byId, Clock, distinct, groupBy, type Transaction } from '@ledgerhook/platform';
import { referringPayers } from '@ledgerhook/customers';
import equal from 'fast-deep-equal';
import { lockIds } from '../balance/accounts.store.js';
import { Accounts } from '../balance/accounts.js';
import { loadLotsOfPayers, saveLots } from '../ledger/ledger.store.js';
import type { Lot } from '../ledger/lot.js';
import { amountsDue, type Due } from './amounts.js';
import type { Earning, EndedSubscription, StoredEarning } from './earning.js';
import { loadEarnings, markTried, markUntried, saveEarnings } from './earnings.store.js';
import { LotUpdate, reachesOtherLots } from './lot-update.js';
import { namedPlan, updatedEarnings, type EarningContext } from './awards.js';

const RETRIED_AT_ONCE_MAX = 200;

/** An earning that no plan has named yet goes by the key that its price was last seen with. */
async function withLatestKeys(tx: Transaction, stored: StoredEarning[]): Promise<StoredEarning[]> {
  const unnamed = stored.filter(({ award }) => !award).map(({ item }) => item.price);
  const keys = await loadLookupKeys(tx, unnamed);
  return stored.map((earning) => {
    const lookupKey = !earning.award && keys.get(earning.item.price);
    return lookupKey ? { ...earning, item: { ...earning.item, lookupKey } } : earning;
  });
}

/** Under a policy without credits, a new charge for a named price can never matter. */
function mayMatter(earning: Earning, policy: Policy): boolean {
  const isCharge = (earning.period?.direction ?? 'charge') === 'charge';
  return policy.credits.size > 0 || !earning.isNew || !isCharge || !namedPlan(earning, policy);
}

/** The sources of these payers, and every other source of the same owners. */
async function sourcesAround(tx: Transaction, payers: string[]): Promise<Map<string, Source>> {
  const own = await loadSources(tx, payers);
  return byId([...own, ...(await loadSources(tx, distinct(own.map(({ owner }) => owner))))]);
}

export function ownerIn(sources: Map<string, Source>, holder: string, payer: string): string {
  return sources.get(holder)?.owner ?? payer;
}

/**
 * Groups the lots whose credits may cover each other's refunds: normally those of one owner. A payer
 * that only `client_reference_id` ties to an owner is kept apart, or a stranger's refund could take
 * that owner's credits.
 */
function lotGroupsIn(sources: Map<string, Source>, policy: Policy): (lot: Lot) => string {
  const sourcesOf = groupBy(sources.values(), ({ owner }) => owner);
  const referring = new Map(
    [...sourcesOf].map(([owner, own]) => [owner, referringPayers(own, policy)]),
  );
  return ({ holder, payer }) => {
    const owner = ownerIn(sources, holder, payer);
    return referring.get(owner)?.has(payer) ? `${owner}\0${payer}` : owner;
  };
}

function alertsOf({ writtenOff, tooLarge }: LotUpdate, ownerOf: (lot: Lot) => string): Alert[] {
  return [
    ...writtenOff.map(({ lot, amount }): Alert => ({
      kind: 'credits_written_off',
      subject: lot.holder,
      customer: ownerOf(lot),
      message: `The payment for ${lot.holder} went back after ${amount} of its ${lot.name} were spent. They are written off.`,
    })),
    ...tooLarge.map(({ earning, gift }): Alert => ({
      kind: 'credits_too_large',
      subject: earning.sourceId,
      customer: earning.payer,
      message: `${earning.sourceId} would take the balance of ${gift.name} above ${Number.MAX_SAFE_INTEGER}, so it gave none.`,
    })),
  ];
}

/** Gives, takes back and returns credits as payments change. Every method needs the apply lock. */
@Injectable()
export class Earnings {
  constructor(
    private readonly accounts: Accounts,
    private readonly alerts: Alerts,
    private readonly clock: Clock,
  ) {}

  /** Call it after the batch's access has been recorded. What is known already changes nothing. */
  record(
    tx: Transaction,
    earnings: readonly Earning[],
    ended: readonly EndedSubscription[],
    policy: Policy,
  ): Promise<void> {
    const seen = earnings.filter((earning) => mayMatter(earning, policy));
    const sourceIds = [...seen.map(({ sourceId }) => sourceId), ...ended.map(({ id }) => id)];
    return this.update(tx, sourceIds, seen, ended, policy);
  }

  /** Gives the credits of these earnings, whose prices no plan named, if this policy names them. */
  async applyPolicy(tx: Transaction, keys: string[], policy: Policy): Promise<void> {
    await this.update(tx, await markTried(tx, keys, policy.generation), [], [], policy);
  }

  /**
   * A plan may name a price by a lookup key that we learn only after its payment, as when events
   * arrive out of order. What does not fit in this transaction is left to a background job.
   */
  async retryPrices(tx: Transaction, prices: string[], policy: Policy): Promise<void> {
    if (prices.length === 0) return;
    const keys = await markUntried(tx, prices);
    await this.applyPolicy(tx, keys.slice(0, RETRIED_AT_ONCE_MAX), policy);
  }

  private async update(
    tx: Transaction,
    sourceIds: string[],
    seen: readonly Earning[],
    ended: readonly EndedSubscription[],
    policy: Policy,
  ): Promise<void> {
    if (sourceIds.length === 0) return;
    const free = seen.filter(({ period }) => period?.isFree);
    const stored = await loadEarnings(
      tx,
      distinct(sourceIds),
      distinct(free.map(({ payer }) => payer)),
    );
    const isReplaced = await this.replacements(tx, free, policy);
    const all = updatedEarnings(await withLatestKeys(tx, stored), seen, ended, {
      policy,
      now: this.clock.nowSeconds(),
      isReplaced,
    });
    const before = new Map(stored.map((earning) => [earning.key, earning]));
    const changed = all.filter((earning) => !equal(earning, before.get(earning.key)));
    if (changed.length === 0) return;
    await saveEarnings(tx, changed, policy.generation);
    const payers = new Set(changed.map(({ payer }) => payer));
    const dues = amountsDue(all).filter(({ earning }) => payers.has(earning.payer));
    if (dues.length > 0) await this.updateLots(tx, dues, policy);
  }

  private async replacements(
    tx: Transaction,
    free: Earning[],
    policy: Policy,
  ): Promise<EarningContext['isReplaced']> {
    const replaceable = policy.replacedBy(Object.keys(policy.document?.plans ?? {}));
    const concerned = free.filter(
      (earning) => earning.isNew && replaceable.has(namedPlan(earning, policy)?.name ?? ''),
    );
    const sources = await sourcesAround(tx, distinct(concerned.map(({ payer }) => payer)));
    return ({ sourceId, payer, period }: StoredEarning, plan) => {
      const owner = ownerIn(sources, sourceId, payer);
      const held = [...sources.values()]
        .filter((source) => source.id !== sourceId && customerOf(source) === owner)
        .flatMap((source) => windowsAt(source, period!.start));
      return policy.replacedBy(held.map((window) => window.plan!)).has(plan);
    };
  }

  private async updateLots(tx: Transaction, dues: Due[], policy: Policy): Promise<void> {
    const payers = distinct(dues.map(({ earning }) => earning.payer));
    const holders = distinct(dues.map(({ earning }) => earning.sourceId));
    await lockIds(tx, payers);
    let lots = await loadLotsOfPayers(tx, payers, holders);
    let sources = new Map<string, Source>();
    if (reachesOtherLots(dues, lots)) {
      sources = await sourcesAround(tx, payers);
      const everyPayer = distinct([
        ...payers,
        ...[...sources.values(), ...lots].map(({ payer }) => payer),
      ]);
      await lockIds(
        tx,
        everyPayer.filter((payer) => !payers.includes(payer)),
      );
      lots = await loadLotsOfPayers(tx, everyPayer);
    }

    const now = this.clock.now();
    const ownerOf = ({ holder, payer }: Lot): string => ownerIn(sources, holder, payer);
    const before = new Map(lots.map((lot) => [lot, lot.remaining]));
    const update = new LotUpdate(dues, lots, lotGroupsIn(sources, policy), this.clock.nowSeconds());
    const changed = [...update.postings.lots];
    await saveLots(tx, changed, update.postings.entries, now);
    await this.alerts.raise(tx, alertsOf(update, ownerOf), now);

    const losses = changed
      .filter((lot) => sources.size > 0 && policy.lowAt(lot.name) !== null)
      .map((lot) => ({
        customer: ownerOf(lot),
        name: lot.name,
        amount: Math.max(0, before.get(lot) ?? 0) - Math.max(0, lot.remaining),
      }));
    await this.accounts.noteLosses(tx, losses);
  }
}
