import { Injectable, type OnModuleInit } from '@nestjs/common';
import { erasedAmong, idsIn, markErased } from '@ledgerhook/billing';
import { Policies } from '@ledgerhook/entitlements';
import { Database, Jobs, MAINTENANCE, takeLock, type Transaction } from '@ledgerhook/platform';
import { erasedPayload, mentionsIn } from '@ledgerhook/stripe';
import { awaitIntake } from '../intake/deliveries.store.js';
import {
  continueScan,
  countBacklog,
  DUE_SCAN,
  dueInspections,
  finishInspection,
  queueEventsOf,
  type ErasureBacklog,
} from './inspection.store.js';
import { PayloadKeys } from './payload-keys.js';
import { loadPayloads, markPayloadsErased, replacePayloads } from './payloads.store.js';

const ERASE_PAYLOADS = 'erase-payloads';

/**
 * Strips the payloads that were stored before their customer was erased. Everything here holds the
 * `payloads` lock, so an event is either inspected after an id was marked, or queued for that id.
 */
@Injectable()
export class PayloadErasure implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly keys: PayloadKeys,
    private readonly policies: Policies,
    private readonly jobs: Jobs,
  ) {}

  onModuleInit(): void {
    this.jobs.register({
      queue: MAINTENANCE,
      name: ERASE_PAYLOADS,
      due: () => `${dueInspections(this.keys.ids)} UNION ALL ${DUE_SCAN}`,
      handle: () => this.step(),
    });
  }

  backlog(): Promise<ErasureBacklog> {
    return countBacklog(this.database, this.keys.ids);
  }

  /**
   * Queues the events of ids that are already marked as erased. A batch that was checked before the
   * mark may still be committing, so it waits for those. Intake strips every later one itself.
   */
  async erase(ids: string[]): Promise<void> {
    const lastSeq = await awaitIntake(this.database);
    await this.database.transaction(async (tx) => {
      await takeLock(tx, 'payloads');
      await queueEventsOf(tx, ids, lastSeq);
    });
    this.jobs.enqueueDue(ERASE_PAYLOADS);
  }

  /** Does one batch of the work, and says whether there was any. */
  step(): Promise<boolean> {
    return this.database.transaction(async (tx) => {
      await takeLock(tx, 'payloads');
      const due = await tx.query<{ seq: number }>(dueInspections(this.keys.ids));
      if (due.length === 0) return continueScan(tx);
      await this.inspect(
        tx,
        due.map(({ seq }) => seq),
      );
      return true;
    });
  }

  private async inspect(tx: Transaction, seqs: number[]): Promise<void> {
    const { customerKey } = await this.policies.inForce(tx);
    const events = [...(await loadPayloads(tx, this.keys, seqs))].flatMap(([seq, body]) => {
      if (!Buffer.isBuffer(body)) return [];
      const event: unknown = JSON.parse(body.toString());
      return { seq, event, ...mentionsIn(event, customerKey) };
    });
    const erased = await erasedAmong(tx, events);
    const mentions = events
      .filter((one) => !erased.includes(one))
      .flatMap((one) => idsIn(one).map((id) => ({ id, seq: one.seq })));
    await finishInspection(tx, seqs, mentions);
    if (erased.length === 0) return;
    const stripped = new Map(
      erased.map(({ seq, event }) => [
        seq,
        Buffer.from(JSON.stringify(erasedPayload(event, customerKey))),
      ]),
    );
    await replacePayloads(tx, this.keys, stripped);
    await markPayloadsErased(tx, [...stripped.keys()]);
    await takeLock(tx, 'apply');
    await markErased(tx, erased);
  }
}
