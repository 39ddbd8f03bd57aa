import { Injectable } from '@nestjs/common';
import { loadOutlooks } from '@ledgerhook/billing';
import type { CustomerSummary } from '@ledgerhook/client';
import { Credits } from '@ledgerhook/credits';
import { loadViews, Policies } from '@ledgerhook/entitlements';
import { batchLoader, Clock, Database } from '@ledgerhook/platform';
import { earliestChange, heldPlans } from './held-plans.js';

/** Reads customers' summaries from PostgreSQL. Requests that arrive together share their queries. */
@Injectable()
export class Summaries {
  readonly of = batchLoader((customers) => this.load(customers));

  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly credits: Credits,
    private readonly clock: Clock,
  ) {}

  private async load(customers: readonly string[]): Promise<CustomerSummary[]> {
    const views = await loadViews(this.database, this.policies, customers);
    const nowMs = this.clock.nowMs();
    const subscriptions = views.flatMap((view) =>
      view.sources
        .filter(({ type }) => type === 'subscription')
        .map(({ id }) => [id, view.present(nowMs)] as const),
    );
    const [outlooks, balances] = await Promise.all([
      loadOutlooks(this.database, new Map(subscriptions), views[0]!.policy),
      Promise.all(customers.map((customer) => this.credits.balances(customer))),
    ]);
    return views.map((view, index) => {
      const { customer, sources, policy } = view;
      const at = view.present(nowMs);
      const { overdue, features } = view.entitlements(at);
      return {
        customer,
        plans: heldPlans(sources, outlooks, policy, at),
        scheduledChange: earliestChange(sources, outlooks),
        overdue,
        features,
        balances: balances[index]!,
      };
    });
  }
}
