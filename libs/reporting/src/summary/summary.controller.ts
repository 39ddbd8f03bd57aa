import { Controller, Get, Param } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { OpenTo } from '@ledgerhook/auth';
import type { CustomerSummary } from '@ledgerhook/client';
import { Operation, validId } from '@ledgerhook/platform';
import { Summaries } from './summaries.js';

@ApiTags('Plans')
@OpenTo('application')
@Controller('v1/customers')
export class SummaryController {
  constructor(private readonly summaries: Summaries) {}

  @Get(':id')
  @Operation(
    'getCustomer',
    'All that a billing page needs: plans, a scheduled change, features and balances',
  )
  summary(@Param('id', validId) customer: string): Promise<CustomerSummary> {
    return this.summaries.of(customer);
  }
}
