import { BadRequestException, Controller, Get, Query, type StreamableFile } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import {
  ChoiceField,
  csvFile,
  EXPORT_FORMATS,
  Field,
  Operation,
  sumOf,
  validInput,
} from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { asHttpError } from '@ledgerhook/stripe';
import { decimalText, isCurrency } from '@ledgerhook/stripe/local';
import { DayField, OptionalText } from '../parameters.js';
import {
  MONTH_FIGURES,
  periodOf,
  ROW_FIGURES,
  type MonthEntry,
  type Month,
  type RowFigure,
} from './month.js';
import { REPORT_COLUMNS, reportRows, type Report } from './report.js';
import { Reports } from './reports.js';

const ROWS_SHOWN = 1000;

class AccountQuery {
  @OptionalText('A connected account, in place of your own.')
  account?: string;

  @ChoiceField(EXPORT_FORMATS, { optional: true })
  format?: string;
}

class ReportQuery extends AccountQuery {
  @DayField({ description: 'The first day, in UTC.' })
  from!: string;

  @DayField({ description: 'The last day, which is included.' })
  to!: string;
}

class MonthQuery extends AccountQuery {
  @Field(
    { type: String },
    'a month such as 2027-03',
    (value) => typeof value === 'string' && /^20\d\d-(0[1-9]|1[0-2])$/.test(value),
  )
  month!: string;
}

class RowsQuery extends MonthQuery {
  @Field({ type: String }, 'a currency code such as usd', (value) => isCurrency(value as string))
  currency!: string;

  @ChoiceField(ROW_FIGURES)
  figure!: RowFigure;
}

export interface MonthRows {
  /** The first 1,000 rows. The CSV has them all. */
  data: MonthEntry[];
  count: number;
  /** Of all the rows, in minor units. */
  sum: number;
}

function csvOf(
  name: string,
  columns: string[],
  data: Record<string, unknown>[],
): Promise<StreamableFile> {
  return csvFile(name, columns, () => ({ data, nextCursor: null }));
}

@ApiTags('Money')
@Controller('v1/admin')
export class ReportsController {
  constructor(
    private readonly reports: Reports,
    private readonly settings: Settings,
  ) {}

  @Get('report')
  @Operation('getReport', "A period's money, for each currency", { 502: 'Stripe refused a call.' })
  async report(@Query(validInput) query: ReportQuery): Promise<Report | StreamableFile> {
    const { from, to, format } = query;
    if (from > to) throw new BadRequestException('to must not be before from');
    const report = await this.reports
      .report({ from, to }, this.accountOf(query))
      .catch(asHttpError);
    if (format !== 'csv') return report;
    return csvOf(`report-${from}-${to}`, REPORT_COLUMNS, reportRows(report));
  }

  @Get('month')
  @Operation('getMonth', "A month's money, from Stripe's opening balance to its closing balance", {
    502: 'Stripe refused a call.',
  })
  async month(@Query(validInput) query: MonthQuery): Promise<Month | StreamableFile> {
    const month = await this.reports
      .month(periodOf(query.month), this.accountOf(query))
      .catch(asHttpError);
    if (query.format !== 'csv') return month;
    const currencies = month.currencies.map(({ days: _, ...figures }) => figures);
    const columns = ['from', 'to', 'currency', ...MONTH_FIGURES];
    return csvOf(`month-${query.month}`, columns, reportRows({ ...month, currencies }));
  }

  @Get('month/rows')
  @Operation('listMonthRows', "The rows behind one of a month's figures", {
    502: 'Stripe refused a call.',
  })
  async rows(@Query(validInput) query: RowsQuery): Promise<MonthRows | StreamableFile> {
    const { month, currency, figure, format } = query;
    const rows = await this.reports
      .rows(periodOf(month), this.accountOf(query), currency, figure)
      .catch(asHttpError);
    if (format === 'csv') {
      return csvOf(
        `${figure}-${currency}-${month}`,
        ['day', 'id', 'source', 'category', 'figure', 'currency', 'amount'],
        rows.map((row) => ({ ...row, amount: decimalText(row.amount, currency) })),
      );
    }
    const sum = sumOf(rows, ({ amount }) => amount);
    return { data: rows.slice(0, ROWS_SHOWN), count: rows.length, sum };
  }

  private accountOf({ account = '' }: AccountQuery): string {
    if (account && !this.settings.connectedAccounts.has(account))
      throw new BadRequestException('account must be one of STRIPE_CONNECTED_ACCOUNTS');
    return account;
  }
}
