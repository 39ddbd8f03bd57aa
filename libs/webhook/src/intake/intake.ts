import { Injectable, ServiceUnavailableException } from '@nestjs/common';
import { DatabaseOutage, Jobs, Log } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { InboxMeter } from '../inbox-meter.js';
import type { IncomingEvent } from './deliveries.store.js';
import { InboxWriter } from './inbox-writer.js';

const ANSWER_WITHIN_MS = 4000;
// Under overload, an insert that begins later than this would end after its requests got a 503.
const BEGIN_WITHIN_MS = 2000;
const BATCH_MAX = 100;
// Reading one payload means decompressing its whole batch.
const BATCH_BYTES_MAX = 2 * 1024 * 1024;
// With this many requests waiting, start another insert instead of waiting for the first to commit.
const WORTH_A_WRITE = 32;
const WRITES_MAX = 3;
// If a request has waited longer, the database is behind, and parallel inserts would all be late.
const KEEPING_UP_MS = 100;
const CONNECTIONS_FOR_EACH_WRITE = 4;
const WAITING_MAX = 2000;
const WAITING_BYTES_MAX = 32 * 1024 * 1024;

const OVERLOADED = 'Too many events are waiting. Send it again.';
const NOT_STORED = 'The event could not be stored. Send it again.';

/** The requests that will share one commit, and one answer. */
class Batch {
  readonly deliveries: IncomingEvent[] = [];
  bytes = 0;
  readonly openedAt = performance.now();
  readonly stored: Promise<void>;
  settle!: (refusal: string | null) => void;

  constructor() {
    this.stored = new Promise((resolve, reject) => {
      // A commit that comes after this is harmless: Stripe sends the event again, as a duplicate.
      const deadline = setTimeout(() => this.settle(NOT_STORED), ANSWER_WITHIN_MS);
      this.settle = (refusal) => {
        clearTimeout(deadline);
        if (refusal) reject(new ServiceUnavailableException(refusal));
        else resolve();
      };
    });
  }
}

/** Groups webhooks into batches. A lone request is stored at once; those that arrive meanwhile share an insert. */
@Injectable()
export class Intake {
  private readonly waiting: Batch[] = [];
  private waitingCount = 0;
  private waitingBytes = 0;
  private writes = 0;
  private isWriteScheduled = false;
  private readonly writesMax: number;

  constructor(
    private readonly writer: InboxWriter,
    private readonly meter: InboxMeter,
    private readonly jobs: Jobs,
    private readonly log: Log,
    { databasePoolSize }: Settings,
  ) {
    this.writesMax = Math.min(WRITES_MAX, Math.ceil(databasePoolSize / CONNECTIONS_FOR_EACH_WRITE));
  }

  /** Resolves once the delivery is committed, and never waits for the queue. */
  store(delivery: IncomingEvent): Promise<void> {
    if (this.waitingCount >= WAITING_MAX || this.waitingBytes >= WAITING_BYTES_MAX) {
      this.meter.refused('overloaded');
      throw new ServiceUnavailableException(OVERLOADED);
    }
    let batch = this.waiting.at(-1);
    if (!batch || batch.deliveries.length >= BATCH_MAX || batch.bytes >= BATCH_BYTES_MAX)
      this.waiting.push((batch = new Batch()));
    batch.deliveries.push(delivery);
    batch.bytes += delivery.body.length;
    this.waitingCount++;
    this.waitingBytes += delivery.body.length;
    this.writeSoon();
    return batch.stored;
  }

  /** The oldest batch that is not too late. The newest is always tried, as it holds up no other. */
  private takeNext(): Batch | undefined {
    for (let batch; (batch = this.waiting.shift());) {
      this.waitingCount -= batch.deliveries.length;
      this.waitingBytes -= batch.bytes;
      if (this.waiting.length === 0 || performance.now() - batch.openedAt < BEGIN_WITHIN_MS)
        return batch;
      this.meter.refused('overloaded', batch.deliveries.length);
      batch.settle(OVERLOADED);
    }
    return undefined;
  }

  private mayWriteInParallel(): boolean {
    return (
      this.writes < this.writesMax &&
      this.waitingCount >= WORTH_A_WRITE &&
      performance.now() - this.waiting[0]!.openedAt < KEEPING_UP_MS
    );
  }

  /** Requests that have already arrived are read first, so that they share the insert. */
  private writeSoon(): void {
    if (this.isWriteScheduled) return;
    this.isWriteScheduled = true;
    setImmediate(() => {
      this.isWriteScheduled = false;
      this.writeNext();
    });
  }

  private writeNext(): void {
    if (this.writes > 0 && !this.mayWriteInParallel()) return;
    const batch = this.takeNext();
    if (!batch) return;
    this.writes++;
    // The batch lets go of the bodies, or most of them would stay until the next full collection.
    const deliveries = batch.deliveries.splice(0);
    const count = deliveries.length;
    // Wait for this batch's answer, which has a deadline. Its insert may hang on a dead connection.
    const next = (): void => {
      this.writes--;
      this.writeSoon();
    };
    batch.stored.then(next, () => {
      this.meter.refused('not_stored', count);
      next();
    });
    void this.write(batch, deliveries);
    this.writeNext();
  }

  private async write(batch: Batch, deliveries: IncomingEvent[]): Promise<void> {
    try {
      const stored = await this.writer.store(deliveries);
      batch.settle(null);
      this.meter.stored(deliveries.length, stored);
    } catch (error) {
      batch.settle(NOT_STORED);
      if (error instanceof DatabaseOutage) this.jobs.reportOutage('database', error);
      else this.log.error('Events could not be stored', error);
    }
  }
}
