import {
  Body,
  Controller,
  Get,
  Headers,
  HttpCode,
  NotFoundException,
  Param,
  Post,
  Query,
} from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import {
  ChoiceField,
  Database,
  findPage,
  IdField,
  IntegerField,
  NoteField,
  Operation,
  PageQuery,
  ROW_ID,
  validId,
  validIdempotencyKey,
  validInput,
  type Page,
} from '@ledgerhook/platform';
import { Operator, TakesIdempotencyKey, OpenTo } from '@ledgerhook/auth';
import type { CancelWhen } from '@ledgerhook/stripe';
import { KeyPermissions, type StripeActionsView } from './availability.js';
import { viewOperations, type StripeOperationView } from './operation-view.js';
import { findOperation, StripeOperation } from './operations.store.js';
import { StripeActions } from './stripe-actions.js';

class ActionRequest {
  @NoteField() note!: string;

  @IdField({
    optional: true,
    description: 'The id that it is meant for. If it belongs to another, the answer is a 409.',
  })
  customer?: string;
}

class CancelRequest extends ActionRequest {
  @ChoiceField(['now', 'period_end']) when!: CancelWhen;
}

class RefundRequest extends ActionRequest {
  @IntegerField({
    minimum: 1,
    optional: true,
    description: 'In minor units. By default, all that is left.',
  })
  amount?: number;
}

class OperationsQuery extends PageQuery {
  @IdField({ optional: true, description: 'A Stripe customer id.' }) customer?: string;
}

const ACTION_STATUSES = {
  200: 'The operation, in any of its states.',
  404: 'There is no such subscription or payment.',
  409: 'The action is off, an earlier one is pending, or it is another customer’s.',
};

@ApiTags('Actions at Stripe')
@Controller('v1/admin')
export class StripeActionsController {
  constructor(
    private readonly actions: StripeActions,
    private readonly permissions: KeyPermissions,
    private readonly database: Database,
  ) {}

  @Get('stripe-actions')
  @Operation('getStripeActions', 'Which actions the Stripe key allows')
  available(): Promise<StripeActionsView> {
    return this.permissions.view();
  }

  @Post('subscriptions/:id/cancel')
  @OpenTo('finance')
  @HttpCode(200)
  @Operation('cancelSubscription', 'Cancel a subscription at Stripe', ACTION_STATUSES)
  @TakesIdempotencyKey({ required: true })
  async cancel(
    @Param('id', validId) objectId: string,
    @Headers('Idempotency-Key') key: string | undefined,
    @Body(validInput) { when, note, customer }: CancelRequest,
    @Operator() operator: string,
  ): Promise<StripeOperationView> {
    const request = { kind: 'cancel', objectId, when, note } as const;
    return this.view(
      await this.actions.request(request, validIdempotencyKey(key), operator, customer),
    );
  }

  @Post('payments/:id/refund')
  @OpenTo('finance')
  @HttpCode(200)
  @Operation(
    'refundPayment',
    'Refund a charge or a payment intent at Stripe, once for each key',
    ACTION_STATUSES,
  )
  @TakesIdempotencyKey({ required: true })
  async refund(
    @Param('id', validId) objectId: string,
    @Headers('Idempotency-Key') key: string | undefined,
    @Body(validInput) { amount, note, customer }: RefundRequest,
    @Operator() operator: string,
  ): Promise<StripeOperationView> {
    const request = { kind: 'refund', objectId, amount: amount ?? null, note } as const;
    return this.view(
      await this.actions.request(request, validIdempotencyKey(key), operator, customer),
    );
  }

  @Get('stripe-operations')
  @Operation(
    'listStripeOperations',
    'The cancellations and refunds that were asked for, newest first',
  )
  async list(@Query(validInput) query: OperationsQuery): Promise<Page<StripeOperationView>> {
    const { customer } = query;
    const page = await findPage(
      this.database,
      StripeOperation,
      query,
      customer ? { customer } : {},
    );
    return { ...page, data: await viewOperations(this.database, page.data) };
  }

  @Get('stripe-operations/:id')
  @Operation('getStripeOperation', 'One cancellation or refund', {
    404: 'There is no such operation.',
  })
  async one(@Param('id') id: string): Promise<StripeOperationView> {
    const operation = ROW_ID.test(id) && (await findOperation(this.database, { id: Number(id) }));
    if (!operation) throw new NotFoundException('No operation has this id.');
    return this.view(operation);
  }

  private async view(operation: StripeOperation): Promise<StripeOperationView> {
    return (await viewOperations(this.database, [operation]))[0]!;
  }
}
