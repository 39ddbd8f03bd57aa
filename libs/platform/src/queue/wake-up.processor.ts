import { OnWorkerEvent, Processor, WorkerHost } from '@nestjs/bullmq';
import type { BeforeApplicationShutdown, OnApplicationBootstrap } from '@nestjs/common';
import type { Job } from 'bullmq';
import { BackgroundWork, WAKE_UPS } from './background-work.js';
import { QueueBackend } from './queue-backend.js';

const REST_MS = 1000;

@Processor(WAKE_UPS, { runRetryDelay: REST_MS })
export class WakeUpProcessor
  extends WorkerHost
  implements OnApplicationBootstrap, BeforeApplicationShutdown
{
  private started = false;
  private resting: NodeJS.Timeout | undefined;

  constructor(
    private readonly work: BackgroundWork,
    private readonly backend: QueueBackend,
  ) {
    super();
  }

  // The job ends at once. Left active by a worker that died, it would swallow later wake-ups.
  override process(job: Job): Promise<void> {
    void this.work.run(job.name);
    return Promise.resolve();
  }

  // After most errors BullMQ asks for a job again at once, which in an outage starves the process.
  @OnWorkerEvent('error')
  onError(error: Error): void {
    this.work.reportOutage('queue', error);
    if (this.worker.closing || this.worker.isPaused()) return;
    void this.worker.pause(true);
    this.resting = setTimeout(() => void this.worker.resume(), REST_MS);
  }

  onApplicationBootstrap(): Promise<void> {
    this.started = true;
    return this.backend.requireStarted(this.worker);
  }

  async beforeApplicationShutdown(): Promise<void> {
    clearTimeout(this.resting);
    if (this.started) await this.backend.closeWorker(this.worker);
  }
}
