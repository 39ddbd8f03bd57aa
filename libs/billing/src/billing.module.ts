import { Module } from '@nestjs/common';
import { EntitlementsModule } from '@ledgerhook/entitlements';
import { OutboxModule } from '@ledgerhook/outbox';
import { StripeApi } from '@ledgerhook/stripe';
import { Billing } from './billing.js';
import { Checkouts } from './purchases/checkouts.js';
import { Reviews } from './reads/reviews.js';
import { StripeReads } from './reads/stripe-reads.js';

@Module({
  imports: [EntitlementsModule, OutboxModule],
  providers: [Billing, Checkouts, Reviews, StripeReads, StripeApi],
  exports: [Billing, Checkouts, StripeReads, StripeApi],
})
export class BillingModule {}
