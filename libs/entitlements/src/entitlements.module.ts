import { Module } from '@nestjs/common';
import { AlertsModule } from '@ledgerhook/alerts';
import { OutboxModule } from '@ledgerhook/outbox';
import { CustomersModule } from '@ledgerhook/customers';
import { AccessSweeps } from './access/access-sweeps.js';
import { AccessWriter } from './access/access-writer.js';
import { Heartbeat } from './deploys/heartbeat.js';
import { PolicyInstaller } from './deploys/policy-installer.js';
import { PolicyController } from './deploys/policy.controller.js';
import { AccessCache } from './lookup/access-cache.js';
import { ChangeFeed } from './lookup/change-feed.js';
import { LookupsController } from './lookup/lookups.controller.js';
import { Lookups } from './lookup/lookups.js';
import { OfrepController } from './ofrep/ofrep.controller.js';
import { OverridesController } from './operators/overrides.controller.js';
import { Overrides } from './operators/overrides.js';
import { Policies } from './policy/policies.js';
import { CustomerIds } from './operators/customer-ids.js';
import { CustomerLinks } from './operators/links.js';
import { OperatorActions } from './operators/operator-actions.js';
import { Listing } from './listing/listing.js';
import { PlansController } from './policy/plans.controller.js';
import { TrialReminders } from './trials/trial-reminders.js';
import { TrialsController } from './trials/trials.controller.js';
import { Trials } from './trials/trials.js';

@Module({
  imports: [AlertsModule, CustomersModule, OutboxModule],
  controllers: [
    PolicyController,
    LookupsController,
    OfrepController,
    OverridesController,
    PlansController,
    TrialsController,
  ],
  providers: [
    Heartbeat,
    PolicyInstaller,
    AccessCache,
    AccessSweeps,
    AccessWriter,
    ChangeFeed,
    CustomerIds,
    CustomerLinks,
    OperatorActions,
    Listing,
    Lookups,
    Overrides,
    Policies,
    TrialReminders,
    Trials,
  ],
  exports: [
    AccessCache,
    AccessWriter,
    CustomerIds,
    CustomerLinks,
    OperatorActions,
    Overrides,
    Policies,
  ],
})
export class EntitlementsModule {}
