import { Module, type DynamicModule } from '@nestjs/common';
import { BankModule, PayoutsController, ReportsController } from '@ledgerhook/bank';
import { BillingModule, Difference } from '@ledgerhook/billing';
import {
  CachedLookups,
  ChecksController,
  CreditEntry,
  CreditsController,
  EntitlementsModule,
  LookupsController,
  OfrepController,
} from '@ledgerhook/entitlements';
import {
  ActivityController,
  AlertsController,
  AuditEntry,
  CheckoutsController,
  CustomersController,
  DataController,
  DataModule,
  OverridesController,
  EventsController,
  MessagesController,
  ObjectsController,
  PayloadsController,
  PayoutMatchesController,
  DeadLettersController,
  DossierController,
  OverviewController,
  ReconciliationsController,
  SessionController,
  SignInController,
  StatementsController,
  StatusController,
  StripeActionsController,
  StripeActionsModule,
  StripeOperation,
  WatchingModule,
} from '@ledgerhook/operations';
import { AlertRecord, OutboxModule } from '@ledgerhook/outbox';
import { PlatformModule, type Platform } from '@ledgerhook/platform';
import { Reconciliation, ReconciliationModule } from '@ledgerhook/reconciliation';
import { StoredEvent, WebhookController, WebhookModule } from '@ledgerhook/webhook';

export const ENTITIES = [
  StoredEvent,
  Difference,
  AlertRecord,
  CreditEntry,
  AuditEntry,
  StripeOperation,
  Reconciliation,
];

const API = [
  WebhookController,
  LookupsController,
  OfrepController,
  ChecksController,
  CreditsController,
  CheckoutsController,
  CustomersController,
  OverridesController,
  StatusController,
  ActivityController,
  AlertsController,
  EventsController,
  ObjectsController,
  StripeActionsController,
  MessagesController,
  DataController,
  PayoutsController,
  PayloadsController,
  PayoutMatchesController,
  StatementsController,
  ReportsController,
  ReconciliationsController,
  DeadLettersController,
  DossierController,
  OverviewController,
  SignInController,
  SessionController,
];

@Module({})
export class AppModule {
  /** A worker listens too, but only for its health checks and its metrics. */
  static register(platform: Platform): DynamicModule {
    return {
      module: AppModule,
      imports: [
        PlatformModule.register(platform),
        WebhookModule,
        BankModule,
        BillingModule,
        StripeActionsModule,
        DataModule,
        EntitlementsModule,
        OutboxModule,
        ReconciliationModule,
        WatchingModule,
      ],
      ...(platform.settings.role !== 'worker' && { controllers: API, providers: [CachedLookups] }),
    };
  }
}
