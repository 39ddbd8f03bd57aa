import { Controller, Get, Query, type StreamableFile } from '@nestjs/common';
import {
  ApiBearerAuth,
  ApiOkResponse,
  ApiOperation,
  ApiPropertyOptional,
  ApiTags,
} from '@nestjs/swagger';
import { csvFile, everyRow, ExportQuery } from '@ledgerhook/bank';
import { Difference, DIFFERENCE_STATES } from '@ledgerhook/billing';
import { AccessCache } from '@ledgerhook/entitlements';
import { AlertRecord, countMessages } from '@ledgerhook/outbox';
import {
  Database,
  findPage,
  object,
  PageQuery,
  shapes,
  validInput,
  type Page,
} from '@ledgerhook/platform';
import { lastReconciledAt } from '@ledgerhook/reconciliation';
import { Inbox } from '@ledgerhook/webhook';
import { IsIn, IsOptional } from 'class-validator';
import { IsNull } from 'typeorm';

const { text, whole, moment, anything, orNull, pageOf } = shapes;

const BACKLOG = object({ pending: whole, dead: whole });
const OPEN = object({ open: whole });
const STATUS = object({
  inbox: BACKLOG,
  outbox: BACKLOG,
  differences: OPEN,
  alerts: OPEN,
  lastReconciledAt: orNull(moment),
});
const DIFFERENCE = object({
  id: whole,
  kind: text,
  objectId: text,
  local: orNull(anything),
  provider: orNull(anything),
  detail: text,
  reconciliationId: orNull(whole),
  state: { ...text, enum: [...DIFFERENCE_STATES] },
  openedAt: moment,
  closedAt: orNull(moment),
});
const ALERT = object({
  id: whole,
  kind: text,
  subject: text,
  customer: orNull(text),
  message: text,
  raisedAt: moment,
  resolvedAt: orNull(moment),
});

interface Status {
  inbox: { pending: number; dead: number };
  outbox: { pending: number; dead: number };
  differences: { open: number };
  alerts: { open: number };
  lastReconciledAt: Date | null;
}

class DifferencesQuery extends ExportQuery {
  @ApiPropertyOptional({ enum: DIFFERENCE_STATES })
  @IsOptional()
  @IsIn(DIFFERENCE_STATES)
  state?: Difference['state'];
}

@ApiTags('Operations')
@ApiBearerAuth()
@Controller('v1/admin')
export class StatusController {
  constructor(
    private readonly database: Database,
    private readonly inbox: Inbox,
    private readonly cache: AccessCache,
  ) {}

  @Get('status')
  @ApiOperation({ summary: 'What is waiting, and what needs a person' })
  @ApiOkResponse({ schema: STATUS })
  async status(): Promise<Status> {
    // The inbox first: what a finished event caused is then in the counts that follow, and in the
    // answers of this process.
    const inbox = await this.inbox.counts();
    if (inbox.pending === 0) await this.cache.catchUp();
    const outbox = await countMessages(this.database);
    return this.database.read(async (manager) => ({
      inbox,
      outbox,
      differences: { open: await manager.countBy(Difference, { state: 'open' }) },
      alerts: { open: await manager.countBy(AlertRecord, { resolvedAt: IsNull() }) },
      lastReconciledAt: await lastReconciledAt(manager),
    }));
  }

  @Get('differences')
  @ApiOperation({ summary: 'Where we cannot be sure that we hold what Stripe holds' })
  @ApiOkResponse({ schema: pageOf(DIFFERENCE) })
  async differences(
    @Query(validInput) query: DifferencesQuery,
  ): Promise<Page<Difference> | StreamableFile> {
    const load = (page: PageQuery): Promise<Page<Difference>> =>
      findPage(this.database, Difference, page, query.state ? { state: query.state } : {});
    if (query.format !== 'csv') return load(query);
    const columns = Object.keys(DIFFERENCE.properties!) as (keyof Difference)[];
    return csvFile('differences', columns, await everyRow(load));
  }

  @Get('alerts')
  @ApiOperation({ summary: 'The open alerts' })
  @ApiOkResponse({ schema: pageOf(ALERT) })
  alerts(@Query(validInput) query: PageQuery): Promise<Page<AlertRecord>> {
    return findPage(this.database, AlertRecord, query, { resolvedAt: IsNull() });
  }
}
