import { setTimeout as sleep } from 'node:timers/promises';
import { InjectQueue } from '@nestjs/bullmq';
import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import type { Queue } from 'bullmq';
import { Coalesced } from '../coalesced.js';
import { DatabaseOutage } from '../database/database.js';
import { Log } from '../log.js';
import { Settings } from '../settings/settings.js';
import { errorText } from '../text.js';
import { QueueBackend } from './queue-backend.js';

export const WAKE_UPS = 'wake-ups';

const SWEEP_EVERY_MS = 1000;
const WAKE_UP_GAP_MS = 10;

/** Does one batch of what PostgreSQL says is due, and says whether there may be more. */
export type Step = () => Promise<boolean>;

/**
 * What is owed lives in PostgreSQL; a BullMQ job only tells some worker to look now. Every worker
 * also looks once a second without being told, so a lost job, or no Redis at all, costs a second.
 */
@Injectable()
export class BackgroundWork implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly tasks = new Map<string, { drain: Coalesced; enqueue: Coalesced }>();
  private sweep: NodeJS.Timeout | undefined;
  private stopping = false;

  constructor(
    @InjectQueue(WAKE_UPS) private readonly queue: Queue,
    private readonly backend: QueueBackend,
    private readonly settings: Settings,
    private readonly log: Log,
  ) {
    queue.on('error', (error) => this.reportOutage('queue', error));
  }

  register(name: string, step: Step): void {
    if (this.tasks.has(name)) throw new Error(`Two tasks are named ${name}`);
    this.tasks.set(name, {
      drain: new Coalesced(() => this.drain(name, step)),
      enqueue: new Coalesced(() => this.enqueue(name)),
    });
  }

  /** Never waits and never throws, whatever state the queue is in. */
  wake(name: string): void {
    const task = this.tasks.get(name);
    if (!task || this.stopping) return;
    void (task.drain.running ? task.drain : task.enqueue).run();
  }

  /** A BullMQ schedule of wake-ups. What is due still comes from PostgreSQL, should Redis lose it. */
  schedule(name: string, pattern: string, tz: string): void {
    this.queue
      .upsertJobScheduler(
        name,
        { pattern, tz },
        { name, opts: { removeOnComplete: true, removeOnFail: true } },
      )
      .catch((error: unknown) => this.reportOutage('queue', error));
  }

  async run(name: string): Promise<void> {
    await this.tasks.get(name)?.drain.run();
  }

  reportOutage(of: string, error: unknown): void {
    if (!this.stopping)
      this.log.warnSparingly(`The ${of} is out of reach`, { error: errorText(error) });
  }

  async onApplicationBootstrap(): Promise<void> {
    await this.backend.requireStarted(this.queue);
    if (this.settings.role === 'api') return;
    const sweep = (): void => this.tasks.forEach(({ drain }) => void drain.run());
    this.sweep = setInterval(sweep, SWEEP_EVERY_MS);
    sweep();
  }

  async onModuleDestroy(): Promise<void> {
    this.stopping = true;
    clearInterval(this.sweep);
    for (const { drain } of this.tasks.values()) await drain.running;
  }

  private async drain(name: string, step: Step): Promise<void> {
    try {
      while (!this.stopping && (await step()));
    } catch (error) {
      if (error instanceof DatabaseOutage) this.reportOutage('database', error);
      else this.log.error('Background work failed; the next sweep tries again', error, { name });
    }
  }

  private async enqueue(name: string): Promise<void> {
    // With no worker about, jobs must not pile up; but a job that is already active may have
    // looked too early, so one more is kept behind it.
    const deduplication = { id: name, keepLastIfActive: true };
    await this.queue
      .add(name, {}, { deduplication, removeOnComplete: true, removeOnFail: true })
      .catch((error: unknown) => this.reportOutage('queue', error));
    await sleep(WAKE_UP_GAP_MS);
  }
}
