import { Controller, Get, Param } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { OpenTo } from '@ledgerhook/auth';
import { loadOutlooks } from '@ledgerhook/billing';
import type { CustomerSummary } from '@ledgerhook/client';
import { Credits } from '@ledgerhook/credits';
import { loadViews, Policies } from '@ledgerhook/entitlements';
import { Clock, Database, Operation, validId } from '@ledgerhook/platform';
import { earliestChange, heldPlans } from './held-plans.js';

@ApiTags('Plans')
@OpenTo('application')
@Controller('v1/customers')
export class SummaryController {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly credits: Credits,
    private readonly clock: Clock,
  ) {}

  @Get(':id')
  @Operation(
    'getCustomer',
    'All that a billing page needs: plans, a scheduled change, features and balances',
  )
  async summary(@Param('id', validId) customer: string): Promise<CustomerSummary> {
    const view = (await loadViews(this.database, this.policies, [customer]))[0]!;
    const { sources, policy } = view;
    const at = view.present(this.clock.nowMs());
    const subscriptions = sources.flatMap(({ id, type }) => (type === 'subscription' ? id : []));
    const [outlooks, balances] = await Promise.all([
      loadOutlooks(this.database, subscriptions, policy, at),
      this.credits.balances(customer),
    ]);
    const { overdue, features } = view.entitlements(at);
    return {
      customer,
      plans: heldPlans(sources, outlooks, policy, at),
      scheduledChange: earliestChange(outlooks),
      overdue,
      features,
      balances,
    };
  }
}
