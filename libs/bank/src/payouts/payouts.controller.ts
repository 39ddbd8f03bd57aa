import { Controller, Get, Query, type StreamableFile } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { RoleOfCaller, type CallerRole } from '@ledgerhook/auth';
import {
  ChoiceField,
  csvFile,
  Database,
  ExportQuery,
  Operation,
  validInput,
  type Page,
  type PageQuery,
} from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { BANK_MATCHES, type BankMatch } from '../matching/match.js';
import { Matcher } from '../matching/matcher.js';
import { decimalText } from '@ledgerhook/stripe/local';
import { findUnmatched, loadLines } from '../statements/lines.store.js';
import { lineFor } from '../statements/shown-text.js';
import type { ImportedLine } from '../statements/statement.entity.js';
import { PAYOUT_COLUMNS, payoutRow, viewPayout, type PayoutView } from './payout-view.js';
import { findPayouts } from './payouts.store.js';

class PayoutsQuery extends ExportQuery {
  @ChoiceField(BANK_MATCHES, { optional: true })
  bankMatch?: BankMatch;
}

@ApiTags('Money')
@Controller('v1/admin')
export class PayoutsController {
  constructor(
    private readonly database: Database,
    private readonly matcher: Matcher,
    private readonly settings: Settings,
  ) {}

  @Get('payouts')
  @Operation('listPayouts', 'Payouts, what they hold, and whether the bank shows them')
  async payouts(
    @RoleOfCaller() role: CallerRole,
    @Query(validInput) query: PayoutsQuery,
  ): Promise<Page<PayoutView> | StreamableFile> {
    await this.matcher.catchUp();
    const load = (page: PageQuery): Promise<Page<PayoutView>> =>
      this.page(role, page, query.bankMatch);
    if (query.format !== 'csv') return load(query);
    return csvFile('payouts', PAYOUT_COLUMNS, load, payoutRow);
  }

  @Get('unmatched-deposits')
  @Operation('listUnmatchedDeposits', 'Bank lines from Stripe that match no payout')
  async unmatched(
    @RoleOfCaller() role: CallerRole,
    @Query(validInput) query: ExportQuery,
  ): Promise<Page<ImportedLine> | StreamableFile> {
    await this.matcher.catchUp();
    const load = async (page: PageQuery): Promise<Page<ImportedLine>> => {
      const { data, nextCursor } = await findUnmatched(this.database, page);
      return { data: data.map((line) => lineFor(role, line)), nextCursor };
    };
    if (query.format !== 'csv') return load(query);
    const columns = ['id', 'day', 'currency', 'amount', 'text'];
    return csvFile('unmatched-deposits', columns, load, ({ amount, ...line }) => ({
      ...line,
      amount: decimalText(amount, line.currency),
    }));
  }

  private async page(
    role: CallerRole,
    page: PageQuery,
    bankMatch?: BankMatch,
  ): Promise<Page<PayoutView>> {
    const { data, nextCursor } = await findPayouts(this.database, page, bankMatch);
    const lines = await loadLines(
      this.database,
      data.flatMap(({ lineIds }) => lineIds),
    );
    const linesById = new Map(lines.map((line) => [line.id, lineFor(role, line)]));
    const hasKey = this.settings.stripeKey !== null;
    return { data: data.map((payout) => viewPayout(payout, linesById, hasKey)), nextCursor };
  }
}
