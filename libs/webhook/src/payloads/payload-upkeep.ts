import { Injectable, type OnModuleInit } from '@nestjs/common';
import {
  BackgroundWork,
  Clock,
  Database,
  DAY_SECONDS,
  HOUR_SECONDS,
  Log,
  MINUTE_SECONDS,
  Settings,
  takeLock,
  type Transaction,
} from '@ledgerhook/platform';
import { PayloadKeys } from './payload-keys.js';
import {
  keyIdsInUse,
  lastSeq,
  loadFirstPayloads,
  removeExpired,
  rewritePayloads,
  seqsToReseal,
  type SeqRange,
} from './payloads.store.js';

const EVENTS_AT_ONCE = 2000;
const PASS_EVERY_MS = HOUR_SECONDS * 1000;
// A process that has yet to be restarted may still be writing with the old key.
const PASS_IN_ROTATION_EVERY_MS = 5 * MINUTE_SECONDS * 1000;

/** Walks the inbox: removes the payloads that have had their time, and moves the rest to the current key. */
@Injectable()
export class PayloadUpkeep implements OnModuleInit {
  private passedAtMs = -Infinity;
  /** What is left of the pass under way. */
  private left: SeqRange | null = null;

  constructor(
    private readonly database: Database,
    private readonly keys: PayloadKeys,
    private readonly work: BackgroundWork,
    private readonly settings: Settings,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  async onModuleInit(): Promise<void> {
    if (this.keys.ids.length > 0 || this.settings.payloadRetentionDays !== null)
      this.work.register('payload-upkeep', () => this.step());
    // No reason to stay down: webhooks and lookups need no old payload.
    const lacking = (await keyIdsInUse(this.database)).filter((id) => !this.keys.ids.includes(id));
    if (lacking.length > 0) {
      this.log.error(
        'Some payloads cannot be read',
        `PAYLOAD_ENCRYPTION_KEY lacks the key ${lacking.join(' and the key ')}. Put it back in the list.`,
      );
    }
  }

  private async step(): Promise<boolean> {
    const nowMs = this.clock.nowMs();
    const everyMs =
      this.settings.payloadKeys.length > 1 ? PASS_IN_ROTATION_EVERY_MS : PASS_EVERY_MS;
    if (!this.left) {
      if (Math.abs(nowMs - this.passedAtMs) < everyMs) return false;
      this.left = { after: 0, through: await lastSeq(this.database) };
      this.passedAtMs = nowMs;
    }
    const { after, through } = this.left;
    const range = { after, through: Math.min(through, after + EVENTS_AT_ONCE) };
    const reached = await this.database.transaction((tx) => this.tend(tx, range, nowMs));
    this.left = reached < through ? { after: reached, through } : null;
    return this.left !== null;
  }

  /** Gives the place up to which the range is done. */
  private async tend(tx: Transaction, range: SeqRange, nowMs: number): Promise<number> {
    await takeLock(tx, 'payloads');
    const days = this.settings.payloadRetentionDays;
    if (days !== null) await removeExpired(tx, range, new Date(nowMs - days * DAY_SECONDS * 1000));
    const seqs = await seqsToReseal(tx, range, this.keys);
    if (seqs.length === 0) return range.through;

    const stored = await loadFirstPayloads(tx, seqs);
    const opened = stored.flatMap((event) => {
      const plain = this.keys.open(event);
      if (Buffer.isBuffer(plain)) return { ...event, plain };
      this.log.warn('A payload cannot be moved to the current key', {
        eventId: event.eventId,
        error: plain.reason,
      });
      return [];
    });
    await rewritePayloads(tx, this.keys, opened, { erased: false });
    return stored.at(-1)!.seq;
  }
}
