import { Injectable } from '@nestjs/common';
import type { Balance } from '@ledgerhook/client';
import { batchLoader, Clock, Database } from '@ledgerhook/platform';
import type { Account } from './balance/account.js';
import { Accounts, unknownName } from './balance/accounts.js';
import { Wallet } from './balance/wallet.js';

/** Reads balances, always from PostgreSQL. */
@Injectable()
export class Credits {
  private readonly loadAccount: (customer: string) => Promise<Account>;

  constructor(
    database: Database,
    accounts: Accounts,
    private readonly clock: Clock,
  ) {
    this.loadAccount = batchLoader(async (customers) =>
      accounts.load(database, await accounts.owners(database, customers)),
    );
  }

  async balance(customer: string, name: string): Promise<Balance> {
    const account = await this.loadAccount(customer);
    if (!account.policy.credits.has(name)) throw unknownName(name);
    return this.balanceIn(account, name);
  }

  /** For every name in the policy. */
  async balances(customer: string): Promise<Record<string, Balance>> {
    const account = await this.loadAccount(customer);
    return Object.fromEntries(
      [...account.policy.credits].map((name) => [name, this.balanceIn(account, name)]),
    );
  }

  private balanceIn(account: Account, name: string): Balance {
    return new Wallet(account, name, this.clock.nowMs()).summary();
  }
}
