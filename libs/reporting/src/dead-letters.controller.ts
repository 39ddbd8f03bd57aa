import { Controller, Get } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { groupDeadDeliveries, type DeliveryGroup } from '@ledgerhook/outbox';
import { Database, Operation } from '@ledgerhook/platform';
import { groupDeadEvents, type EventGroup } from '@ledgerhook/webhook';

export interface DeadLetters {
  events: EventGroup[];
  deliveries: DeliveryGroup[];
}

@ApiTags('Operations')
@Controller('v1/admin/dead-letters')
export class DeadLettersController {
  constructor(private readonly database: Database) {}

  @Get()
  @Operation(
    'getDeadLetters',
    'Dead events and dead deliveries by cause; the 100 largest groups of each',
  )
  async groups(): Promise<DeadLetters> {
    return {
      events: await groupDeadEvents(this.database),
      deliveries: await groupDeadDeliveries(this.database),
    };
  }
}
