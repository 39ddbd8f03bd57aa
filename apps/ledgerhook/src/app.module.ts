import { Module, type DynamicModule } from '@nestjs/common';
import { AlertsModule } from '@ledgerhook/alerts';
import { AuthModule } from '@ledgerhook/auth';
import { BankModule } from '@ledgerhook/bank';
import { BillingModule } from '@ledgerhook/billing';
import { CreditsModule } from '@ledgerhook/credits';
import { EntitlementsModule } from '@ledgerhook/entitlements';
import { MonitoringModule } from '@ledgerhook/monitoring';
import { OutboxModule } from '@ledgerhook/outbox';
import { PlatformModule, type Platform } from '@ledgerhook/platform';
import { PrivacyModule } from '@ledgerhook/privacy';
import { ReconciliationModule } from '@ledgerhook/reconciliation';
import { ReportingModule } from '@ledgerhook/reporting';
import { StripeActionsModule } from '@ledgerhook/stripe-actions';
import { WebhookModule } from '@ledgerhook/webhook';
import { Settings } from '@ledgerhook/settings';

@Module({})
export class AppModule {
  static register(settings: Settings, platform: Platform, further?: DynamicModule): DynamicModule {
    return {
      module: AppModule,
      global: true,
      providers: [{ provide: Settings, useValue: settings }],
      exports: [Settings],
      imports: [
        PlatformModule.register(platform),
        AuthModule,
        OutboxModule,
        AlertsModule,
        EntitlementsModule,
        CreditsModule,
        BillingModule,
        WebhookModule,
        ReconciliationModule,
        BankModule,
        StripeActionsModule,
        MonitoringModule,
        PrivacyModule,
        ReportingModule,
        ...(further ? [further] : []),
      ],
    };
  }
}
