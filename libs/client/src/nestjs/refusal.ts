import { Catch, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { Answer } from '../replies.js';

/** The body of the reply, in the shape of NestJS's own errors. */
export interface Refusal {
  statusCode: 403 | 503;
  error: 'Forbidden' | 'Service Unavailable';
  message: string;
  reason: Answer['reason'] | 'no_customer';
  feature?: string;
  limit?: number | null;
}

export class Refused extends Error {
  constructor(readonly refusal: Refusal) {
    super(refusal.message);
  }
}

/** What Express and Fastify have in common. */
interface Reply {
  status(code: number): { send(body: object): unknown };
}

/**
 * An application mostly has its own copy of NestJS. To that copy our `HttpException` would be an
 * unknown error, and so a 500.
 */
@Catch(Refused)
export class RefusalFilter implements ExceptionFilter<Refused> {
  catch({ refusal }: Refused, host: ArgumentsHost): void {
    host.switchToHttp().getResponse<Reply>().status(refusal.statusCode).send(refusal);
  }
}
