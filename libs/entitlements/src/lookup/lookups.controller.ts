import { Controller, Get, HttpCode, Post } from '@nestjs/common';
import { ApiBody, ApiHeader, ApiParam, ApiQuery, ApiTags } from '@nestjs/swagger';
import { Direct, OpenTo } from '@ledgerhook/auth';
import type {
  Changes,
  ServiceAnswer,
  ServiceAnswers,
  ServiceEntitlements,
} from '@ledgerhook/client';
import { checkedId, Operation } from '@ledgerhook/platform';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { ChangeFeed } from './change-feed.js';
import { isoOfMoment, type Holdings } from './customer-view.js';
import { ChangesQuery, ChecksRequest, EntitlementsQuery, FeatureQuery } from './lookup.dto.js';
import { answerOf, Lookups, serializedOnce, type Json } from './lookups.js';
import {
  readChangesQuery,
  readChecks,
  readEntitlementsQuery,
  readFeatureQuery,
  readFreshness,
} from './read-lookup.js';

type LookupRequest = FastifyRequest<{
  Params: { id: string; feature: string };
  Querystring: Record<string, unknown>;
}>;

const CUSTOMER_ID = {
  name: 'id',
  type: String,
  description: 'A Stripe customer id, or your own id for the customer.',
};

const toJson = serializedOnce<ServiceAnswer | Holdings>();

@ApiTags('Entitlements')
@ApiHeader({
  name: 'Ledgerhook-Max-Age-Ms',
  required: false,
  description: 'Take in every change that is older than this many milliseconds.',
})
@ApiHeader({
  name: 'Ledgerhook-Cursor',
  required: false,
  description: 'For a lookup: take in every change up to this cursor of /v1/changes.',
})
@OpenTo('application')
@Controller('v1')
export class LookupsController {
  constructor(
    private readonly lookups: Lookups,
    private readonly feed: ChangeFeed,
  ) {}

  @Get('customers/:id/entitlements')
  @Direct()
  @Operation('getEntitlements', 'Everything that a customer may use')
  @ApiParam(CUSTOMER_ID)
  @ApiQuery({ type: EntitlementsQuery })
  all(request: LookupRequest, reply: FastifyReply): Json<ServiceEntitlements> {
    const id = checkedId(request.params.id, 'id');
    const { at } = readEntitlementsQuery(request.query);
    return this.lookups.serve(reply, [id], at, ([reading]) => {
      const holdings = toJson(reading!.view.holdings(reading!.at));
      return `{"at":"${isoOfMoment(reading!.at)}",${holdings.slice(1)}`;
    });
  }

  @Get('customers/:id/entitlements/:feature')
  @Direct()
  @Operation('checkEntitlement', 'Whether a customer may use one feature', {
    404: 'The policy does not name this feature.',
  })
  @ApiParam(CUSTOMER_ID)
  @ApiParam({ name: 'feature', type: String })
  @ApiQuery({ type: FeatureQuery })
  feature(request: LookupRequest, reply: FastifyReply): Json<ServiceAnswer> {
    const id = checkedId(request.params.id, 'id');
    const feature = checkedId(request.params.feature, 'feature');
    const { at, quantity } = readFeatureQuery(request.query);
    return this.lookups.serve(reply, [id], at, ([reading]) =>
      toJson(answerOf(reading!, feature, quantity)),
    );
  }

  @Post('entitlements/check')
  @Direct()
  @OpenTo('viewer')
  @HttpCode(200)
  @Operation('checkEntitlements', 'Up to 1,000 checks at once, answered in their order', {
    404: 'The policy does not name one of the features.',
  })
  @ApiBody({ type: ChecksRequest })
  check(request: FastifyRequest, reply: FastifyReply): Json<ServiceAnswers> {
    const checks = readChecks(request.body);
    const customers = checks.map(({ customer }) => customer);
    return this.lookups.serve(reply, customers, undefined, (readings) => {
      const answers = checks.map(({ feature, quantity }, index) =>
        toJson(answerOf(readings[index]!, feature, quantity)),
      );
      return `{"data":[${answers.join(',')}]}`;
    });
  }

  @Get('changes')
  @Direct()
  @Operation('listChanges', 'Which customers’ answers have changed, for a cache to follow')
  @ApiQuery({ type: ChangesQuery })
  changes(request: LookupRequest, reply: FastifyReply): Promise<Changes> {
    const { cursor, follower } = readChangesQuery(request.query);
    const { since } = readFreshness(request);
    const hungUp = new AbortController();
    reply.raw.once('close', () => reply.raw.writableEnded || hungUp.abort());
    reply.header('cache-control', 'no-store');
    return this.feed.next({ cursor, since }, hungUp.signal, follower);
  }
}
