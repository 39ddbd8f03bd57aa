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
  type StreamableFile,
} from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Alerts } from '@ledgerhook/alerts';
import { audit, OpenTo, Operator, RequiredNote } from '@ledgerhook/auth';
import { Policies } from '@ledgerhook/entitlements';
import {
  ChoiceField,
  Clock,
  csvFile,
  Database,
  ExportQuery,
  Field,
  findPage,
  Operation,
  ROW_ID,
  takeLock,
  validInput,
  type Page,
  type PageQuery,
} from '@ledgerhook/platform';
import { redactedFacts } from '@ledgerhook/stripe';
import type { FindOptionsWhere } from 'typeorm';
import { Difference, DIFFERENCE_STATES } from './difference.entity.js';
import { foundByRun } from './differences.store.js';
import { differingFields, type DifferingField } from './differing-fields.js';
import { dismissProblem } from './dismiss.js';

const CSV_COLUMNS = [
  'id',
  'kind',
  'objectId',
  'local',
  'provider',
  'detail',
  'reconciliationId',
  'state',
  'openedAt',
  'closedAt',
  'customer',
  'note',
] as const;

class DifferencesQuery extends ExportQuery {
  @ChoiceField(DIFFERENCE_STATES, { optional: true })
  state?: Difference['state'];

  @Field(
    { type: 'integer' },
    'the id of a run',
    (id) => typeof id === 'string' && ROW_ID.test(id),
    {
      optional: true,
      description: 'The id of the run that found them.',
    },
  )
  reconciliation?: string;
}

export interface DifferenceView extends Difference {
  /** Where `local` and `provider` differ, with amounts and times written out. */
  fields: DifferingField[];
}

function viewOf(difference: Difference, customerKey: string | null): DifferenceView {
  const local = redactedFacts(difference.local, customerKey);
  const provider = redactedFacts(difference.provider, customerKey);
  return Object.assign(difference, { local, provider, fields: differingFields(local, provider) });
}

/** In a spreadsheet, each side is one cell: "status: open; amountPaid: 12.00 USD". */
function csvRowOf(view: DifferenceView): Record<(typeof CSV_COLUMNS)[number], unknown> {
  const cell = (side: 'local' | 'provider'): string =>
    view.fields.flatMap((pair) => (pair[side] ? `${pair.field}: ${pair[side]}` : [])).join('; ');
  return { ...view, local: cell('local'), provider: cell('provider') };
}

@ApiTags('Reconciliation')
@Controller('v1/admin/differences')
export class DifferencesController {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly alerts: Alerts,
    private readonly clock: Clock,
  ) {}

  @Get()
  @Operation('listDifferences', 'Where we cannot be sure that we hold what Stripe holds')
  async list(
    @Query(validInput) query: DifferencesQuery,
  ): Promise<Page<DifferenceView> | StreamableFile> {
    const { state, reconciliation } = query;
    const filterOf = ({ cursor }: PageQuery): FindOptionsWhere<Difference> => ({
      ...(state && { state }),
      ...(reconciliation &&
        foundByRun(Number(reconciliation), cursor ? Number(cursor) : undefined)),
    });
    const { customerKey } = await this.policies.inForce(this.database);
    const load = async (page: PageQuery): Promise<Page<DifferenceView>> => {
      const { data, nextCursor } = await findPage(this.database, Difference, page, filterOf(page));
      return { data: data.map((difference) => viewOf(difference, customerKey)), nextCursor };
    };
    if (query.format !== 'csv') return load(query);
    return csvFile('differences', CSV_COLUMNS, load, csvRowOf);
  }

  @Post(':id/dismiss')
  @OpenTo('finance')
  @HttpCode(200)
  @Operation(
    'dismissDifference',
    'Close a difference that a person has dealt with, and its alert',
    { 404: 'There is no such difference.', 409: 'It is already repaired.' },
  )
  dismiss(
    @Operator() operator: string,
    @Param('id') id: string,
    @Body(validInput) { note }: RequiredNote,
  ): Promise<DifferenceView> {
    return this.database.transaction(async (tx) => {
      // Without the lock, a run that ends at this moment could open the difference again.
      await takeLock(tx, 'apply');
      const difference =
        ROW_ID.test(id) &&
        (await tx.repository(Difference).findOne({
          where: { id: Number(id) },
          lock: { mode: 'pessimistic_write' },
        }));
      if (!difference) throw new NotFoundException('There is no such difference.');
      const { customerKey } = await this.policies.inForce(tx);
      if (difference.state === 'dismissed') return viewOf(difference, customerKey);
      if (difference.state !== 'open') throw new ConflictException('It is already repaired.');

      const now = this.clock.now();
      const { kind, objectId: subject } = difference;
      await dismissProblem(tx, this.alerts, { kind, subject, note, byOperator: false }, now);
      const detail = { differenceId: difference.id, kind };
      await audit(tx, operator, { action: 'dismiss_difference', subject, note, detail }, now);
      return viewOf(
        Object.assign(difference, { state: 'dismissed', note, closedAt: now }),
        customerKey,
      );
    });
  }
}
