import { Injectable, type OnModuleInit } from '@nestjs/common';
import {
  BackgroundWork,
  Clock,
  Database,
  distinct,
  Settings,
  takeLock,
  type Transaction,
} from '@ledgerhook/platform';
import { AccessCache } from '../lookup/access-cache.js';
import { Policies } from '../policy/policies.js';
import type { PolicyDocument } from '../policy/policy-schema.js';
import type { Policy } from '../policy/policy.js';
import { AccessWriter } from './access-writer.js';
import { customersDueToChange } from './decisions.store.js';
import { payersBehindPolicy } from './sources.store.js';

const BATCH = 500;

/** The changes of access that no event brings: a new policy, and the passing of time. */
@Injectable()
export class AccessSweeps implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly access: AccessWriter,
    private readonly cache: AccessCache,
    private readonly work: BackgroundWork,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    this.work.register('policy', () => this.sweepPolicy());
    this.work.register('time', () => this.sweepTime());
  }

  async installPolicy(document: PolicyDocument | null): Promise<void> {
    await this.database.transaction(async (tx) => {
      // Another process may be doing the same, for many customers.
      await tx.query('SET LOCAL lock_timeout = 0');
      await takeLock(tx, 'apply');
      const { before, after } = await this.policies.install(
        tx,
        document,
        this.settings.policyFile,
        this.clock.now(),
      );
      // A lookup can derive windows afresh, but it cannot find a source under its old owner.
      if (before.customerKey !== after.customerKey) while (await this.catchUp(tx, after));
      if (before !== after) tx.afterCommit(() => this.cache.changed([]));
    });
  }

  private async sweepPolicy(): Promise<boolean> {
    const { generation } = await this.policies.inForce(this.database);
    if ((await payersBehindPolicy(this.database, generation, 1)).length === 0) return false;
    return this.locked((tx, policy) => this.catchUp(tx, policy));
  }

  private async sweepTime(): Promise<boolean> {
    if ((await customersDueToChange(this.database, this.clock.nowSeconds(), 1)).length === 0)
      return false;
    return this.locked(async (tx, policy) => {
      const customers = await customersDueToChange(tx, this.clock.nowSeconds(), BATCH);
      await this.access.recordPassingTime(tx, customers, policy);
      return customers.length === BATCH;
    });
  }

  private locked(work: (tx: Transaction, policy: Policy) => Promise<boolean>): Promise<boolean> {
    return this.database.transaction(async (tx) => {
      await takeLock(tx, 'apply');
      return work(tx, await this.policies.inForce(tx));
    });
  }

  private async catchUp(tx: Transaction, policy: Policy): Promise<boolean> {
    const payers = distinct(await payersBehindPolicy(tx, policy.generation, BATCH));
    const evidence = [`policy:${policy.generation}`];
    const news = payers.map((id) => ({ id, metadata: undefined, sources: [], evidence }));
    await this.access.record(tx, news, policy);
    return payers.length > 0;
  }
}
