import { Catch, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { JsonReply, Refusal } from '../refusal.js';

export class Refused extends Error {
  constructor(readonly refusal: Refusal) {
    super(refusal.message);
  }
}

/**
 * An application may have its own copy of NestJS. To that copy our `HttpException` would be an
 * unknown error, and so a 500.
 */
@Catch(Refused)
export class RefusalFilter implements ExceptionFilter<Refused> {
  catch({ refusal }: Refused, host: ArgumentsHost): void {
    host.switchToHttp().getResponse<JsonReply>().status(refusal.statusCode).send(refusal);
  }
}
