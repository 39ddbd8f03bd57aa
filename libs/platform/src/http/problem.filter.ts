import { STATUS_CODES } from 'node:http';
import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { DatabaseOutage } from '../database/errors.js';
import { Log } from '../log.js';
import { errorText } from '../text.js';
import { DetailedRefusal } from './refusals.js';
import { withRequestId } from './request-ids.js';

/** The body of an error, as in RFC 9457. */
export interface Problem {
  type: string;
  /** The name of the status. */
  title: string;
  status: number;
  /** What went wrong, for a person. Its wording may change. */
  detail: string;
  /** With a 400 about the request's fields. */
  errors?: { field: string; message: string }[];
  /** With a 409 about an ambiguous id: the ids that the request could name instead. */
  choices?: string[];
  /** With a 409 to a spend or a reservation: what is left. Null if unlimited. */
  balance?: number | null;
  /** With a 400 to a bank statement: how its columns were read. */
  table?: unknown;
}

/** Answers with an RFC 9457 problem document. `extensions` are further members of it. */
export function sendProblem(
  reply: FastifyReply,
  status: number,
  detail: string,
  extensions?: Partial<Problem>,
): void {
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (status === 503 || status === 429) reply.header('retry-after', '5');
  void withRequestId(reply)
    .status(status)
    .type('application/problem+json')
    .send({ type: 'about:blank', title: STATUS_CODES[status], status, detail, ...extensions });
}

@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(private readonly log: Log) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    const fields = { requestId: reply.request.id, route: reply.request.routeOptions.url };
    const refuse = (status: number, detail: string, extensions?: Partial<Problem>): void => {
      if (status >= 500)
        this.log.warnSparingly('A request could not be served', { ...fields, status, detail });
      // Anyone can cause these, and their detail may quote what was sent.
      this.log.debug('A request was refused', { ...fields, status });
      sendProblem(reply, status, detail, extensions);
    };

    if (error instanceof DetailedRefusal)
      return refuse(error.getStatus(), error.message, error.extensions);
    if (error instanceof HttpException) return refuse(error.getStatus(), error.message);
    if (error instanceof DatabaseOutage) {
      return refuse(503, 'The database is out of reach. Try again shortly.');
    }
    // Fastify's own refusals, such as a body over the limit.
    const { statusCode = 500 } = error as { statusCode?: number };
    if (statusCode < 500) return refuse(statusCode, errorText(error));

    this.log.error('A request failed', error, fields);
    sendProblem(reply, 500, 'Something went wrong. The log of the service has the cause.');
  }
}
