import { Controller, HttpCode, Post, UnprocessableEntityException } from '@nestjs/common';
import { ApiBody, ApiParam, ApiTags } from '@nestjs/swagger';
import { Direct, OpenTo, TakesIdempotencyKey } from '@ledgerhook/auth';
import type { Reservation, Settlement, Spend } from '@ledgerhook/client';
import {
  checkedId,
  IntegerField,
  Operation,
  sendProblem,
  validIdempotencyKey,
  validInput,
} from '@ledgerhook/platform';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { unknownName } from '../balance/accounts.js';
import type { OperationOutcome } from '../balance/operations.js';
import { TTL_SECONDS_MAX } from '../balance/reservations.js';
import { SpendingService } from './spending.js';

const TTL_SECONDS_DEFAULT = 900;
const SHORT = 'The balance is short, and the reply has it as `balance`. The key stays unused.';

class SpendRequest {
  @IntegerField({ minimum: 1 })
  amount!: number;
}

class ReservationRequest extends SpendRequest {
  @IntegerField({
    minimum: 1,
    maximum: TTL_SECONDS_MAX,
    optional: true,
    description: `${TTL_SECONDS_DEFAULT} if left out.`,
  })
  ttlSeconds?: number;
}

class SettlementRequest {
  @IntegerField({ description: 'What the job used. 0 releases the reservation.' })
  used!: number;
}

type Request = FastifyRequest<{
  Params: { id: string; name: string };
  Headers: { 'idempotency-key'?: string };
}>;

/**
 * class-validator takes about as long as all the rest of a spend. So a body that has just these
 * fields, each a whole number from 1 to its maximum, is taken as it is. Any other goes to the DTO.
 */
function bodyOf<Body extends object>(
  { body }: Request,
  metatype: new () => Body,
  maximums: Record<keyof Body, number>,
): Body | Promise<Body> {
  const fields = Object.entries<number>(maximums);
  const given = (body ?? {}) as Record<string, number>;
  const isPlain =
    Object.keys(given).length === fields.length &&
    fields.every(
      ([name, max]) => Number.isInteger(given[name]) && given[name]! >= 1 && given[name]! <= max,
    );
  if (isPlain) return body as Body;
  return validInput.transform(Array.isArray(body) ? {} : body, {
    type: 'body',
    metatype,
  }) as Promise<Body>;
}

function targetOf({ params, headers }: Request): { id: string; name: string; key: string } {
  return {
    id: checkedId(params.id, 'id'),
    name: checkedId(params.name, 'name'),
    key: validIdempotencyKey(headers['idempotency-key']),
  };
}

function refuse(
  reply: FastifyReply,
  result: OperationOutcome,
  name: string,
  amount: number,
): FastifyReply {
  if (result.outcome === 'unknown_name') throw unknownName(name);
  if (result.outcome !== 'short')
    throw new UnprocessableEntityException(
      'This Idempotency-Key was used for another spend or reservation.',
    );
  const { balance } = result;
  const detail =
    balance === null
      ? `Another ${amount} would take this interval's use beyond what can be counted exactly.`
      : `The balance is ${balance}, which is short of ${amount}.`;
  sendProblem(reply, 409, detail, { balance });
  return reply;
}

@ApiTags('Credits')
@ApiParam({ name: 'id', type: String })
@OpenTo('application')
@Controller('v1')
export class SpendingController {
  constructor(private readonly spending: SpendingService) {}

  @Post('customers/:id/credits/:name/spend')
  @Direct()
  @HttpCode(200)
  @Operation('spendCredits', 'Spend all of an amount or none of it, once for each key', {
    404: 'The policy has no credits or allowance of this name.',
    409: SHORT,
  })
  @ApiParam({ name: 'name', type: String })
  @ApiBody({ type: SpendRequest })
  @TakesIdempotencyKey({ required: true })
  async spend(request: Request, reply: FastifyReply): Promise<Spend | FastifyReply> {
    const { id, name, key } = targetOf(request);
    const { amount } = await bodyOf(request, SpendRequest, { amount: Number.MAX_SAFE_INTEGER });
    const result = await this.spending.spend(id, name, amount, key);
    if (result.outcome !== 'done') return refuse(reply, result, name, amount);
    return { balance: result.request.balance, overage: result.request.overage };
  }

  @Post('customers/:id/credits/:name/reservations')
  @Direct()
  @Operation('reserveCredits', 'Hold an amount for a job, once for each key', {
    404: 'The policy has no credits or allowance of this name.',
    409: SHORT,
  })
  @ApiParam({ name: 'name', type: String })
  @ApiBody({ type: ReservationRequest })
  @TakesIdempotencyKey({ required: true })
  async reserve(request: Request, reply: FastifyReply): Promise<Reservation | FastifyReply> {
    const { id, name, key } = targetOf(request);
    const maximums = { amount: Number.MAX_SAFE_INTEGER, ttlSeconds: TTL_SECONDS_MAX };
    const { amount, ttlSeconds = TTL_SECONDS_DEFAULT } = await bodyOf(
      request,
      ReservationRequest,
      maximums,
    );
    const result = await this.spending.reserve(id, name, amount, key, ttlSeconds);
    if (result.outcome !== 'done') return refuse(reply, result, name, amount);
    const { reservation, balance, expiresAtMs } = result.request;
    reply.code(201);
    return { id: reservation!, balance, expiresAt: new Date(expiresAtMs!).toISOString() };
  }

  @Post('reservations/:id/settle')
  @Direct()
  @HttpCode(200)
  @Operation(
    'settleReservation',
    'Charge what a job used and release the rest. A repeat changes nothing',
    { 404: 'There is no such reservation.', 409: 'It has expired. Nothing was charged.' },
  )
  @ApiBody({ type: SettlementRequest })
  async settle(request: Request): Promise<Settlement> {
    const id = checkedId(request.params.id, 'id');
    const { used } = await bodyOf(request, SettlementRequest, { used: Number.MAX_SAFE_INTEGER });
    return this.spending.settle(id, used);
  }
}
