import { BullModule } from '@nestjs/bullmq';
import { Module } from '@nestjs/common';
import { DeliveriesController } from './deliveries.controller.js';
import { DELIVERIES_QUEUE, DeliveriesProcessor } from './delivery/deliveries.processor.js';
import { Housekeeping } from './housekeeping.js';
import { Outbox } from './outbox.js';

@Module({
  imports: [BullModule.registerQueue({ name: DELIVERIES_QUEUE })],
  controllers: [DeliveriesController],
  providers: [DeliveriesProcessor, Housekeeping, Outbox],
  exports: [Outbox],
})
export class OutboxModule {}
