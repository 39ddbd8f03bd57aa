import { ApiProperty } from '@nestjs/swagger';
import { IdField, IntegerField, InvalidFields } from '@ledgerhook/platform';
import { isObject } from 'class-validator';
import { QUANTITY } from '../lookup/lookup.dto.js';
import { readCount, readId } from '../lookup/read-lookup.js';
import { EvaluationFailure } from './failure.js';

export class EvaluationContext {
  @IdField({ description: 'A Stripe customer id, or your own id for the customer.' })
  targetingKey!: string;

  @IntegerField(QUANTITY) quantity?: number;
}

export class EvaluationRequest {
  @ApiProperty({ type: EvaluationContext, description: 'Other keys are ignored.' })
  context?: Partial<EvaluationContext>;
}

const UTF8 = new TextDecoder();

function parseJson(body: Buffer | undefined): unknown {
  try {
    return JSON.parse(UTF8.decode(body));
  } catch {
    return undefined;
  }
}

/** Unknown keys are ignored, because an application sends the same context to all its providers. */
export function readContext(body: Buffer | undefined): EvaluationContext {
  const request = parseJson(body);
  if (!isObject<EvaluationRequest>(request))
    throw new EvaluationFailure('PARSE_ERROR', 'The body is not a JSON object.');
  const given = request.context ?? {};
  if (!isObject<Partial<EvaluationContext>>(given))
    throw new EvaluationFailure('INVALID_CONTEXT', 'context must be an object.');
  const { targetingKey, quantity } = given;
  if ((targetingKey ?? '') === '')
    throw new EvaluationFailure('TARGETING_KEY_MISSING', 'Give the customer id as targetingKey.');

  try {
    return {
      targetingKey: readId(targetingKey, 'targetingKey'),
      quantity: readCount(quantity, 'quantity'),
    };
  } catch (error) {
    if (!(error instanceof InvalidFields)) throw error;
    throw new EvaluationFailure('INVALID_CONTEXT', `${error.message}.`);
  }
}
