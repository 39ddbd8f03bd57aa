import { Module } from '@nestjs/common';
import { BillingModule } from '@ledgerhook/billing';
import { OutboxModule } from '@ledgerhook/outbox';
import { KeyPermissions } from './availability.js';
import { Performer } from './performer.js';
import { StripeActions } from './stripe-actions.js';

@Module({
  imports: [BillingModule, OutboxModule],
  providers: [KeyPermissions, Performer, StripeActions],
  exports: [KeyPermissions, StripeActions],
})
export class StripeActionsModule {}
