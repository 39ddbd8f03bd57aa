import {
  Body,
  ConflictException,
  Controller,
  Get,
  HttpCode,
  NotFoundException,
  Param,
  Post,
  Query,
} from '@nestjs/common';
import { ApiPropertyOptional, ApiTags } from '@nestjs/swagger';
import {
  BooleanField,
  ChoiceField,
  Clock,
  Database,
  IdField,
  Operation,
  PageQuery,
  TextField,
  TimeField,
  validId,
  validInput,
  type Page,
} from '@ledgerhook/platform';
import { audit, OpenTo, Operator, OptionalNote, RequiredNote } from '@ledgerhook/auth';
import { discardEvents } from './dead-events.store.js';
import { findEventTypes, type EventFilter } from './event-search.store.js';
import { countReplayable, REPLAYABLE_STATES, type ReplayFilter } from './replay.store.js';
import {
  EVENT_OUTCOMES,
  EVENT_STATES,
  type EventOutcome,
  type EventState,
} from './stored-event.js';
import { Inbox, type EventView } from './inbox.js';
import { IsIn, IsOptional, Matches } from 'class-validator';

class EventsQuery extends PageQuery implements EventFilter {
  @ApiPropertyOptional({ type: String, description: 'A customer, event, object or request id.' })
  @IsOptional()
  @Matches(/^\P{Cc}{0,255}$/u, { message: 'q must be one id' })
  q?: string;

  @ApiPropertyOptional({ enum: EVENT_STATES })
  @IsOptional()
  @IsIn(EVENT_STATES)
  state?: EventState;

  @IdField({ optional: true, description: 'A whole event type, such as invoice.paid.' })
  type?: string;

  @ChoiceField(EVENT_OUTCOMES, { optional: true })
  outcome?: EventOutcome;

  @TimeField({ optional: true, description: 'Received at or after this time.' })
  from?: string;

  @TimeField({ optional: true, description: 'Received before this time.' })
  to?: string;
}

export class EventQuery {
  @ApiPropertyOptional({
    type: String,
    description: 'Where two accounts have an event of this id.',
  })
  @IsOptional()
  @Matches(/^\w{0,255}$/, { message: 'account must be an account id' })
  account?: string;
}

class ReplayRequest extends OptionalNote implements ReplayFilter {
  @ChoiceField(REPLAYABLE_STATES, { optional: true })
  state: ReplayFilter['state'] = 'dead';

  @TextField({ optional: true, description: 'Only the events with this cause.' })
  cause?: string;

  @BooleanField({ optional: true, description: 'Count the events, and replay none.' })
  dryRun = false;
}

class BulkDiscardRequest extends RequiredNote {
  @TextField({ optional: true, description: 'Only the dead events with this cause.' })
  cause?: string;

  @BooleanField({ optional: true, description: 'Count the events, and discard none.' })
  dryRun = false;
}

export interface EventCount {
  count: number;
}

export interface EventTypes {
  data: string[];
}

export function found<Event>(event: Event | null): Event {
  if (!event) throw new NotFoundException('No event of this id is in the inbox.');
  return event;
}

@ApiTags('Events')
@Controller('v1/admin/events')
export class EventsController {
  constructor(
    private readonly inbox: Inbox,
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  @Get()
  @Operation('listEvents', 'The inbox, newest first')
  list(@Query(validInput) query: EventsQuery): Promise<Page<EventView>> {
    return this.inbox.list(query);
  }

  @Get('types')
  @Operation('listEventTypes', 'The event types that are in the inbox')
  async types(): Promise<EventTypes> {
    return { data: await findEventTypes(this.database) };
  }

  @Get(':eventId')
  @Operation('getEvent', 'One event, with its attempts', {
    404: 'No event of this id is in the inbox.',
  })
  async one(
    @Param('eventId', validId) eventId: string,
    @Query(validInput) { account }: EventQuery,
  ): Promise<EventView> {
    return found(await this.inbox.find(eventId, account));
  }

  @Post(':eventId/replay')
  @OpenTo('support')
  @HttpCode(200)
  @Operation('replayEvent', 'Process an event again; safe in any state', {
    404: 'No event of this id is in the inbox.',
  })
  async replay(
    @Operator() operator: string,
    @Param('eventId', validId) eventId: string,
    @Query(validInput) { account }: EventQuery,
    @Body(validInput) { note }: OptionalNote,
  ): Promise<EventView> {
    const event = found(await this.inbox.stored(eventId, account));
    await this.database.transaction(async (tx) => {
      await this.inbox.replay(tx, event);
      const entry = {
        action: 'replay_event',
        subject: eventId,
        customer: event.customerId,
        note,
      } as const;
      await audit(tx, operator, entry, this.clock.now());
    });
    return found(await this.inbox.find(eventId, event.account));
  }

  @Post('replay')
  @HttpCode(200)
  @Operation('replayEvents', 'Process dead or ignored events again, behind any new ones')
  async replayAll(
    @Operator() operator: string,
    @Body(validInput) { dryRun, note, ...chosen }: ReplayRequest,
  ): Promise<EventCount> {
    if (dryRun) return { count: await countReplayable(this.database, chosen) };
    return this.database.transaction(async (tx) => {
      const now = this.clock.now();
      const count = await this.inbox.replayAll(tx, chosen, now);
      const detail = { cause: chosen.cause, count };
      const entry = { action: 'replay_events', subject: chosen.state, note, detail } as const;
      await audit(tx, operator, entry, now);
      return { count };
    });
  }

  @Post(':eventId/discard')
  @HttpCode(200)
  @Operation('discardEvent', 'Give up on a dead event, which makes it ignored', {
    404: 'No event of this id is in the inbox.',
    409: 'The event is not dead.',
  })
  async discard(
    @Operator() operator: string,
    @Param('eventId', validId) eventId: string,
    @Query(validInput) { account }: EventQuery,
    @Body(validInput) { note }: RequiredNote,
  ): Promise<EventView> {
    const event = found(await this.inbox.stored(eventId, account));
    await this.database.transaction(async (tx) => {
      const now = this.clock.now();
      if ((await discardEvents(tx, { seq: event.id }, now)) === 0)
        throw new ConflictException('This event is not dead, so it was not discarded.');
      const entry = {
        action: 'discard_event',
        subject: eventId,
        customer: event.customerId,
        note,
      } as const;
      await audit(tx, operator, entry, now);
    });
    return found(await this.inbox.find(eventId, event.account));
  }

  @Post('discard')
  @HttpCode(200)
  @Operation('discardEvents', 'Give up on the dead events, or on those of one cause')
  async discardAll(
    @Operator() operator: string,
    @Body(validInput) { cause, note, dryRun }: BulkDiscardRequest,
  ): Promise<EventCount> {
    if (dryRun) return { count: await countReplayable(this.database, { state: 'dead', cause }) };
    return this.database.transaction(async (tx) => {
      const now = this.clock.now();
      const count = await discardEvents(tx, { cause }, now);
      const detail = { cause, count };
      await audit(tx, operator, { action: 'discard_events', subject: 'dead', note, detail }, now);
      return { count };
    });
  }
}
