import { Module } from '@nestjs/common';
import { OutboxModule } from '@ledgerhook/outbox';
import { MetricsController } from './metrics.controller.js';
import { Watcher } from './watcher.js';

/** What runs in every role. */
@Module({ imports: [OutboxModule], controllers: [MetricsController], providers: [Watcher] })
export class WatchingModule {}
