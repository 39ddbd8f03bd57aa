import { Injectable, type OnModuleInit } from '@nestjs/common';
import {
  Database,
  distinct,
  Jobs,
  Log,
  MAINTENANCE,
  takeLock,
  type Transaction,
} from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { PayloadKeys } from './payload-keys.js';
import {
  countPayloads,
  keyIdsInUse,
  loadPayloads,
  removePayloads,
  replacePayloads,
  rangeAfter,
  seqsToReencrypt,
  type SeqRange,
} from './payloads.store.js';
import { deleteEvents, seqsFinishedBefore } from './retention.store.js';

const EVENTS_AT_ONCE = 2000;
const REENCRYPT_EVERY_MS = 60 * 60_000;
// During a rotation, a process that has not been restarted yet still writes with the old key.
const REENCRYPT_IN_ROTATION_EVERY_MS = 5 * 60_000;

export interface KeyStatus {
  id: string;
  /** An unused key may leave the list. */
  state: 'current' | 'needed' | 'unused' | 'missing';
  payloads: number;
}

/** Counts the stored payloads, moves them to the current key, and removes old ones. */
@Injectable()
export class Payloads implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly keys: PayloadKeys,
    private readonly jobs: Jobs,
    private readonly settings: Settings,
    private readonly log: Log,
  ) {}

  async onModuleInit(): Promise<void> {
    if (this.keys.ids.length > 0) {
      const isRotating = this.settings.payloadKeys.length > 1;
      this.jobs.register({
        queue: MAINTENANCE,
        name: 'reencrypt-payloads',
        repeat: { every: isRotating ? REENCRYPT_IN_ROTATION_EVERY_MS : REENCRYPT_EVERY_MS },
        handle: () => this.walkInbox((tx, range) => this.reencrypt(tx, range)),
      });
    }
    // A missing key does not stop the start, since webhooks and lookups need no old payload.
    const missing = (await keyIdsInUse(this.database)).filter((id) => !this.keys.ids.includes(id));
    if (missing.length > 0) {
      this.log.error(
        'Some payloads cannot be read',
        `PAYLOAD_ENCRYPTION_KEY lacks the key ${missing.join(' and the key ')}. Put it back in the list.`,
      );
    }
  }

  async count(): Promise<{ keys: KeyStatus[]; unencrypted: number; removed: number }> {
    const counts = await countPayloads(this.database);
    const countOf = (keyId: string | null, isRemoved = false): number =>
      counts.find((row) => row.keyId === keyId && row.isRemoved === isRemoved)?.count ?? 0;
    const stateOf = (id: string): KeyStatus['state'] => {
      if (id === this.keys.currentId) return 'current';
      if (!this.keys.ids.includes(id)) return 'missing';
      return countOf(id) > 0 ? 'needed' : 'unused';
    };
    const ids = distinct([...this.keys.ids, ...counts.map(({ keyId }) => keyId)]);
    return {
      keys: ids.map((id) => ({ id, state: stateOf(id), payloads: countOf(id) })),
      unencrypted: countOf(null),
      removed: countOf(null, true),
    };
  }

  /** Removes the payloads of the events that were processed or ignored before this time. */
  removeFinishedBefore(time: Date): Promise<void> {
    return this.walkInbox(async (tx, range) => {
      const seqs = await seqsFinishedBefore(tx, range, time, { withPayloadOnly: true });
      await removePayloads(tx, this.keys, seqs);
      return range.through;
    });
  }

  /** Removes those events altogether. */
  removeEventsFinishedBefore(time: Date): Promise<void> {
    return this.walkInbox(async (tx, range) => {
      const seqs = await seqsFinishedBefore(tx, range, time, { withPayloadOnly: false });
      await removePayloads(tx, this.keys, seqs);
      await deleteEvents(tx, seqs);
      return range.through;
    });
  }

  /** Runs `step` on each range, in a transaction. It gives the last seq that it has dealt with. */
  private async walkInbox(
    step: (tx: Transaction, range: SeqRange) => Promise<number>,
  ): Promise<void> {
    let after = 0;
    while (!this.jobs.isStopping) {
      const range = await rangeAfter(this.database, after, EVENTS_AT_ONCE);
      if (!range) return;
      after = await this.database.transaction(async (tx) => {
        await takeLock(tx, 'payloads');
        return step(tx, range);
      });
      // New events would keep it going.
      if (after === range.through && range.isLast) return;
    }
  }

  private async reencrypt(tx: Transaction, range: SeqRange): Promise<number> {
    const seqs = await seqsToReencrypt(tx, range, this.keys);
    const bodies = new Map<number, Buffer>();
    for (const [seq, body] of await loadPayloads(tx, this.keys, seqs)) {
      if (Buffer.isBuffer(body)) bodies.set(seq, body);
      else
        this.log.warn('A payload cannot be moved to the current key', { seq, error: body.reason });
    }
    await replacePayloads(tx, this.keys, bodies);
    return seqs.at(-1) ?? range.through;
  }
}
