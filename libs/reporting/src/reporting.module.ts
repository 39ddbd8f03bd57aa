import { Module } from '@nestjs/common';
import { AlertsModule } from '@ledgerhook/alerts';
import { CreditsModule } from '@ledgerhook/credits';
import { EntitlementsModule } from '@ledgerhook/entitlements';
import { OutboxModule } from '@ledgerhook/outbox';
import { WebhookModule } from '@ledgerhook/webhook';
import { CustomersModule } from '@ledgerhook/customers';
import { CustomersController } from './customers/customers.controller.js';
import { CustomerDetails } from './customers/customer-detail.js';
import { DeadLettersController } from './dead-letters.controller.js';
import { OverviewController } from './overview.controller.js';
import { StatusController } from './status.controller.js';
import { Summaries } from './summary/summaries.js';
import { SummaryController } from './summary/summary.controller.js';
import { CustomerListController } from './customers/customer-list.controller.js';

@Module({
  imports: [
    AlertsModule,
    CreditsModule,
    CustomersModule,
    EntitlementsModule,
    OutboxModule,
    WebhookModule,
  ],
  controllers: [
    CustomerListController,
    CustomersController,
    DeadLettersController,
    OverviewController,
    StatusController,
    SummaryController,
  ],
  providers: [CustomerDetails, Summaries],
})
export class ReportingModule {}
