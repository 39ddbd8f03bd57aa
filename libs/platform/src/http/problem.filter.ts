import { STATUS_CODES } from 'node:http';
import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { DatabaseOutage } from '../database/database.js';
import { Log } from '../log.js';
import { errorText } from '../text.js';

/** Answers with an RFC 9457 problem document. */
export function sendProblem(reply: FastifyReply, status: number, detail: string): void {
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (status === 503 || status === 429) reply.header('retry-after', '5');
  void reply
    .status(status)
    .type('application/problem+json')
    .send({ type: 'about:blank', title: STATUS_CODES[status], status, detail });
}

@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(private readonly log: Log) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    if (error instanceof HttpException) return sendProblem(reply, error.getStatus(), error.message);
    if (error instanceof DatabaseOutage) {
      return sendProblem(reply, 503, 'The database is out of reach. Try again shortly.');
    }
    // Fastify's own refusals, such as a body over the limit.
    const { statusCode = 500 } = error as { statusCode?: number };
    if (statusCode < 500) return sendProblem(reply, statusCode, errorText(error));

    this.log.error('A request failed', error, { route: reply.request.routeOptions.url });
    sendProblem(reply, 500, 'Something went wrong. The log of the service has the cause.');
  }
}
