import { Body, Controller, HttpCode, Param, Post } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { OpenTo, Operator } from '@ledgerhook/auth';
import type { Trial } from '@ledgerhook/client';
import { IdField, IntegerField, Operation, validId, validInput } from '@ledgerhook/platform';
import { Trials } from './trials.js';

class TrialRequest {
  @IdField({ description: 'A plan that has a `trial` in the policy.' }) plan!: string;
  @IntegerField({ minimum: 1, optional: true, description: '1 if left out.' }) quantity = 1;
}

@ApiTags('Plans')
@OpenTo('application')
@Controller('v1/customers/:id/trial')
export class TrialsController {
  constructor(private readonly trials: Trials) {}

  @Post()
  @HttpCode(200)
  @Operation('startTrial', 'Start a trial with no card, or get the one that is running', {
    409: 'The customer has had its trial, has bought a plan, or is suspended.',
  })
  start(
    @Operator() caller: string,
    @Param('id', validId) id: string,
    @Body(validInput) { plan, quantity }: TrialRequest,
  ): Promise<Trial> {
    return this.trials.start(caller, id, plan, quantity);
  }
}
