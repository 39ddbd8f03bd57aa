import { BullModule } from '@nestjs/bullmq';
import { Module, type DynamicModule } from '@nestjs/common';
import { APP_FILTER, APP_GUARD } from '@nestjs/core';
import { Clock } from './clock.js';
import { Database } from './database/database.js';
import { DryRunGuard } from './http/dry-run.guard.js';
import { ProblemFilter } from './http/problem.filter.js';
import { Log } from './log.js';
import { Broadcast } from './queue/broadcast.js';
import { Jobs } from './queue/jobs.js';
import { QueueBackend } from './queue/queue-backend.js';
import { MAINTENANCE, MaintenanceProcessor } from './queue/queue-processor.js';
import { Metrics } from './metrics.js';

export interface Platform {
  clock: Clock;
  log: Log;
  database: Database;
  queueBackend: QueueBackend;
}

@Module({})
export class PlatformModule {
  static register({ clock, log, database, queueBackend }: Platform): DynamicModule {
    return {
      module: PlatformModule,
      global: true,
      imports: [
        BullModule.forRoot({ ...queueBackend.options, extraOptions: { manualRegistration: true } }),
        BullModule.registerQueue({ name: MAINTENANCE }),
      ],
      providers: [
        { provide: Clock, useValue: clock },
        { provide: Log, useValue: log },
        { provide: Database, useValue: database },
        { provide: QueueBackend, useValue: queueBackend },
        { provide: Broadcast, useValue: queueBackend.broadcast },
        { provide: APP_GUARD, useClass: DryRunGuard },
        { provide: APP_FILTER, useClass: ProblemFilter },
        Metrics,
        Jobs,
        MaintenanceProcessor,
      ],
      exports: [Jobs, QueueBackend, Metrics, Clock, Log, Database, Broadcast],
    };
  }
}
