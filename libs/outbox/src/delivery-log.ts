import { Injectable } from '@nestjs/common';
import { Clock, Database, Log, type Page, type PageQuery } from '@ledgerhook/platform';
import {
  discardDead,
  findDeliveries,
  replayDead,
  replayOne,
  type DeliveryFilter,
  type DeliveryRow,
} from './delivery-log.store.js';
import { webhookId } from './delivery/envelope.js';
import { Relay } from './relay.js';

export type DeliveryView = Omit<DeliveryRow, 'key'> & { webhookId: string };

function view(row: DeliveryRow): DeliveryView {
  const { key, ...shown } = row;
  return { ...shown, webhookId: webhookId(row) };
}

/** What an operator sees of the deliveries, and does with them. */
@Injectable()
export class DeliveryLog {
  constructor(
    private readonly database: Database,
    private readonly relay: Relay,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  async list({
    limit,
    cursor,
    ...filter
  }: PageQuery & Pick<DeliveryFilter, 'state' | 'destination'>): Promise<Page<DeliveryView>> {
    const beforeId = cursor === undefined ? undefined : Number(cursor);
    const rows = await findDeliveries(this.database, { ...filter, beforeId }, limit + 1);
    return {
      data: rows.slice(0, limit).map(view),
      nextCursor: rows.length > limit ? String(rows[limit - 1]!.id) : null,
    };
  }

  /** Changes nothing where the destination was removed. */
  async replay(id: number): Promise<DeliveryView | null> {
    await replayOne(this.database, id, this.clock.now());
    const [row] = await findDeliveries(this.database, { id }, 1);
    this.relay.wake();
    return row ? view(row) : null;
  }

  async replayDead(destination?: number): Promise<number> {
    let count = 0;
    for (let afterId = 0; ;) {
      const ids = await replayDead(this.database, destination, afterId, this.clock.now());
      if (ids.length === 0) return count;
      count += ids.length;
      afterId = ids.at(-1)!;
      this.relay.wake();
    }
  }

  async discardDead(destination: number): Promise<number> {
    let count = 0;
    for (let batch; (batch = await discardDead(this.database, destination));) count += batch;
    this.log.info('Dead deliveries were discarded', { destination: { id: destination }, count });
    return count;
  }
}
