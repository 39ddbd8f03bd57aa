import { Body, Controller, Delete, Get, HttpCode, Param, Post, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import {
  audit,
  Operator,
  OpenTo,
  OptionalNote,
  RoleOfCaller,
  type CallerRole,
  type NewAuditEntry,
} from '@ledgerhook/auth';
import {
  Clock,
  Database,
  IntegerField,
  Operation,
  validId,
  validInput,
  type Transaction,
} from '@ledgerhook/platform';
import { DayField } from '../parameters.js';
import { lineFor } from '../statements/shown-text.js';
import type { ImportedLine } from '../statements/statement.entity.js';
import { ManualMatches } from './manual-matches.js';

class PayoutMatchRequest extends OptionalNote {
  @IntegerField({ minimum: 1 })
  lineId!: number;
}

class CandidatesQuery {
  @DayField({ optional: true, description: 'Only the lines of this day.' })
  day?: string;
}

export interface Candidates {
  /** Up to 50, the likeliest first. */
  data: ImportedLine[];
}

@ApiTags('Money')
@Controller('v1/admin/payouts/:id')
export class PayoutMatchesController {
  constructor(
    private readonly manualMatches: ManualMatches,
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  @Get('candidates')
  @Operation('listPayoutCandidates', 'The unmatched bank lines that could settle this payout', {
    404: 'There is no such payout.',
  })
  async candidates(
    @RoleOfCaller() role: CallerRole,
    @Param('id', validId) id: string,
    @Query(validInput) { day }: CandidatesQuery,
  ): Promise<Candidates> {
    const lines = await this.manualMatches.candidates(id, day);
    return { data: lines.map((line) => lineFor(role, line)) };
  }

  @Post('match')
  @OpenTo('finance')
  @HttpCode(204)
  @Operation('matchPayout', 'Say which bank line is this payout', {
    404: 'There is no such payout or bank line.',
    409: 'The line cannot be this payout, or is settled as another.',
  })
  settle(
    @Operator() operator: string,
    @Param('id', validId) id: string,
    @Body(validInput) { lineId, note }: PayoutMatchRequest,
  ): Promise<void> {
    const entry = { action: 'match_payout', subject: id, note, detail: { lineId } } as const;
    return this.audited(operator, entry, (tx) => this.manualMatches.settle(tx, id, lineId));
  }

  @Delete('match')
  @OpenTo('finance')
  @HttpCode(204)
  @Operation('unmatchPayout', "Take back an operator's match", {
    404: 'There is no such payout.',
    409: 'No operator made this match.',
  })
  unsettle(
    @Operator() operator: string,
    @Param('id', validId) id: string,
    @Body(validInput) { note }: OptionalNote,
  ): Promise<void> {
    const entry = { action: 'unmatch_payout', subject: id, note } as const;
    return this.audited(operator, entry, (tx) => this.manualMatches.unsettle(tx, id));
  }

  @Post('reject')
  @OpenTo('finance')
  @HttpCode(204)
  @Operation('rejectPayoutMatch', 'Say that a matched or proposed bank line is not this payout', {
    404: 'There is no such payout.',
    409: 'The line is neither matched nor proposed for this payout.',
  })
  reject(
    @Operator() operator: string,
    @Param('id', validId) id: string,
    @Body(validInput) { lineId, note }: PayoutMatchRequest,
  ): Promise<void> {
    const entry = { action: 'reject_match', subject: id, note, detail: { lineId } } as const;
    return this.audited(operator, entry, (tx) => this.manualMatches.reject(tx, id, lineId));
  }

  private audited(
    operator: string,
    entry: NewAuditEntry,
    act: (tx: Transaction) => Promise<void>,
  ): Promise<void> {
    return this.database.transaction(async (tx) => {
      await act(tx);
      await audit(tx, operator, entry, this.clock.now());
    });
  }
}
