import { Injectable, type OnModuleInit } from '@nestjs/common';
import {
  Clock,
  Database,
  distinct,
  Jobs,
  MAINTENANCE,
  takeLock,
  type Transaction,
} from '@ledgerhook/platform';
import { renameCustomers } from '@ledgerhook/customers';
import { noteTime } from '../downtime/listening.store.js';
import { AccessCache } from '../lookup/access-cache.js';
import { LATEST_GENERATION, Policies } from '../policy/policies.js';
import type { PolicyDocument } from '../policy/policy-schema.js';
import type { Policy } from '../policy/policy.js';
import { AccessWriter } from './access-writer.js';
import { selectCustomersDueToChange } from './decisions.store.js';
import { selectPayersBehindPolicy } from './sources.store.js';
import { emptyUpdate } from './next-sources.js';

const BATCH_SIZE = 500;
const PAYERS_BEHIND_POLICY = selectPayersBehindPolicy(LATEST_GENERATION, BATCH_SIZE);

/** Records the changes of access that no event causes: a new policy, and the passing of time. */
@Injectable()
export class AccessSweeps implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly access: AccessWriter,
    private readonly cache: AccessCache,
    private readonly jobs: Jobs,
    private readonly clock: Clock,
  ) {}

  onModuleInit(): void {
    // Both handlers select their rows again under the lock, since another worker may have done them.
    this.jobs.register({
      queue: MAINTENANCE,
      name: 'apply-policy',
      due: () => PAYERS_BEHIND_POLICY,
      handle: () =>
        this.underLock(async (tx, policy) => ({ payers: await this.applyPolicy(tx, policy) })),
    });
    this.jobs.register({
      queue: MAINTENANCE,
      name: 'expire-access',
      due: () => this.customersDueToChange(),
      handle: () =>
        this.underLock(async (tx, policy) => ({
          customers: await this.recordPassingTime(tx, policy),
        })),
    });
  }

  /** Gives the document's generation. Needs the apply lock. */
  async installPolicy(tx: Transaction, document: PolicyDocument): Promise<number> {
    const { before, after } = await this.policies.install(tx, document, this.clock.now());
    // Lookups find sources by their stored owner. A new rule for ids changes the owners, so every
    // source is rewritten now. Any other change is left to the apply-policy job.
    if (before.customerKey !== after.customerKey) await renameCustomers(tx, after.customerKey);
    if (
      before.customerKey !== after.customerKey ||
      before.clientReferenceId !== after.clientReferenceId
    )
      while ((await this.applyPolicy(tx, after)) > 0);
    if (before !== after) tx.afterCommit(() => this.cache.changed([]));
    return after.generation;
  }

  private customersDueToChange(): string {
    return selectCustomersDueToChange(this.clock.nowSeconds(), BATCH_SIZE);
  }

  private async recordPassingTime(tx: Transaction, policy: Policy): Promise<number> {
    const rows = await tx.query<{ customer: string }>(this.customersDueToChange());
    const customers = rows.map(({ customer }) => customer);
    await noteTime(tx, this.clock.nowSeconds());
    await this.access.recordPassingTime(tx, customers, policy);
    return customers.length;
  }

  /** Rewrites one batch of the sources that an older policy left, and counts their payers. */
  private async applyPolicy(tx: Transaction, policy: Policy): Promise<number> {
    const rows = await tx.query<{ payer: string }>(PAYERS_BEHIND_POLICY);
    const payers = distinct(rows.map(({ payer }) => payer));
    const evidence = [`policy:${policy.generation}`];
    const updates = payers.map((id) => emptyUpdate(id, evidence));
    await this.access.record(tx, updates, policy);
    return payers.length;
  }

  private underLock<T>(work: (tx: Transaction, policy: Policy) => Promise<T>): Promise<T> {
    return this.database.transaction(async (tx) => {
      await takeLock(tx, 'apply');
      return work(tx, await this.policies.inForce(tx));
    });
  }
}
