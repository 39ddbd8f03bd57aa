import { Module } from '@nestjs/common';
import { BillingModule } from '@ledgerhook/billing';
import { EntitlementsModule } from '@ledgerhook/entitlements';
import { OutboxModule } from '@ledgerhook/outbox';
import { WebhookModule } from '@ledgerhook/webhook';
import { Comparer } from './comparer.js';
import { Reconciliations } from './reconciliations.js';
import { Runner } from './runner.js';
import { Steps } from './steps.js';

@Module({
  imports: [BillingModule, EntitlementsModule, OutboxModule, WebhookModule],
  providers: [Comparer, Reconciliations, Runner, Steps],
  exports: [Reconciliations],
})
export class ReconciliationModule {}
