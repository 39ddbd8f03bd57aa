import { Injectable } from '@nestjs/common';
import {
  Jobs,
  Database,
  findPage,
  takeLock,
  type Page,
  type PageQuery,
  type Transaction,
} from '@ledgerhook/platform';
import { In } from 'typeorm';
import { loadInboxStats } from './inbox-stats.store.js';
import { findSeqs, type EventFilter } from './event-search.store.js';
import { replayEvent, replayEvents, type ReplayFilter } from './replay.store.js';
import { APPLY_EVENTS, StoredEvent, type Attempt, type EventState } from './stored-event.js';

export interface EventView {
  id: string;
  provider: string;
  mode: string;
  account: string | null;
  type: string;
  objectId: string | null;
  customerId: string | null;
  requestId: string | null;
  createdAt: Date;
  receivedAt: Date;
  finishedAt: Date | null;
  /** The first 8 hex digits of the SHA-256 of the secret that matched. */
  secretFingerprint: string;
  duplicates: number;
  state: EventState;
  outcome: string | null;
  /** Why it is ignored, dead or still pending, or what it could not do. */
  reason: string | null;
  attempts: Attempt[];
  nextAttemptAt: Date | null;
}

function viewOf({ id: _, eventId, account, nextAttemptAt, ...rest }: StoredEvent): EventView {
  return {
    id: eventId,
    account: account || null,
    ...rest,
    // An event that is due at once has the epoch as its time, which is not worth showing.
    nextAttemptAt: nextAttemptAt?.getTime() ? nextAttemptAt : null,
  };
}

/** The operator's view of the stored events. */
@Injectable()
export class Inbox {
  constructor(
    private readonly database: Database,
    private readonly jobs: Jobs,
  ) {}

  async counts(): Promise<{ pending: number; dead: number }> {
    const { pending, dead } = await loadInboxStats(this.database);
    return { pending, dead };
  }

  /** Newest first. */
  async list(query: PageQuery & EventFilter): Promise<Page<EventView>> {
    const filter = { id: In(await findSeqs(this.database, query, query)) };
    const { data, nextCursor } = await findPage(this.database, StoredEvent, query, filter);
    return { data: data.map(viewOf), nextCursor };
  }

  async find(eventId: string, account?: string): Promise<EventView | null> {
    const event = await this.stored(eventId, account);
    return event && viewOf(event);
  }

  /** Safe in any state: evidence that is already in changes nothing and sends nothing. */
  async replay(tx: Transaction, { id }: StoredEvent): Promise<void> {
    // Retention holds this lock from choosing an event until it has removed it.
    await takeLock(tx, 'payloads');
    await replayEvent(tx, id);
    tx.afterCommit(() => this.jobs.enqueueDue(APPLY_EVENTS));
  }

  async replayAll(tx: Transaction, filter: ReplayFilter, now: Date): Promise<number> {
    await takeLock(tx, 'payloads');
    tx.afterCommit(() => this.jobs.enqueueDue(APPLY_EVENTS));
    return replayEvents(tx, filter, now);
  }

  stored(eventId: string, account: string | undefined): Promise<StoredEvent | null> {
    const where = { eventId, ...(account !== undefined && { account }) };
    return this.database.repository(StoredEvent).findOne({ where, order: { account: 'ASC' } });
  }
}
