import { Module } from '@nestjs/common';
import { AlertsModule } from '@ledgerhook/alerts';
import { BillingModule } from '@ledgerhook/billing';
import { EntitlementsModule } from '@ledgerhook/entitlements';
import { BalanceTransactions } from '@ledgerhook/stripe';
import { ManualMatches } from './matching/manual-matches.js';
import { Matcher } from './matching/matcher.js';
import { PayoutMatchesController } from './matching/payout-matches.controller.js';
import { Itemiser } from './payouts/itemiser.js';
import { PayoutsController } from './payouts/payouts.controller.js';
import { ReportsController } from './reports/reports.controller.js';
import { Reports } from './reports/reports.js';
import { StatementsController } from './statements/statements.controller.js';
import { Statements } from './statements/statements.js';

@Module({
  imports: [AlertsModule, BillingModule, EntitlementsModule],
  controllers: [
    PayoutMatchesController,
    PayoutsController,
    ReportsController,
    StatementsController,
  ],
  providers: [BalanceTransactions, ManualMatches, Itemiser, Matcher, Reports, Statements],
})
export class BankModule {}
