import { Injectable, type OnModuleInit } from '@nestjs/common';
import { loadSources, Policies } from '@ledgerhook/entitlements';
import {
  byId,
  Clock,
  Database,
  distinct,
  Jobs,
  MAINTENANCE,
  sumOf,
  takeLock,
  type Transaction,
} from '@ledgerhook/platform';
import { loadStoredCredits, lockIds } from './balance/accounts.store.js';
import { Accounts } from './balance/accounts.js';
import { earningsToName } from './earnings/earnings.store.js';
import { Earnings, ownerIn } from './earnings/earnings.js';
import { loadDueLots, lotsDueToExpire, saveLots } from './ledger/ledger.store.js';
import { Postings } from './ledger/lot.js';

const BATCH = 200;

/** The changes to the ledger that no request and no event brings: expiry, and a new policy. */
@Injectable()
export class CreditJobs implements OnModuleInit {
  constructor(
    private readonly jobs: Jobs,
    private readonly database: Database,
    private readonly accounts: Accounts,
    private readonly earnings: Earnings,
    private readonly policies: Policies,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    this.jobs.register<number>({
      queue: MAINTENANCE,
      name: 'record-expired-credits',
      due: () => lotsDueToExpire(this.clock.nowSeconds(), BATCH),
      handle: (ids) => this.database.transaction((tx) => this.recordExpiry(tx, ids)),
    });
    this.jobs.register<string>({
      queue: MAINTENANCE,
      name: 'credit-newly-named-prices',
      due: () => earningsToName(BATCH),
      handle: (keys) => this.database.transaction((tx) => this.creditNamedPrices(tx, keys)),
    });
  }

  /** Balances leave expired lots out by themselves. This writes that into the ledger. */
  private async recordExpiry(tx: Transaction, ids: number[]): Promise<{ lots: number }> {
    const now = this.clock.nowSeconds();
    const payers = distinct((await loadDueLots(tx, ids, now)).map(({ payer }) => payer));
    await lockIds(tx, payers);
    const lots = await loadDueLots(tx, ids, now);
    const { reservations } = await loadStoredCredits(tx, payers, [], now * 1000);
    const policy = await this.policies.inForce(tx);
    const watched = lots.filter(({ name }) => policy.lowAt(name) !== null);
    const sources = byId(await loadSources(tx, distinct(watched.map(({ payer }) => payer))));

    const postings = new Postings();
    const losses = lots.flatMap((lot) => {
      // What a job has reserved stays until its reservation ends, since it may still be settled.
      const holds = reservations.flatMap(({ parts, expiresAtMs }) =>
        parts.flatMap((part) =>
          part.kind === 'lot' && part.lot === lot.id ? { ...part, expiresAtMs } : [],
        ),
      );
      const amount = postings.expire(
        lot,
        sumOf(holds, (hold) => hold.amount),
      );
      const lastEndMs = holds.reduce((last, hold) => Math.max(last, hold.expiresAtMs), 0);
      lot.expiryDueAt = holds.length > 0 ? Math.ceil(lastEndMs / 1000) : null;
      const customer = ownerIn(sources, lot.holder, lot.payer);
      return amount > 0 && watched.includes(lot) ? { customer, name: lot.name, amount } : [];
    });
    await saveLots(tx, lots, postings.entries, this.clock.now());
    await this.accounts.noteLosses(tx, losses);
    return { lots: lots.length };
  }

  private async creditNamedPrices(tx: Transaction, keys: string[]): Promise<{ payments: number }> {
    await takeLock(tx, 'apply');
    const policy = await this.policies.inForce(tx);
    await this.earnings.applyPolicy(tx, keys, policy);
    return { payments: keys.length };
  }
}
