import { Module } from '@nestjs/common';
import { BillingModule } from '@ledgerhook/billing';
import { EntitlementsModule } from '@ledgerhook/entitlements';
import { OutboxModule } from '@ledgerhook/outbox';
import { BalanceTransactions } from '@ledgerhook/stripe';
import { Matcher } from './matching/matcher.js';
import { Itemiser } from './payouts/itemiser.js';
import { Reports } from './reports/reports.js';
import { Statements } from './statements/statements.js';

@Module({
  imports: [BillingModule, EntitlementsModule, OutboxModule],
  providers: [BalanceTransactions, Itemiser, Matcher, Reports, Statements],
  exports: [Matcher, Reports, Statements],
})
export class BankModule {}
