import { Module } from '@nestjs/common';
import { OutboxModule } from '@ledgerhook/outbox';
import { AccessSweeps } from './access/access-sweeps.js';
import { AccessWriter } from './access/access-writer.js';
import { Credits } from './credits/credits.js';
import { Spending } from './credits/spending.js';
import { AccessCache } from './lookup/access-cache.js';
import { Lookups } from './lookup/lookups.js';
import { Overrides } from './operators/overrides.js';
import { Policies } from './policy/policies.js';

const SERVICES = [
  AccessCache,
  AccessSweeps,
  AccessWriter,
  Credits,
  Lookups,
  Overrides,
  Policies,
  Spending,
];

@Module({ imports: [OutboxModule], providers: SERVICES, exports: SERVICES })
export class EntitlementsModule {}
