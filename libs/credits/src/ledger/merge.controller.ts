import { Body, Controller, HttpCode, Param, Post, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { OpenTo, Operator } from '@ledgerhook/auth';
import { CustomerIds, OperatorActions, Overrides, type Merged } from '@ledgerhook/entitlements';
import {
  DryRunQuery,
  IdField,
  InvalidFields,
  NoteField,
  Operation,
  validId,
  validInput,
} from '@ledgerhook/platform';
import { Adjustments } from './adjustments.js';

class MergeRequest {
  @IdField({ description: 'The id that gets them.' }) into!: string;
  @NoteField() note!: string;
}

/** A merge moves both access and credits, so it is in the higher of those two libs. */
@ApiTags('Customers')
@Controller('v1/admin/customers/:id')
export class MergeController {
  constructor(
    private readonly actions: OperatorActions,
    private readonly ids: CustomerIds,
    private readonly overrides: Overrides,
    private readonly adjustments: Adjustments,
  ) {}

  @Post('merge')
  @OpenTo('support')
  @HttpCode(200)
  @Operation('mergeCustomer', 'Move grants, adjusted credits and suspensions to another id', {
    409: 'The credits cannot be moved, or `into` is ambiguous and has `choices`.',
  })
  merge(
    @Operator() operator: string,
    @Param('id', validId) customer: string,
    @Query(validInput) { dryRun }: DryRunQuery,
    @Body(validInput) { into, note }: MergeRequest,
  ): Promise<Merged> {
    return this.actions.run({
      operator,
      dryRun,
      customers: async (tx) => [customer, into, ...(await this.ids.load(tx, into)).owners],
      act: async (tx) => {
        const recipient = await this.ids.recipient(tx, into);
        if (recipient.id === customer)
          throw new InvalidFields({ field: 'into', rule: 'must be another id' });
        const credits = await this.adjustments.move(tx, customer, into);
        const moved = { ...(await this.overrides.move(tx, customer, recipient)), credits };
        const { payers } = await this.ids.load(tx, customer);
        const notices = [];
        if (moved.grants + moved.suspensions + Object.keys(credits).length === 0)
          notices.push(`${customer} has no grants, adjusted credits or suspensions to move.`);
        if (!recipient.isKnown) notices.push(`Nothing has named ${into} before. Check the id.`);
        if (payers.length > 0)
          notices.push(
            `What ${customer} has bought stays with it. Link those purchases to move them.`,
          );
        // One entry under each id, so that both histories show it.
        const entry = {
          action: 'merge',
          subject: customer,
          note,
          detail: { into, ...moved },
        } as const;
        return {
          reply: { moved },
          notices,
          entries: [customer, into].map((id) => ({ ...entry, customer: id })),
        };
      },
    });
  }
}
