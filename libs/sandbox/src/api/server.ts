import { fastify, type FastifyReply, type FastifyRequest } from 'fastify';
import type { SandboxAccount } from '../account.js';
import { render } from '../payloads/render.js';
import { ApiError } from './errors.js';
import type { Interceptor, SandboxReply, SandboxRequest, WriteFault } from './exchange.js';
import { IdempotencyStore } from './idempotency.js';
import {
  connectedAccountIn,
  requireContext,
  requirePermission,
  type KeyPermissions,
} from './permissions.js';
import { Query } from './query.js';
import { answerRead, type Read, type Route, ROUTES } from './reads.js';
import { listWebhookEndpoints, type WebhookEndpoint } from './webhook-endpoints.js';
import { WRITE_ROUTES, type WriteRoute } from './writes.js';

export interface SandboxServer {
  url: string;
  requests: SandboxRequest[];
  /** What `GET /v1/webhook_endpoints` lists. Nothing is delivered to them. */
  webhookEndpoints: WebhookEndpoint[];
  intercept(interceptor: Interceptor | null): void;
  /** Sets the permissions of every restricted (`rk_`) key. */
  permit(permissions: KeyPermissions): void;
  /** Gives one fault to each of the next valid writes. Only `drop` and `hang` affect a replay. */
  spoilWrites(...faults: WriteFault[]): void;
  close(): Promise<void>;
}

type Outcome = SandboxReply & { lost?: WriteFault };
type Responder = (read: Read, seen: SandboxRequest) => Outcome;

const SERVER_ERROR: SandboxReply = { status: 500, headers: { 'stripe-should-retry': 'false' } };
const isLoss = (fault: WriteFault | undefined): boolean => fault === 'drop' || fault === 'hang';

export async function serveSandbox(account: SandboxAccount): Promise<SandboxServer> {
  const requests: SandboxRequest[] = [];
  const webhookEndpoints: WebhookEndpoint[] = [];
  const faults: WriteFault[] = [];
  const stores = new WeakMap<object, IdempotencyStore>();
  let interceptor: Interceptor | null = null;
  let permissions: KeyPermissions = {};

  const reader =
    (route: Route): Responder =>
    (read) => ({ status: 200, body: answerRead(route, read) });

  const writer =
    (route: WriteRoute): Responder =>
    (read, seen) => {
      const { state } = read;
      const stored = stores.get(state) ?? new IdempotencyStore(state);
      stores.set(state, stored);
      const replayed = stored.replay(seen);
      if (replayed) return { ...replayed, lost: isLoss(faults[0]) ? faults.shift() : undefined };
      const work = route(read);
      read.query.refuseUnknown();
      const fault = faults.shift();
      const done =
        fault === 'error_before'
          ? SERVER_ERROR
          : orRefusal(() => ({ status: 200, body: render(state.asRequest(work), read.view) }));
      const reply = fault === 'error_after' ? SERVER_ERROR : done;
      stored.save(seen, reply);
      return { ...reply, lost: isLoss(fault) ? fault : undefined };
    };

  const handlerOf =
    (respond: Responder) =>
    async (request: FastifyRequest, reply: FastifyReply): Promise<string | undefined> => {
      const { state } = account;
      const url = new URL(request.url, 'http://127.0.0.1');
      const parameters =
        typeof request.body === 'string' ? new URLSearchParams(request.body) : url.searchParams;
      const context = header(request, 'stripe-context');
      const seen: SandboxRequest = {
        method: request.method,
        path: url.pathname,
        query: Object.fromEntries(parameters),
        account: header(request, 'stripe-account') ?? connectedAccountIn(context, state.id),
        context,
        idempotencyKey: header(request, 'idempotency-key'),
      };
      const version = header(request, 'stripe-version') ?? state.webhookView.version;
      requests.push(seen);
      reply.type('application/json').headers({
        date: new Date(state.realNow * 1000).toUTCString(),
        'request-id': `req_sandbox${requests.length}`,
        'stripe-version': version,
      });
      const answer = (): Outcome =>
        orRefusal(() => {
          const key = keyOf(request);
          requireContext(key, context, state.id);
          requirePermission(key, permissions, seen);
          if (!/^\d{4}-\d{2}-\d{2}(\.[a-z]+)?$/.test(version)) {
            throw new ApiError(400, `Invalid Stripe API version: ${version}`);
          }
          const read = {
            state,
            view: { ...state.webhookView, version },
            account: seen.account,
            url: url.pathname,
            id: (request.params as { id?: string }).id ?? '',
            query: new Query(parameters),
          };
          return respond(read, seen);
        });
      const early = request.method === 'GET' ? answer() : undefined;
      const outcome: Outcome = (await interceptor?.(seen)) ?? early ?? answer();
      const { status, body, headers = {}, lost } = outcome;
      if (lost) {
        reply.hijack();
        if (lost === 'drop') request.socket.destroy();
        return undefined;
      }
      reply.code(status).headers(headers);
      return typeof body === 'string' ? body : JSON.stringify(body ?? faultBody(status), null, 2);
    };

  // Closing must not wait for a reply that an interceptor is delaying.
  const app = fastify({ forceCloseConnections: true });
  app.addContentTypeParser(
    'application/x-www-form-urlencoded',
    { parseAs: 'string' },
    (_request, form, done) => done(null, form),
  );
  for (const [path, route] of Object.entries(ROUTES)) app.get(path, handlerOf(reader(route)));
  app.get('/v1/webhook_endpoints', handlerOf(reader(listWebhookEndpoints(webhookEndpoints))));
  for (const [method, url, route] of WRITE_ROUTES)
    app.route({ method, url, handler: handlerOf(writer(route)) });
  app.setNotFoundHandler(
    handlerOf((_read, { method, path }) => {
      throw new ApiError(404, `Unrecognized request URL (${method}: ${path}).`);
    }),
  );

  return {
    url: await app.listen({ host: '127.0.0.1', port: 0 }),
    requests,
    webhookEndpoints,
    intercept: (next) => {
      interceptor = next;
    },
    permit: (next) => {
      permissions = next;
    },
    spoilWrites: (...next) => {
      faults.push(...next);
    },
    close: () => app.close(),
  };
}

function keyOf(request: FastifyRequest): string {
  const key = /^Bearer (\S+)$/.exec(header(request, 'authorization') ?? '')?.[1];
  if (key) return key;
  throw new ApiError(401, 'No API key was given. Send it as "Authorization: Bearer KEY".');
}

function orRefusal(answer: () => Outcome): Outcome {
  try {
    return answer();
  } catch (error) {
    if (error instanceof ApiError) return { status: error.status, body: error.body };
    throw error;
  }
}

function faultBody(status: number): object {
  return {
    error: {
      ...(status === 429 && { code: 'rate_limit' }),
      message: `The sandbox was told to answer ${status}.`,
      type: status >= 500 ? 'api_error' : 'invalid_request_error',
    },
  };
}

function header(request: FastifyRequest, name: string): string | undefined {
  return request.headers[name]?.toString();
}
