import { Catch, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import { withRequestId } from '@ledgerhook/platform';
import type { FastifyReply } from 'fastify';

export const ERROR_CODES = [
  'PARSE_ERROR',
  'TARGETING_KEY_MISSING',
  'INVALID_CONTEXT',
  'FLAG_NOT_FOUND',
] as const;

export class EvaluationFailure extends Error {
  constructor(
    readonly errorCode: (typeof ERROR_CODES)[number],
    details: string,
  ) {
    super(details);
  }
}

/** OpenFeature's providers read the protocol's own errors, not problem documents. */
@Catch(EvaluationFailure)
export class EvaluationFailureFilter implements ExceptionFilter {
  catch({ errorCode, message }: EvaluationFailure, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    const { key } = reply.request.params as { key?: string };
    void withRequestId(reply)
      .status(errorCode === 'FLAG_NOT_FOUND' ? 404 : 400)
      .send({ key, errorCode, errorDetails: message });
  }
}
