import {
  ConflictException,
  Controller,
  Get,
  HttpCode,
  NotFoundException,
  Param,
  Post,
  Query,
} from '@nestjs/common';
import {
  ApiBearerAuth,
  ApiConflictResponse,
  ApiOkResponse,
  ApiOperation,
  ApiProperty,
  ApiPropertyOptional,
  ApiTags,
} from '@nestjs/swagger';
import {
  DELIVERY_STATES,
  DeliveryLog,
  MESSAGE_TYPES,
  type DeliveryState,
  type DeliveryView,
} from '@ledgerhook/outbox';
import {
  described,
  object,
  PageQuery,
  ROW_ID,
  shapes,
  validInput,
  type Page,
} from '@ledgerhook/platform';
import { Type } from 'class-transformer';
import { IsIn, IsInt, IsOptional, Max, Min } from 'class-validator';

const { text, flag, whole, moment, anything, orNull, listOf, pageOf } = shapes;

const DESTINATION_ID_MAX = 2 ** 31 - 1;
const DESTINATION = { type: Number, description: 'The `destination.id` of a delivery.' };
const REMOVED = 'Its destination was removed. List that URL in the policy file again first.';

const DELIVERY = object({
  id: whole,
  webhookId: text,
  type: { ...text, enum: [...MESSAGE_TYPES] },
  data: anything,
  createdAt: moment,
  destination: object({
    id: whole,
    url: described(text, 'The scheme, host and port alone: the rest may hold secrets.'),
    secretEnv: text,
    removed: flag,
  }),
  state: { ...text, enum: [...DELIVERY_STATES] },
  reason: described(orNull(text), 'Why it is dead or still pending.'),
  attempts: listOf(object({ at: moment, status: orNull(whole), error: orNull(text) })),
  nextAttemptAt: orNull(moment),
  finishedAt: orNull(moment),
});

function IsDestinationId(): PropertyDecorator {
  return (target, key) => {
    for (const check of [Type(() => Number), IsInt(), Min(1), Max(DESTINATION_ID_MAX)]) {
      check(target, key);
    }
  };
}

class DeliveriesQuery extends PageQuery {
  @ApiPropertyOptional({ enum: DELIVERY_STATES })
  @IsOptional()
  @IsIn(DELIVERY_STATES)
  state?: DeliveryState;

  @ApiPropertyOptional(DESTINATION)
  @IsOptional()
  @IsDestinationId()
  destination?: number;
}

class ReplayQuery {
  @ApiPropertyOptional(DESTINATION)
  @IsOptional()
  @IsDestinationId()
  destination?: number;
}

class DiscardQuery {
  @ApiProperty(DESTINATION)
  @IsDestinationId()
  destination!: number;
}

@ApiTags('Operations')
@ApiBearerAuth()
@Controller('v1/admin/deliveries')
export class MessagesController {
  constructor(private readonly deliveries: DeliveryLog) {}

  @Get()
  @ApiOperation({ summary: 'Each message for each destination, newest first, with its attempts' })
  @ApiOkResponse({ schema: pageOf(DELIVERY) })
  list(@Query(validInput) query: DeliveriesQuery): Promise<Page<DeliveryView>> {
    return this.deliveries.list(query);
  }

  @Post('replay')
  @HttpCode(200)
  @ApiOperation({ summary: 'Send every dead delivery again, but for removed destinations' })
  @ApiOkResponse({ schema: object({ replayed: whole }) })
  async replayDead(@Query(validInput) { destination }: ReplayQuery): Promise<{ replayed: number }> {
    return { replayed: await this.deliveries.replayDead(destination) };
  }

  @Post('discard')
  @HttpCode(200)
  @ApiOperation({ summary: "Delete one destination's dead deliveries for good" })
  @ApiOkResponse({ schema: object({ discarded: whole }) })
  async discard(@Query(validInput) { destination }: DiscardQuery): Promise<{ discarded: number }> {
    return { discarded: await this.deliveries.discardDead(destination) };
  }

  @Post(':id/replay')
  @HttpCode(200)
  @ApiOperation({ summary: 'Send one delivery again, under the same webhook-id; in any state' })
  @ApiOkResponse({ schema: DELIVERY })
  @ApiConflictResponse({ description: REMOVED })
  async replay(@Param('id') id: string): Promise<DeliveryView> {
    const delivery = ROW_ID.test(id) ? await this.deliveries.replay(Number(id)) : null;
    if (!delivery) throw new NotFoundException('There is no delivery of this id.');
    if (delivery.destination.removed) throw new ConflictException(REMOVED);
    return delivery;
  }
}
