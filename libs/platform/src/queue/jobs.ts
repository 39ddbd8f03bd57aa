import { setTimeout as sleep } from 'node:timers/promises';
import { BullRegistrar, getQueueToken } from '@nestjs/bullmq';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import type { Queue } from 'bullmq';
import { Clock } from '../clock.js';
import { Coalesced } from '../coalesced.js';
import { Database } from '../database/database.js';
import { DatabaseOutage } from '../database/errors.js';
import { Log } from '../log.js';
import { errorText } from '../text.js';
import { QueueBackend } from './queue-backend.js';

const SWEEP_EVERY_MS = 1000;
const ENQUEUE_GAP_MS = 10;
/** Periodic work counts as missed once it is half an interval late. */
const MISSED_AFTER_INTERVALS = 1.5;
/** A race may enqueue a batch a few times. One that repeats more often is stuck, and gets a pause. */
const REPEATS_WITHOUT_PAUSE = 3;
const REPEAT_GAP_MS = 50;
const REPEATS_MAX = 200;

export interface JobType<Id = never> {
  queue: string;
  /** Unique over all queues. */
  name: string;
  /**
   * SQL for the ids of the next batch of rows that are due, in a steady order. It runs every
   * second, so it needs an index and a LIMIT.
   */
  due?: () => string;
  /** For periodic work. Its jobs name no rows. */
  repeat?: { every: number } | { pattern: string; tz: string };
  /**
   * Does the work, one call at a time in each process. Another worker may have done some of the
   * rows already. The next batch follows at once, so unless it throws it must make progress.
   */
  handle(ids: Id[]): Promise<unknown>;
}

interface Registered {
  type: JobType<unknown>;
  enqueueing: Coalesced;
  running: Promise<unknown> | null;
  lastRunMs: number;
  /** The latest job's ids, how many jobs in a row had them before it, and when it started. */
  latest: { batch: string; repeats: number; startedMs: number } | null;
  /** The first id of the batch that the last sweep found, until this process starts a job. */
  waiting: string | null;
}

/**
 * Turns due rows into BullMQ jobs. The rows stay the record: once a second, one query finds those
 * that no job has taken. So a lost job, a stuck job or no Redis at all costs two seconds at most.
 */
@Injectable()
export class Jobs implements OnModuleDestroy {
  hasWorkers = false;
  private readonly registered = new Map<string, Registered>();
  private readonly sweeping = new Coalesced(() => this.reporting(this.sweep()));
  private timer: NodeJS.Timeout | undefined;
  private state: 'starting' | 'started' | 'stopping' = 'starting';

