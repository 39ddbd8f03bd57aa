import { assertId } from './arguments.js';
import type { LedgerhookClient } from './client.js';
import {
  refusalOf,
  type CustomerId,
  type JsonReply,
  type Refusal,
  type Requirement,
} from './refusal.js';

type Checker = Pick<LedgerhookClient, 'check'>;

export interface GuardOptions<Request> extends Requirement<Request> {
  /** Whom a request is for. With no id, the request is refused. */
  customer: (request: Request) => CustomerId | Promise<CustomerId>;
}

function guardOf<Request>(
  client: Checker,
  options: GuardOptions<Request>,
): (request: Request) => Promise<Refusal | null> {
  assertId('feature', options.feature);
  if (typeof options.customer !== 'function') {
    throw new TypeError('customer must be a function that gives the customer id of a request.');
  }
  return async (request) => refusalOf(client, await options.customer(request), [options], request);
}

/** Express middleware that lets a request through only if its customer may use the feature. */
export function requireEntitlement<Request>(
  client: Checker,
  options: GuardOptions<Request>,
): (request: Request, response: JsonReply, next: (error?: unknown) => void) => void {
  const guard = guardOf(client, options);
  return (request, response, next) => {
    guard(request)
      .then((refusal) => (refusal ? response.status(refusal.statusCode).send(refusal) : next()))
      // Express would take `undefined` or 'route' as leave to go on.
      .catch((error: unknown) =>
        next(error && typeof error === 'object' ? error : new Error(String(error))),
      );
  };
}

/** Wraps a handler that takes a `Request` and gives a `Response`, such as a Next.js route's. */
export function withEntitlement<Incoming = Request, Rest extends unknown[] = []>(
  client: Checker,
  options: GuardOptions<Incoming>,
  handler: (request: Incoming, ...rest: Rest) => Response | Promise<Response>,
): (request: Incoming, ...rest: Rest) => Promise<Response> {
  const guard = guardOf(client, options);
  return async (request, ...rest) => {
    const refusal = await guard(request);
    return refusal
      ? Response.json(refusal, { status: refusal.statusCode })
      : handler(request, ...rest);
  };
}
