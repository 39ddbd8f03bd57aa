import {
  ConflictException,
  Controller,
  Get,
  HttpCode,
  NotFoundException,
  Param,
  Post,
  Query,
  Body,
} from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Operator, audit, OptionalNote } from '@ledgerhook/auth';
import {
  ChoiceField,
  Clock,
  Database,
  IntegerField,
  Operation,
  PageQuery,
  ROW_ID,
  TextField,
  validInput,
  type Page,
  type Transaction,
} from '@ledgerhook/platform';
import { In } from 'typeorm';
import {
  countWaiting,
  findDelivery,
  sendNow,
  listDeliveries,
  replay,
  unlessInFlight,
  type DeliveryView,
} from './delivery-log.store.js';
import { DeliveriesProcessor } from './delivery/deliveries.processor.js';
import { findDestinations } from './destinations/destinations.store.js';
import { Delivery, DELIVERY_STATES, type DeliveryState } from './outbox.entity.js';

const REMOVED = 'Its destination was removed. List that URL in the policy file again first.';
const DESTINATION = {
  minimum: 1,
  maximum: 2 ** 31 - 1,
  inQuery: true,
  description: 'The `destination.id` of a delivery.',
};

class DeliveriesQuery extends PageQuery {
  @ChoiceField(DELIVERY_STATES, { optional: true }) state?: DeliveryState;
  @IntegerField({ ...DESTINATION, optional: true }) destination?: number;
}

class BulkQuery {
  @IntegerField({ ...DESTINATION, optional: true }) destination?: number;

  @ChoiceField(['true', 'false'], { optional: true, description: 'Only count them.' })
  dryRun?: string;
}

class ReplayQuery extends BulkQuery {
  @TextField({ minLength: 1, optional: true, description: 'As /dead-letters gives it.' })
  cause?: string;
}

class DiscardQuery {
  @IntegerField(DESTINATION) destination!: number;
}

export interface DeliveryCount {
  count: number;
}

/** The ids of the destinations that are still in the policy file: all of them, or the one asked for. */
async function listedDestinations(tx: Transaction, only: number | undefined): Promise<number[]> {
  return (await findDestinations(tx))
    .filter(({ id, removed }) => !removed && id === (only ?? id))
    .map(({ id }) => id);
}

@ApiTags('Deliveries')
@Controller('v1/admin/deliveries')
export class DeliveriesController {
  constructor(
    private readonly processor: DeliveriesProcessor,
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  @Get()
  @Operation('listDeliveries', 'Each message for each destination, newest first, with its attempts')
  list(@Query(validInput) query: DeliveriesQuery): Promise<Page<DeliveryView>> {
    return listDeliveries(this.database, query);
  }

  @Post('replay')
  @HttpCode(200)
  @Operation('replayDeliveries', 'Send every dead delivery again, except to removed destinations')
  replayDead(
    @Operator() operator: string,
    @Query(validInput) { destination, cause, dryRun }: ReplayQuery,
    @Body(validInput) { note }: OptionalNote,
  ): Promise<DeliveryCount> {
    return this.database.transaction(async (tx) => {
      const ids = await listedDestinations(tx, destination);
      const dead = {
        state: 'dead' as const,
        destinationId: In(ids),
        ...(cause && { reason: cause }),
      };
      if (dryRun === 'true') return { count: await tx.repository(Delivery).countBy(dead) };
      const count = await replay(tx, this.clock, dead, { bulkReplayAt: this.clock.now() });
      const detail = { destination, cause, count };
      const entry = { action: 'replay_deliveries', subject: 'dead', note, detail } as const;
      await audit(tx, operator, entry, this.clock.now());
      tx.afterCommit(() => this.processor.wake(ids));
      return { count };
    });
  }

  @Post('send-now')
  @HttpCode(200)
  @Operation(
    'sendDeliveriesNow',
    'Send the pending deliveries without waiting for their next attempts',
  )
  sendPending(
    @Operator() operator: string,
    @Query(validInput) { destination, dryRun }: BulkQuery,
    @Body(validInput) { note }: OptionalNote,
  ): Promise<DeliveryCount> {
    return this.database.transaction(async (tx) => {
      const ids = await listedDestinations(tx, destination);
      if (dryRun === 'true') return { count: await countWaiting(tx, ids) };
      const count = await sendNow(tx, this.clock, ids);
      const detail = { destination, count };
      const entry = { action: 'send_deliveries', subject: 'pending', note, detail } as const;
      await audit(tx, operator, entry, this.clock.now());
      tx.afterCommit(() => this.processor.wake(ids));
      return { count };
    });
  }

  @Post('discard')
  @HttpCode(200)
  @Operation('discardDeliveries', "Permanently delete one destination's dead deliveries")
  discard(
    @Operator() operator: string,
    @Query(validInput) { destination }: DiscardQuery,
    @Body(validInput) { note }: OptionalNote,
  ): Promise<DeliveryCount> {
    return this.database.transaction(async (tx) => {
      const { affected } = await tx.repository(Delivery).delete({
        state: 'dead',
        destinationId: destination,
      });
      const count = affected!;
      const detail = { destination, count };
      const entry = { action: 'discard_deliveries', subject: 'dead', note, detail } as const;
      await audit(tx, operator, entry, this.clock.now());
      return { count };
    });
  }

  @Post(':id/replay')
  @HttpCode(200)
  @Operation('replayDelivery', 'Send one delivery again, under the same webhook-id; in any state', {
    404: 'There is no such delivery.',
    409: REMOVED,
  })
  replay(
    @Operator() operator: string,
    @Param('id') id: string,
    @Body(validInput) { note }: OptionalNote,
  ): Promise<DeliveryView> {
    return this.database.transaction(async (tx) => {
      // If the request is refused below, the transaction rolls this back.
      const isId = ROW_ID.test(id);
      if (isId) await replay(tx, this.clock, unlessInFlight(this.clock, Number(id)));
      const delivery = isId && (await findDelivery(tx, Number(id)));
      if (!delivery) throw new NotFoundException('There is no delivery of this id.');
      if (delivery.destination.removed) throw new ConflictException(REMOVED);
      const detail = { webhookId: delivery.webhookId };
      const entry = { action: 'replay_delivery', subject: id, note, detail } as const;
      await audit(tx, operator, entry, this.clock.now());
      tx.afterCommit(() => this.processor.wake([delivery.destination.id]));
      return delivery;
    });
  }
}
