import { Module } from '@nestjs/common';
import { BillingModule } from '@ledgerhook/billing';
import { CatchUp } from './catch-up.js';
import { InboxMeter } from './inbox-meter.js';
import { Inbox } from './inbox.js';
import { Intake } from './intake/intake.js';
import { PayloadKeys } from './payloads/payload-keys.js';
import { PayloadUpkeep } from './payloads/payload-upkeep.js';
import { InboxProcessor } from './processing/inbox-processor.js';
import { ReadProcessor } from './processing/read-processor.js';
import { ReadAhead } from './read-ahead.js';

@Module({
  imports: [BillingModule],
  providers: [
    InboxMeter,
    CatchUp,
    Inbox,
    Intake,
    InboxProcessor,
    PayloadKeys,
    PayloadUpkeep,
    ReadAhead,
    ReadProcessor,
  ],
  exports: [InboxMeter, CatchUp, Inbox, Intake, PayloadKeys, ReadAhead],
})
export class WebhookModule {}
