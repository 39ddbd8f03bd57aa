import {
  BadRequestException,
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
import { ApiTags } from '@nestjs/swagger';
import {
  audit,
  OpenTo,
  Operator,
  OptionalNote,
  requireRole,
  RoleOfCaller,
  type CallerRole,
} from '@ledgerhook/auth';
import {
  BooleanField,
  ChoiceField,
  Clock,
  Database,
  IdField,
  NoteField,
  Operation,
  PageQuery,
  ROW_ID,
  validInput,
  type Page,
} from '@ledgerhook/platform';
import { SCOPES, type Scope } from './plan.js';
import { Reconciliations, type RunView } from './reconciliations.js';
import { cancelRun } from './runs.store.js';

class StartRunRequest {
  @ChoiceField(SCOPES, { optional: true }) scope: Scope = 'recent';
  @BooleanField({ optional: true }) dryRun = false;
  @IdField({ optional: true, nullable: true }) customer: string | null = null;
  @NoteField({ optional: true }) note?: string;
}

export interface StartedRun {
  id: number;
}

@ApiTags('Reconciliation')
@Controller('v1/admin/reconciliations')
export class ReconciliationsController {
  constructor(
    private readonly reconciliations: Reconciliations,
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  @Post()
  @OpenTo('support', 'finance')
  @Operation('startReconciliation', 'Compare with Stripe and repair; runs take turns', {
    409: 'The service has no STRIPE_SECRET_KEY.',
  })
  start(
    @Operator() operator: string,
    @RoleOfCaller() role: CallerRole,
    @Body(validInput) body: StartRunRequest,
  ): Promise<StartedRun> {
    // A request may have no body at all.
    const { note, ...run } = body ?? new StartRunRequest();
    // Support may sync one customer, but not start a run over the whole account.
    if (run.customer === null) requireRole(role, ['finance']);
    if (run.scope === 'import' && (run.dryRun || run.customer !== null)) {
      throw new BadRequestException('An import takes neither dryRun nor customer');
    }
    return this.database.transaction(async (tx) => {
      const id = await this.reconciliations.request(tx, run);
      const { customer, ...detail } = run;
      const entry = { action: 'reconcile', subject: String(id), customer, note, detail } as const;
      await audit(tx, operator, entry, this.clock.now());
      return { id };
    });
  }

  @Post(':id/cancel')
  @OpenTo('finance')
  @HttpCode(200)
  @Operation('cancelReconciliation', 'Stop a run. What it has repaired so far stays repaired', {
    404: 'There is no such run.',
    409: 'It has already ended.',
  })
  async cancel(
    @Operator() operator: string,
    @Param('id') id: string,
    @Body(validInput) { note }: OptionalNote,
  ): Promise<RunView> {
    const { customer } = await this.one(id);
    await this.database.transaction(async (tx) => {
      const now = this.clock.now();
      if (!(await cancelRun(tx, Number(id), now)))
        throw new ConflictException('This run has already ended.');
      const entry = { action: 'cancel_reconciliation', subject: id, customer, note } as const;
      await audit(tx, operator, entry, now);
    });
    return this.one(id);
  }

  @Get()
  @Operation('listReconciliations', 'The runs, newest first')
  list(@Query(validInput) page: PageQuery): Promise<Page<RunView>> {
    return this.reconciliations.list(page);
  }

  @Get(':id')
  @Operation('getReconciliation', 'How one run stands', { 404: 'There is no such run.' })
  async one(@Param('id') id: string): Promise<RunView> {
    const run = ROW_ID.test(id) ? await this.reconciliations.find(Number(id)) : undefined;
    if (!run) throw new NotFoundException('There is no reconciliation of this id.');
    return run;
  }
}
