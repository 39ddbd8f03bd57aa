import { Controller, Get, Param, Query } from '@nestjs/common';
import {
  ApiBearerAuth,
  ApiNotFoundResponse,
  ApiOkResponse,
  ApiOperation,
  ApiParam,
  ApiQuery,
  ApiTags,
} from '@nestjs/swagger';
import { OpenTo, shapes, validId } from '@ledgerhook/platform';
import type { Answer, Entitlements } from './answers.js';
import { parseLookupQuery } from './lookup-query.js';
import { ANSWER, ENTITLEMENTS } from './lookup.schemas.js';
import { Lookups } from './lookups.js';

@ApiTags('Entitlements')
@ApiBearerAuth()
@ApiParam({ name: 'id', description: 'A Stripe customer id, or your own id for the customer.' })
@ApiQuery({ name: 'at', required: false, schema: shapes.moment, description: 'Now, if left out.' })
@OpenTo('application')
@Controller('v1/customers/:id/entitlements')
export class LookupsController {
  constructor(private readonly lookups: Lookups) {}

  @Get()
  @ApiOperation({ summary: 'Everything that a customer may use' })
  @ApiOkResponse({ schema: ENTITLEMENTS })
  all(
    @Param('id', validId) id: string,
    @Query() query: Record<string, unknown>,
  ): Promise<Entitlements> {
    return this.lookups.all(id, parseLookupQuery(query, ['at']).at);
  }

  @Get(':feature')
  @ApiOperation({ summary: 'Whether a customer may use one feature' })
  @ApiQuery({
    name: 'quantity',
    required: false,
    schema: shapes.whole,
    description: 'The total wanted.',
  })
  @ApiOkResponse({ schema: ANSWER })
  @ApiNotFoundResponse({ description: 'The policy does not name this feature.' })
  feature(
    @Param('id', validId) id: string,
    @Param('feature', validId) feature: string,
    @Query() query: Record<string, unknown>,
  ): Promise<Answer> {
    const { at, quantity } = parseLookupQuery(query, ['at', 'quantity']);
    return this.lookups.feature(id, feature, at, quantity);
  }
}