  constructor(
    private readonly modules: ModuleRef,
    private readonly backend: QueueBackend,
    private readonly database: Database,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  /** Long work checks this between its steps, and leaves the rest due. */
  get isStopping(): boolean {
    return this.state === 'stopping';
  }

  /** Every process registers the same types before it starts, whatever its role. Only workers handle them. */
  register<Id>(type: JobType<Id>): void {
    if (this.registered.has(type.name)) throw new Error(`Two job types are named ${type.name}`);
    const job: Registered = {
      type,
      enqueueing: new Coalesced(() => this.reporting(this.enqueueNext(job))),
      running: null,
      lastRunMs: -Infinity,
      latest: null,
      waiting: null,
    };
    this.registered.set(type.name, job);
  }

  /** Call it after committing rows that are due. It never waits and never throws. */
  enqueueDue(name: string): void {
    const job = this.registered.get(name);
    // A running job is followed by the next batch anyway.
    if (job && !job.running && this.state === 'started') void job.enqueueing.run();
  }

  /** After a job, the next batch of its rows follows at once. Periodic work waits for its turn. */
  continueAfter(name: string): void {
    if (this.registered.get(name)?.type.due) this.enqueueDue(name);
  }

  /** Does one job. A job of a type that only another release knows is dropped, and its rows stay due. */
  async run(name: string, ids: unknown[]): Promise<unknown> {
    const job = this.registered.get(name);
    while (job?.running) await job.running.catch(() => {});
    if (!job || this.isStopping) return;
    job.waiting = null;
    job.lastRunMs = this.clock.nowMs();
    job.running = this.handlePaced(job, ids).finally(() => (job.running = null));
    return job.running;
  }

  reportFailure(error: unknown, name?: string): void {
    if (error instanceof DatabaseOutage) this.reportOutage('database', error);
    else this.log.error('A job failed, and will run again', error, { name });
  }

  reportOutage(of: 'database' | 'queue', error: unknown): void {
    if (this.isStopping) return;
    this.log.warnSparingly(`The ${of} is out of reach`, { error: errorText(error) });
  }

  /** Starts the workers, the job schedulers and the sweep, once everything else is ready. */
  start({ withWorkers }: { withWorkers: boolean }): void {
    this.state = 'started';
    if (!withWorkers) return;
    this.modules.get(BullRegistrar, { strict: false }).register();
    this.hasWorkers = true;
    for (const { type } of this.registered.values()) {
      if (!type.repeat) continue;
      this.queueOf(type)
        .upsertJobScheduler(type.name, type.repeat, { name: type.name })
        .catch((error: unknown) => this.reportOutage('queue', error));
    }
    this.timer = setInterval(() => this.sweepNow(), SWEEP_EVERY_MS);
    this.sweepNow();
  }

  sweepNow(): void {
    if (this.hasWorkers && !this.isStopping) void this.sweeping.run();
  }

  /** For a caller that never calls `start`: does all that is due, here and now. Says whether any was. */
  async runDue(): Promise<boolean> {
    // Housekeeping comes last, or it would end an access that a waiting event renews.
    const rank = ({ type }: Registered): number => Number(type.queue === 'maintenance');
    const jobs = [...this.registered.values()].sort((a, b) => rank(a) - rank(b));
    // Only repeats within this call show a lack of progress.
    for (const job of jobs) job.latest = null;
    for (let hasWorked = false; ; hasWorked = true) {
      const batches = await this.findDue(jobs);
      const first = batches.findIndex((ids) => ids.length > 0);
      const job = jobs[first];
      if (!job) return hasWorked;
      await this.run(job.type.name, batches[first]!);
      if (job.latest!.repeats > REPEATS_MAX) throw new Error(`${job.type.name} makes no progress.`);
    }
  }

  /** The clock is read before the first `await`, so a caller may move it as soon as this returns. */
  async isAnyDue(): Promise<boolean> {
    return (await this.findDue([...this.registered.values()])).some((ids) => ids.length > 0);
  }

  async onModuleDestroy(): Promise<void> {
    this.state = 'stopping';
    clearInterval(this.timer);
    for (const job of this.registered.values()) await job.running?.catch(() => {});
  }

  /**
   * A due row that another transaction has locked cannot be claimed, and stays due. Without a pause,
   * its job would follow itself as fast as the database answers, until that transaction ends.
   */
  private async handlePaced(job: Registered, ids: unknown[]): Promise<unknown> {
    const { latest } = job;
    const batch = ids.join();
    const repeats = latest?.batch === batch ? latest.repeats + 1 : 0;
    const pauseMs =
      repeats > REPEATS_WITHOUT_PAUSE ? latest!.startedMs + REPEAT_GAP_MS - performance.now() : 0;
    if (pauseMs > 0) await new Promise((resolve) => setTimeout(resolve, pauseMs));
    job.latest = { batch, repeats, startedMs: performance.now() };
    return job.type.handle(ids);
  }

  private async sweep(): Promise<void> {
    const idle = [...this.registered.values()].filter(({ running }) => !running);
    const batches = await this.findDue(idle).catch(() => this.findDueOneByOne(idle));
    idle.forEach((job, index) => {
      const ids = batches[index]!;
      const first = ids.length > 0 || this.hasMissedItsTurn(job) ? String(ids[0]) : null;
      const isStuck = first !== null && (first === job.waiting || this.backend.isKnownToBeDown);
      job.waiting = first;
      if (isStuck && !job.running) void this.runWithoutQueue(job, ids);
      else if (first !== null) this.enqueueDue(job.type.name);
    });
  }

  private hasMissedItsTurn({ type: { repeat }, lastRunMs }: Registered): boolean {
    if (!repeat || !('every' in repeat)) return false;
    return Math.abs(this.clock.nowMs() - lastRunMs) > repeat.every * MISSED_AFTER_INTERVALS;
  }

  private async findDue(jobs: Registered[]): Promise<unknown[][]> {
    if (!jobs.some(({ type }) => type.due)) return jobs.map(() => []);
    const batches = jobs.map(({ type }) => (type.due ? `ARRAY(${type.due()})` : `'[]'::json`));
    const [row] = await this.database.query<{ batches: unknown[][] }>(
      `SELECT json_build_array(${batches.join(', ')}) AS batches`,
    );
    return row!.batches;
  }

  /** One type's failing `due` fails the joint query, and must not keep the others' rows waiting. */
  private async findDueOneByOne(jobs: Registered[]): Promise<unknown[][]> {
    // In an outage this throws, so that the sweep does not wait for each query to fail in turn.
    await this.database.query('SELECT');
    const batches: unknown[][] = [];
    for (const job of jobs) {
      const found = await this.findDue([job]).catch((error: unknown) =>
        this.reportFailure(error, job.type.name),
      );
      batches.push(found?.[0] ?? []);
    }
    return batches;
  }

  private async enqueueNext(job: Registered): Promise<void> {
    const [ids = []] = await this.findDue([job]);
    if (ids.length === 0 && job.type.due && !this.hasMissedItsTurn(job)) return;
    if (this.backend.isKnownToBeDown) {
      this.reportOutage('queue', 'Redis is not connected');
      if (this.hasWorkers) await this.runWithoutQueue(job, ids);
      return;
    }
    // While a batch waits, its first row stays the same. So that id keeps it from being added twice.
    const { name } = job.type;
    await this.queueOf(job.type)
      .add(name, { ids }, { deduplication: { id: `${name}:${String(ids[0])}` } })
      .catch((error: unknown) => this.reportOutage('queue', error));
    // An API process cannot see that a worker is busy. Without a pause, it would spend a burst adding jobs.
    if (!this.hasWorkers) await sleep(ENQUEUE_GAP_MS);
  }

  private async runWithoutQueue(job: Registered, firstBatch: unknown[]): Promise<void> {
    try {
      let ids = firstBatch;
      do {
        await this.run(job.type.name, ids);
        [ids = []] = await this.findDue([job]);
      } while (ids.length > 0 && !this.isStopping);
    } catch (error) {
      this.reportFailure(error, job.type.name);
    }
  }

  private reporting(work: Promise<void>): Promise<void> {
    return work.catch((error: unknown) => this.reportFailure(error));
  }

  private queueOf({ queue }: JobType<unknown>): Queue {
    return this.modules.get(getQueueToken(queue), { strict: false });
  }
}
