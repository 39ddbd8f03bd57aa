import { ID_LENGTH_MAX } from '@ledgerhook/platform';
import { EvaluationFailure } from './failure.js';

export interface Context {
  customer: string;
  quantity: number | undefined;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isId(value: unknown): value is string {
  return (
    typeof value === 'string' &&
    value !== '' &&
    value.length <= ID_LENGTH_MAX &&
    value.isWellFormed() &&
    !value.includes('\0')
  );
}

function parsed(body: Buffer | undefined): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(body));
  } catch {
    return undefined;
  }
}

/** Other keys are let be: an application sends one context to all of its providers. */
export function readContext(body: Buffer | undefined): Context {
  const request = parsed(body);
  if (!isObject(request)) {
    throw new EvaluationFailure('PARSE_ERROR', 'The body is not a JSON object.');
  }
  const context = request.context ?? {};
  if (!isObject(context)) {
    throw new EvaluationFailure('INVALID_CONTEXT', 'context must be an object.');
  }
  const { targetingKey, quantity } = context;
  if ((targetingKey ?? '') === '') {
    throw new EvaluationFailure('TARGETING_KEY_MISSING', 'Give the customer id as targetingKey.');
  }
  if (!isId(targetingKey)) {
    throw new EvaluationFailure(
      'INVALID_CONTEXT',
      `targetingKey must be text of 1 to ${ID_LENGTH_MAX} characters.`,
    );
  }
  if (quantity !== undefined && !(Number.isSafeInteger(quantity) && (quantity as number) >= 0)) {
    throw new EvaluationFailure('INVALID_CONTEXT', 'quantity must be a whole number, 0 or more.');
  }
  return { customer: targetingKey, quantity: quantity as number | undefined };
}
