import { Injectable } from '@nestjs/common';
import { countLiveSubscriptions, loadObjects, StripeFetches } from '@ledgerhook/billing';
import { loadSources, Policies } from '@ledgerhook/entitlements';
import { Clock, Database, distinct } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { customerSteps, planOfAccounts, type AccountState, type RunPlan } from './plan.js';
import { loadCursors, type RunRequest } from './runs.store.js';

/** Loads what `plan.ts` needs to choose a run's steps. */
@Injectable()
export class Planner {
  constructor(
    private readonly database: Database,
    private readonly fetches: StripeFetches,
    private readonly policies: Policies,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  async plan({ scope, dryRun, customer }: RunRequest): Promise<RunPlan> {
    if (customer !== null) return { scope, steps: await this.stepsOfCustomer(customer), notes: [] };
    const { importCutoff } = await this.policies.inForce(this.database);
    const now = this.clock.nowSeconds();
    const accounts = this.settings.stripeAccounts.reachable;
    // Half of one night's share of the budget, divided among the accounts.
    const pagesANight = Math.ceil((await this.fetches.budget()).allowed / 30 / 2 / accounts.length);
    const states: AccountState[] = [];
    for (const account of accounts) {
      const cursors = await loadCursors(this.database, account);
      const liveSubscriptions = await countLiveSubscriptions(this.database, account);
      states.push({ account, now, cursors, importCutoff, dryRun, liveSubscriptions, pagesANight });
    }
    return planOfAccounts(scope, states);
  }

  /** `customer` may be the application's id, for which several Stripe customers can pay. */
  private async stepsOfCustomer(customer: string): Promise<RunPlan['steps']> {
    const sources = await loadSources(this.database, [customer]);
    const objects = await loadObjects(this.database, [customer, ...sources.map(({ id }) => id)]);
    const payers = distinct(objects.map(({ links }) => links.customer));
    const accountOf = (payer: string): string =>
      objects.find(({ links }) => links.customer === payer)?.account ??
      this.settings.stripeAccounts.reachable[0]!;
    return (payers.length > 0 ? payers : [customer]).flatMap((payer) =>
      customerSteps(accountOf(payer), payer),
    );
  }
}
