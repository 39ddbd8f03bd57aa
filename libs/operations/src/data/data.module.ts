import { Module } from '@nestjs/common';
import { EntitlementsModule } from '@ledgerhook/entitlements';
import { WebhookModule } from '@ledgerhook/webhook';
import { Erasure } from './erasure.js';

@Module({ imports: [EntitlementsModule, WebhookModule], providers: [Erasure], exports: [Erasure] })
export class DataModule {}
