import { Module } from '@nestjs/common';
import { Alerts } from './alerts.js';
import { DeliveryLog } from './delivery-log.js';
import { RouteKeeper } from './destinations/route-keeper.js';
import { Pruner } from './pruner.js';
import { Relay } from './relay.js';

@Module({
  providers: [Alerts, DeliveryLog, Pruner, Relay, RouteKeeper],
  exports: [Alerts, DeliveryLog],
})
export class OutboxModule {}
