import { ConflictException, Injectable } from '@nestjs/common';
import { audit } from '@ledgerhook/auth';
import type { Trial } from '@ledgerhook/client';
import {
  Clock,
  Database,
  DAY_SECONDS,
  distinct,
  InvalidFields,
  isoFromSeconds,
  takeLock,
  type Transaction,
} from '@ledgerhook/platform';
import { Any } from 'typeorm';
import { AccessWriter } from '../access/access-writer.js';
import { grantUpdate, newSourceId } from '../access/source.js';
import { TRIAL_ID_PREFIX, trialOf, trialPhases } from '../access/trials.js';
import { presentMoment } from '../lookup/access-timeline.js';
import { loadViews, withPast } from '../lookup/views.js';
import { CustomerIds, type Customer } from '../operators/customer-ids.js';
import { loadSuspensions } from '../operators/suspensions.js';
import { Policies } from '../policy/policies.js';
import { eligibility, type TrialFacts } from './eligibility.js';
import { StartedTrial } from './started-trial.entity.js';

// The same notice as Stripe gives for its own trials.
const REMINDER_SECONDS = 3 * DAY_SECONDS;

/** Trials that the application starts, with no card and no Stripe subscription. */
@Injectable()
export class Trials {
  constructor(
    private readonly database: Database,
    private readonly access: AccessWriter,
    private readonly ids: CustomerIds,
    private readonly policies: Policies,
    private readonly clock: Clock,
  ) {}

  start(caller: string, asked: string, plan: string, quantity: number): Promise<Trial> {
    return this.database.transaction(async (tx) => {
      // Of two requests at once, the second waits here, and then finds the first one's trial.
      await takeLock(tx, 'apply');
      const policy = await this.policies.inForce(tx);
      const length = policy.plan(plan)?.trial;
      if (!length)
        throw new InvalidFields({
          field: 'plan',
          rule: 'must be one that has a `trial` in the policy',
        });

      const customer = await this.ids.recipient(tx, asked);
      const ids = await this.idsOf(tx, customer);
      const facts = await this.loadFacts(tx, customer, ids);
      const now = presentMoment(facts.sources, this.clock.nowSeconds());
      const decided = eligibility(facts, { plan, quantity }, policy, now);
      if (decided.outcome === 'refused') throw new ConflictException(decided.why);
      if (decided.outcome === 'running') {
        const running = trialOf(decided.trial);
        return { plan: running.plan, endsAt: isoFromSeconds(running.endsAt) };
      }

      const id = newSourceId(TRIAL_ID_PREFIX);
      const endsAt = now + length;
      const phases = trialPhases(plan, quantity, now, endsAt);
      const source = grantUpdate({ id, payer: customer.id, phases }, now);
      const update = { id: customer.id, metadata: customer.metadata, sources: [source] };
      await this.access.record(tx, [{ ...update, evidence: [`start_trial:${id}`] }], policy);
      await tx.repository(StartedTrial).insert(
        ids.map((one) => ({
          customer: one,
          sourceId: id,
          endsAt,
          remindAt: one === customer.id ? endsAt - REMINDER_SECONDS : null,
        })),
      );
      const trial = { plan, endsAt: isoFromSeconds(endsAt) };
      const entry = { subject: id, customer: asked, detail: { ...trial, quantity } };
      await audit(tx, caller, { action: 'start_trial', ...entry }, this.clock.now());
      return trial;
    });
  }

  /** A Stripe customer that pays for several workspaces stands for none of them, so each has its own trial. */
  private async idsOf(tx: Transaction, { id, owners, payers }: Customer): Promise<string[]> {
    const ids = [id, ...owners];
    for (const payer of payers)
      if ((await this.ids.load(tx, payer)).owners.length === 1) ids.push(payer);
    return distinct(ids);
  }

  private async loadFacts(
    tx: Transaction,
    { id, owners }: Customer,
    ids: string[],
  ): Promise<TrialFacts> {
    const sources: TrialFacts['sources'] = [];
    for (const view of await loadViews(tx, this.policies, ids))
      if (view.sources.length > 0) sources.push(...(await withPast(tx, view)).sources);
    const holders = [id, ...owners];
    return {
      holders,
      sources,
      hadTrial: await tx.repository(StartedTrial).existsBy({ customer: Any(ids) }),
      isSuspended: (await loadSuspensions(tx, holders)).some(({ endsAt }) => endsAt === null),
    };
  }
}
