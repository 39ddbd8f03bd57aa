import { Module } from '@nestjs/common';
import { OutboxModule } from '@ledgerhook/outbox';
import { AccessWriter } from './access/access-writer.js';
import { Lookups } from './lookup/lookups.js';
import { Policies } from './policy/policies.js';

@Module({
  imports: [OutboxModule],
  providers: [AccessWriter, Lookups, Policies],
  exports: [AccessWriter, Lookups, Policies],
})
export class EntitlementsModule {}
