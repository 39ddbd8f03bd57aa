import { Body, Controller, Get, Headers, Param, Post, Query } from '@nestjs/common';
import { ApiNotFoundResponse, ApiTags } from '@nestjs/swagger';
import { Operator, TakesIdempotencyKey, OpenTo } from '@ledgerhook/auth';
import type { Balance, Usage } from '@ledgerhook/client';
import {
  DryRunQuery,
  IntegerField,
  NoteField,
  Operation,
  PageQuery,
  validId,
  validInput,
  type Page,
} from '@ledgerhook/platform';
import { OperatorActions, type WithEffect } from '@ledgerhook/entitlements';
import { NotEquals } from 'class-validator';
import { Credits } from '../credits.js';
import type { CreditEntry } from './ledger.store.js';
import { Ledger } from './ledger.js';
import { UsageQuery } from './usage.dto.js';
import type { LotList, ReservationList } from './views.js';
import { Adjustments } from './adjustments.js';

const ADJUSTMENT_MAX = 10 ** 12;

class AdjustmentRequest {
  @IntegerField({ minimum: -ADJUSTMENT_MAX, maximum: ADJUSTMENT_MAX })
  @NotEquals(0, { message: 'amount must not be 0' })
  amount!: number;

  @NoteField()
  note!: string;
}

/** The balance as it is now, so after a dry run only `effect` shows the adjustment. */
export interface Adjusted extends Balance, WithEffect {}

@ApiTags('Ledger')
@ApiNotFoundResponse({ description: 'The policy has no credits or allowance of this name.' })
@Controller('v1/admin/customers/:id/credits/:name')
export class LedgerController {
  constructor(
    private readonly credits: Credits,
    private readonly ledger: Ledger,
    private readonly adjustments: Adjustments,
    private readonly actions: OperatorActions,
  ) {}

  @Get('entries')
  @Operation('listCreditEntries', 'The ledger behind a balance, newest first')
  entries(
    @Param('id', validId) id: string,
    @Param('name', validId) name: string,
    @Query(validInput) page: PageQuery,
  ): Promise<Page<CreditEntry>> {
    return this.ledger.entries(id, name, page);
  }

  @Get('lots')
  @Operation('listCreditLots', 'Up to 200 lots, first those with something left or owed')
  async lots(
    @Param('id', validId) id: string,
    @Param('name', validId) name: string,
  ): Promise<LotList> {
    return { data: await this.ledger.lots(id, name) };
  }

  @Get('reservations')
  @Operation('listReservations', 'Up to 200 reservations that are open, or expired unsettled')
  async reservations(
    @Param('id', validId) id: string,
    @Param('name', validId) name: string,
  ): Promise<ReservationList> {
    return { data: await this.ledger.reservations(id, name) };
  }

  @Get('usage')
  @Operation('getLedgerUsage', 'What was spent on each day of a period')
  usage(
    @Param('id', validId) id: string,
    @Param('name', validId) name: string,
    @Query(validInput) { from, to }: UsageQuery,
  ): Promise<Usage> {
    return this.ledger.usage(id, name, from, to);
  }

  @Post('adjustments')
  @OpenTo('support')
  @Operation('adjustCredits', 'Add credits, or take some away', {
    409: 'The balance cannot change by this amount, or the id is ambiguous and has `choices`.',
  })
  @TakesIdempotencyKey({ required: false })
  async adjust(
    @Operator() operator: string,
    @Param('id', validId) customer: string,
    @Param('name', validId) name: string,
    @Headers('Idempotency-Key') requestKey: string | undefined,
    @Query(validInput) { dryRun }: DryRunQuery,
    @Body(validInput) { amount, note }: AdjustmentRequest,
  ): Promise<Adjusted> {
    const request = {
      action: 'adjust_credits',
      subject: name,
      customer,
      note,
      detail: { amount },
    } as const;
    const { effect } = await this.actions.run({
      operator,
      dryRun,
      once: { ...request, requestKey },
      customers: async (tx) => [customer, await this.adjustments.holderFor(tx, customer)],
      act: async (tx) => {
        await this.adjustments.adjust(tx, customer, name, amount, note);
        return { reply: {}, entries: [request] };
      },
    });
    return { ...(await this.credits.balance(customer, name)), effect };
  }
}
