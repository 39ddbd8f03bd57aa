import { OnWorkerEvent, Processor, WorkerHost } from '@nestjs/bullmq';
import type { BeforeApplicationShutdown } from '@nestjs/common';
import type { Job } from 'bullmq';
import { BackgroundWork, WAKE_UPS } from './background-work.js';

@Processor(WAKE_UPS, { concurrency: 8 })
export class WakeUpProcessor extends WorkerHost implements BeforeApplicationShutdown {
  constructor(private readonly work: BackgroundWork) {
    super();
  }

  // The job ends at once. Left active by a worker that died, it would swallow later wake-ups.
  override process(job: Job): Promise<void> {
    void this.work.run(job.name);
    return Promise.resolve();
  }

  @OnWorkerEvent('error')
  onError(error: Error): void {
    this.work.reportOutage('queue', error);
  }

  // A gentle close waits for Redis, which may be away, and no job holds anything worth waiting for.
  async beforeApplicationShutdown(): Promise<void> {
    await this.worker.close(true);
  }
}
