import {
  Body,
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
  ALERT_KINDS,
  Alerts,
  findAlert,
  pageOfOpenAlerts,
  type AlertRecord,
} from '@ledgerhook/alerts';
import { audit, OpenTo, Operator, RequiredNote } from '@ledgerhook/auth';
import { dismissProblem } from '@ledgerhook/billing';
import {
  Clock,
  Database,
  Operation,
  PageQuery,
  ROW_ID,
  takeLock,
  validInput,
  type Page,
} from '@ledgerhook/platform';

export interface AlertView extends AlertRecord {
  /** The same for all alerts of a kind. */
  title: string;
  /** What to do about an alert of this kind. */
  advice: string;
  /** Answers may be going wrong right now. */
  isUrgent: boolean;
}

function view(alert: AlertRecord): AlertView {
  const { title, advice, isUrgent = false } = ALERT_KINDS[alert.kind];
  return Object.assign(alert, { title, advice, isUrgent });
}

@ApiTags('Operations')
@Controller('v1/admin/alerts')
export class AlertsController {
  constructor(
    private readonly database: Database,
    private readonly alerts: Alerts,
    private readonly clock: Clock,
  ) {}

  @Get()
  @Operation('listAlerts', 'The open alerts, the urgent ones first')
  async list(@Query(validInput) query: PageQuery): Promise<Page<AlertView>> {
    const { data, nextCursor } = await pageOfOpenAlerts(this.database, query);
    return { data: data.map(view), nextCursor };
  }

  @Post(':id/resolve')
  @OpenTo('support')
  @HttpCode(200)
  @Operation('resolveAlert', 'Close an alert that a person has dealt with, and its difference', {
    200: 'It is raised again only if the problem occurs again.',
    404: 'There is no such alert.',
  })
  resolve(
    @Operator() operator: string,
    @Param('id') id: string,
    @Body(validInput) { note }: RequiredNote,
  ): Promise<AlertView> {
    return this.database.transaction(async (tx) => {
      // Without these locks the watcher, an event or a reconciliation could raise it again meanwhile.
      await takeLock(tx, 'watch');
      await takeLock(tx, 'apply');
      const alert = ROW_ID.test(id) && (await findAlert(tx, Number(id)));
      if (!alert) throw new NotFoundException('There is no such alert.');
      if (alert.resolvedAt) return view(alert);

      const now = this.clock.now();
      const { kind, subject, customer } = alert;
      await dismissProblem(tx, this.alerts, { kind, subject, note, byOperator: true }, now);
      const detail = { alertId: alert.id, kind };
      await audit(tx, operator, { action: 'resolve_alert', subject, customer, note, detail }, now);
      return view(Object.assign(alert, { resolvedAt: now }));
    });
  }
}
