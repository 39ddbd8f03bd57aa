import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { withRequestId } from '@ledgerhook/platform';
import type { FastifyReply } from 'fastify';

const ERROR_CODES = [
  'PARSE_ERROR',
  'TARGETING_KEY_MISSING',
  'INVALID_CONTEXT',
  'FLAG_NOT_FOUND',
] as const;

export class EvaluationError {
  @ApiPropertyOptional({ type: String, description: 'The flag, if one was asked for.' })
  key?: string;

  @ApiProperty({ type: String, enum: ERROR_CODES }) errorCode!: (typeof ERROR_CODES)[number];
  @ApiProperty({ type: String }) errorDetails!: string;
}

export class EvaluationFailure extends Error {
  constructor(
    readonly errorCode: EvaluationError['errorCode'],
    details: string,
  ) {
    super(details);
  }
}

/** OpenFeature's providers read the protocol's own errors, not problem documents. */
export function refusalOf(error: unknown, reply: FastifyReply): string {
  if (!(error instanceof EvaluationFailure)) throw error;
  const { errorCode, message } = error;
  const { key } = reply.request.params as { key?: string };
  withRequestId(reply)
    .type('application/json')
    .status(errorCode === 'FLAG_NOT_FOUND' ? 404 : 400);
  return JSON.stringify({ key, errorCode, errorDetails: message } satisfies EvaluationError);
}
