import { Body, Controller, Delete, Get, Headers, Param, Post, Query, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { OpenTo, Operator, OptionalNote, TakesIdempotencyKey } from '@ledgerhook/auth';
import {
  Clock,
  Database,
  distinct,
  DryRunQuery,
  Operation,
  PageQuery,
  secondsFromIso,
  validId,
  validInput,
  type Page,
} from '@ledgerhook/platform';
import type { FastifyReply } from 'fastify';
import { loadSource } from '../access/sources.store.js';
import { CustomerIds } from './customer-ids.js';
import type { Created, WithEffect } from './effect.js';
import { findExpiringAccess, type ExpiringAccess } from './expiring-access.js';
import { OperatorActions } from './operator-actions.js';
import { ExtensionRequest, GrantRequest, SuspensionRequest } from './overrides.dto.js';
import { Overrides } from './overrides.js';
import { loadSuspension } from './suspensions.js';

interface EndRequest {
  action: 'revoke' | 'lift';
  operator: string;
  id: string;
  dryRun: boolean;
  note: string | undefined;
}

@ApiTags('Customers')
@Controller('v1/admin')
export class OverridesController {
  constructor(
    private readonly actions: OperatorActions,
    private readonly overrides: Overrides,
    private readonly ids: CustomerIds,
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  @Get('lapses')
  @Operation('listLapses', 'Who is in grace, or loses a plan within 7 days; soonest first')
  expiring(@Query(validInput) page: PageQuery): Promise<Page<ExpiringAccess>> {
    return findExpiringAccess(this.database, this.clock.nowSeconds(), page);
  }

  @Post('grants')
  @OpenTo('support')
  @Operation('createGrant', 'Give a plan or custom limits outside Stripe, as for a contract', {
    409: 'The customer is ambiguous. See `choices`.',
  })
  @TakesIdempotencyKey({ required: false })
  grant(
    @Operator() operator: string,
    @Headers('Idempotency-Key') requestKey: string | undefined,
    @Query(validInput) { dryRun }: DryRunQuery,
    @Body(validInput) { note, ...detail }: GrantRequest,
  ): Promise<Created> {
    const { customer } = detail;
    const startsAt = detail.startsAt ? secondsFromIso(detail.startsAt) : this.clock.nowSeconds();
    const endsAt = detail.endsAt ? secondsFromIso(detail.endsAt) : null;
    const request = { action: 'grant', customer, note, detail } as const;
    return this.actions.run({
      operator,
      dryRun,
      once: { ...request, requestKey },
      customers: async (tx) => [customer, ...(await this.ids.load(tx, customer)).owners],
      act: async (tx) => {
        const id = await this.overrides.grant(tx, { ...detail, startsAt, endsAt });
        return { reply: { id }, entries: [{ ...request, subject: id }] };
      },
    });
  }

  @Post('subscriptions/:id/extend-grace')
  @OpenTo('support')
  @Operation('extendGrace', 'Extend the grace period of a subscription, with a grant', {
    404: 'There is no such subscription.',
    409: 'It is not in grace.',
  })
  extendGrace(
    @Operator() operator: string,
    @Param('id', validId) subscription: string,
    @Query(validInput) { dryRun }: DryRunQuery,
    @Body(validInput) { endsAt, note }: ExtensionRequest,
  ): Promise<Created> {
    return this.actions.run({
      operator,
      dryRun,
      customers: async (tx) => distinct([(await loadSource(tx, subscription))?.payer]),
      act: async (tx) => {
        const { id, customer, isNew } = await this.overrides.extendGrace(
          tx,
          subscription,
          secondsFromIso(endsAt),
        );
        const detail = { extends: subscription, endsAt, ...(!isNew && { unchanged: true }) };
        return {
          reply: { id },
          entries: [{ action: 'grant', subject: id, customer, note, detail }],
          notices: isNew ? [] : ['The grace period is already extended to that time.'],
        };
      },
    });
  }

  @Delete('grants/:id')
  @OpenTo('support')
  @Operation('revokeGrant', 'End a grant now', {
    200: 'With a note or a dry run.',
    204: 'With neither.',
    404: 'There is no such grant.',
  })
  revoke(
    @Operator() operator: string,
    @Param('id', validId) id: string,
    @Query(validInput) { dryRun }: DryRunQuery,
    @Body(validInput) { note }: OptionalNote,
    @Res({ passthrough: true }) response: FastifyReply,
  ): Promise<WithEffect> {
    return this.end({ action: 'revoke', operator, id, dryRun, note }, response);
  }

  @Post('suspensions')
  @OpenTo('support')
  @Operation('suspendCustomer', 'Leave a customer nothing but the default plan', {
    409: 'The customer is an e-mail address or a name. See `choices`.',
  })
  suspend(
    @Operator() operator: string,
    @Query(validInput) { dryRun }: DryRunQuery,
    @Body(validInput) { customer, note }: SuspensionRequest,
  ): Promise<Created> {
    return this.actions.run({
      operator,
      dryRun,
      customers: () => [customer],
      act: async (tx) => {
        const { id, isNew } = await this.overrides.suspend(tx, customer);
        const detail = isNew ? {} : { unchanged: true };
        return {
          reply: { id },
          entries: [{ action: 'suspend', subject: id, customer, note, detail }],
          notices: isNew ? [] : [`${customer} is already suspended.`],
        };
      },
    });
  }

  @Delete('suspensions/:id')
  @OpenTo('support')
  @Operation('liftSuspension', 'Lift a suspension', {
    200: 'With a note or a dry run.',
    204: 'With neither.',
    404: 'There is no such suspension.',
  })
  lift(
    @Operator() operator: string,
    @Param('id', validId) id: string,
    @Query(validInput) { dryRun }: DryRunQuery,
    @Body(validInput) { note }: OptionalNote,
    @Res({ passthrough: true }) response: FastifyReply,
  ): Promise<WithEffect> {
    return this.end({ action: 'lift', operator, id, dryRun, note }, response);
  }

  /** With neither a note nor a dry run the answer is a 204, and so has no body. */
  private end(
    { action, operator, id, dryRun, note }: EndRequest,
    response: FastifyReply,
  ): Promise<WithEffect> {
    response.status(dryRun || note !== undefined ? 200 : 204);
    return this.actions.run({
      operator,
      dryRun,
      customers: async (tx) =>
        distinct([
          action === 'lift'
            ? (await loadSuspension(tx, id))?.customer
            : (await loadSource(tx, id))?.payer,
        ]),
      act: async (tx) => {
        const customer = await this.overrides[action](tx, id);
        return { reply: {}, entries: [{ action, subject: id, customer, note }] };
      },
    });
  }
}
