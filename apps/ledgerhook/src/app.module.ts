import { Module, type DynamicModule } from '@nestjs/common';
import { Difference } from '@ledgerhook/billing';
import { EntitlementsModule, LookupsController, OfrepController } from '@ledgerhook/entitlements';
import { EventsController, ObjectsController, StatusController } from '@ledgerhook/operations';
import { AlertRecord } from '@ledgerhook/outbox';
import { PlatformModule, type Platform } from '@ledgerhook/platform';
import { StoredEvent, WebhookController, WebhookModule } from '@ledgerhook/webhook';

export const ENTITIES = [StoredEvent, Difference, AlertRecord];

const API = [
  WebhookController,
  LookupsController,
  OfrepController,
  StatusController,
  EventsController,
  ObjectsController,
];

@Module({})
export class AppModule {
  /** A worker listens too, but only for its health checks. */
  static register(platform: Platform): DynamicModule {
    return {
      module: AppModule,
      imports: [PlatformModule.register(platform), WebhookModule, EntitlementsModule],
      controllers: platform.settings.role === 'worker' ? [] : API,
    };
  }
}
