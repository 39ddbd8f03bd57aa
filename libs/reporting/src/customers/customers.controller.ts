import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { loadSources, Policies } from '@ledgerhook/entitlements';
import {
  ChoiceField,
  Database,
  distinct,
  Operation,
  pageOf,
  PageQuery,
  validId,
  validInput,
  type Page,
} from '@ledgerhook/platform';
import { CustomerDetails, type CustomerDetail } from './customer-detail.js';
import { loadTimeline, type TimelineEntry } from './timeline.store.js';

class TimelineQuery extends PageQuery {
  @ChoiceField(['oldest', 'newest'], { optional: true, description: '`oldest` if left out.' })
  first: 'oldest' | 'newest' = 'oldest';
}

@ApiTags('Customers')
@Controller('v1/admin/customers/:id')
export class CustomersController {
  constructor(
    private readonly details: CustomerDetails,
    private readonly policies: Policies,
    private readonly database: Database,
  ) {}

  @Get()
  @Operation(
    'getCustomerDetail',
    'A customer’s access, the reasons for it, and what may fix a problem',
  )
  detail(@Param('id', validId) id: string): Promise<CustomerDetail> {
    return this.details.load(id);
  }

  @Get('timeline')
  @Operation(
    'getCustomerTimeline',
    'Each event and action, what it changed, and the windows that followed',
  )
  async timeline(
    @Param('id', validId) id: string,
    @Query(validInput) { cursor, limit, first }: TimelineQuery,
  ): Promise<Page<TimelineEntry>> {
    const sources = await loadSources(this.database, [id]);
    const owners = distinct([id, ...sources.map(({ owner }) => owner)]);
    const payers = distinct([id, ...sources.map(({ payer }) => payer)]);
    const offset = Number(cursor ?? 0);
    const policy = await this.policies.inForce(this.database);
    const entries = await loadTimeline(
      this.database,
      policy,
      owners,
      payers,
      first,
      offset,
      limit + 1,
    );
    return pageOf(entries, limit, () => offset + limit);
  }
}
