import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiNotFoundResponse, ApiTags } from '@nestjs/swagger';
import { OpenTo } from '@ledgerhook/auth';
import type { Balance, Usage } from '@ledgerhook/client';
import { Operation, validId, validInput } from '@ledgerhook/platform';
import { Credits } from './credits.js';
import { Ledger } from './ledger/ledger.js';
import { UsageQuery } from './ledger/usage.dto.js';

@ApiTags('Credits')
@ApiNotFoundResponse({ description: 'The policy has no credits or allowance of this name.' })
@OpenTo('application')
@Controller('v1/customers/:id/credits/:name')
export class CreditsController {
  constructor(
    private readonly credits: Credits,
    private readonly ledger: Ledger,
  ) {}

  @Get()
  @Operation('getBalance', 'What a customer has left to spend')
  balance(
    @Param('id', validId) id: string,
    @Param('name', validId) name: string,
  ): Promise<Balance> {
    return this.credits.balance(id, name);
  }

  @Get('usage')
  @Operation('getUsage', 'What a customer spent in a period, and how much of it was overage')
  usage(
    @Param('id', validId) id: string,
    @Param('name', validId) name: string,
    @Query(validInput) { from, to }: UsageQuery,
  ): Promise<Usage> {
    return this.ledger.usage(id, name, from, to);
  }
}
