import { Module } from '@nestjs/common';
import { EntitlementsModule } from '@ledgerhook/entitlements';
import { OutboxModule } from '@ledgerhook/outbox';
import { StripeApi } from '@ledgerhook/stripe';
import { Billing } from './billing.js';
import { StripeReads } from './reads/stripe-reads.js';

@Module({
  imports: [EntitlementsModule, OutboxModule],
  providers: [Billing, StripeReads, StripeApi],
  exports: [Billing, StripeReads],
})
export class BillingModule {}
