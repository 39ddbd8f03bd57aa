import { Controller, HttpCode, Post } from '@nestjs/common';
import {
  ApiBadRequestResponse,
  ApiBody,
  ApiHeader,
  ApiNotFoundResponse,
  ApiOkResponse,
  ApiParam,
  ApiResponse,
  ApiTags,
} from '@nestjs/swagger';
import { Direct, OpenTo } from '@ledgerhook/auth';
import { Operation } from '@ledgerhook/platform';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Lookups, type Json, type Reading } from '../lookup/lookups.js';
import { isId } from '../lookup/read-lookup.js';
import { EvaluationRequest, readContext } from './context.js';
import { EvaluationError, EvaluationFailure, refusalOf } from './failure.js';
import type { Flag, Flags } from './flag.js';
import { flagJson, flagsReply } from './replies.js';

/** The routes parse their own bodies, so that a bad one gets the protocol's PARSE_ERROR. */
type RawRequest = FastifyRequest<{ Body: Buffer | undefined; Params: { key: string } }>;

@ApiTags('OpenFeature')
@OpenTo('application', 'viewer')
@Controller('ofrep/v1/evaluate/flags')
export class OfrepController {
  constructor(private readonly lookups: Lookups) {}

  @Post()
  @HttpCode(200)
  @Direct({ rawBody: true })
  @Operation('evaluateFlags', 'Every feature of a customer, as OpenFeature flags')
  @ApiHeader({ name: 'If-None-Match', required: false })
  @ApiBody({ type: EvaluationRequest })
  @ApiOkResponse({ headers: { ETag: { schema: { type: 'string' } } } })
  @ApiResponse({ status: 304, description: 'The flags are still those of the given ETag.' })
  @ApiBadRequestResponse({ type: EvaluationError })
  all(request: RawRequest, reply: FastifyReply): Json<Flags> {
    return this.evaluate(request, reply, (reading, quantity) => {
      const { body, etag } = flagsReply(reading, quantity);
      reply.header('etag', etag);
      // The header may list several tags, and a proxy that compresses puts "W/" before ours.
      if (!request.headers['if-none-match']?.includes(etag)) return body;
      reply.status(304).removeHeader('content-type');
      return '';
    });
  }

  @Post(':key')
  @HttpCode(200)
  @Direct({ rawBody: true })
  @Operation('evaluateFlag', 'One feature of a customer, as an OpenFeature flag', {
    200: 'Also for a refusal, with `value: false`.',
  })
  @ApiParam({ name: 'key', type: String })
  @ApiBody({ type: EvaluationRequest })
  @ApiBadRequestResponse({ type: EvaluationError })
  @ApiNotFoundResponse({ type: EvaluationError, description: 'The policy names no such feature.' })
  one(request: RawRequest, reply: FastifyReply): Json<Flag> {
    const { key } = request.params;
    return this.evaluate(request, reply, (reading, quantity) => {
      if (!isId(key)) throw new EvaluationFailure('FLAG_NOT_FOUND', 'No feature has such a name.');
      if (!reading.view.policy.names(key))
        throw new EvaluationFailure('FLAG_NOT_FOUND', `The policy names no feature "${key}".`);
      return flagJson(reading.view.answer(key, reading.at, quantity));
    });
  }

  private evaluate(
    request: RawRequest,
    reply: FastifyReply,
    write: (reading: Reading, quantity: number | undefined) => string,
  ): string | Promise<string> {
    try {
      const { targetingKey, quantity } = readContext(request.body);
      const json = this.lookups.serve(reply, [targetingKey], undefined, ([reading]) =>
        write(reading!, quantity),
      );
      return typeof json === 'string'
        ? json
        : json.catch((error: unknown) => refusalOf(error, reply));
    } catch (error) {
      return refusalOf(error, reply);
    }
  }
}
