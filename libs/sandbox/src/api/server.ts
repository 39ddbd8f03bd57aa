import { fastify, type FastifyReply, type FastifyRequest } from 'fastify';
import type { SandboxAccount } from '../account.js';
import type { AccountState } from '../state.js';
import { ApiError } from './errors.js';
import { Query } from './query.js';
import { answerRead, type Route, ROUTES } from './reads.js';

export interface SandboxRequest {
  method: string;
  path: string;
  /** Flat, as sent: `{ 'created[gte]': '1', 'types[0]': 'invoice.paid' }`. */
  query: Record<string, string>;
  /** The `Stripe-Account` header. */
  account: string | undefined;
}

export interface SandboxReply {
  status: number;
  /** Left out, an error body in Stripe's form. */
  body?: unknown;
  headers?: Record<string, string>;
}

/**
 * Gives a reply in place of the account's, or undefined to let that through. The account is read
 * when the request arrives, so a reply that is held goes stale as a slow one from Stripe would.
 */
export type Interceptor = (
  request: SandboxRequest,
) => SandboxReply | undefined | Promise<SandboxReply | undefined>;

export interface SandboxServer {
  url: string;
  requests: SandboxRequest[];
  intercept(interceptor: Interceptor | null): void;
  close(): Promise<void>;
}

export async function serveSandbox({ state }: SandboxAccount): Promise<SandboxServer> {
  const requests: SandboxRequest[] = [];
  let interceptor: Interceptor | null = null;

  const handlerOf =
    (route: Route | null) =>
    async (request: FastifyRequest, reply: FastifyReply): Promise<string> => {
      const url = new URL(request.url, 'http://127.0.0.1');
      const seen: SandboxRequest = {
        method: request.method,
        path: url.pathname,
        query: Object.fromEntries(url.searchParams),
        account: header(request, 'stripe-account') ?? header(request, 'stripe-context'),
      };
      const version = header(request, 'stripe-version') ?? state.webhookView.version;
      requests.push(seen);
      reply.type('application/json').headers({
        date: new Date(state.now * 1000).toUTCString(),
        'request-id': `req_sandbox${requests.length}`,
        'stripe-version': version,
      });
      const own = answer(state, route, request, { url, version, account: seen.account });
      const { status, body, headers = {} } = (await interceptor?.(seen)) ?? own;
      reply.code(status).headers(headers);
      return typeof body === 'string' ? body : JSON.stringify(body ?? faultBody(status), null, 2);
    };

  // Closing must not wait for a reply that is being held.
  const app = fastify({ forceCloseConnections: true });
  for (const [path, route] of Object.entries(ROUTES)) app.get(path, handlerOf(route));
  app.setNotFoundHandler(handlerOf(null));

  return {
    url: await app.listen({ host: '127.0.0.1', port: 0 }),
    requests,
    intercept: (next) => {
      interceptor = next;
    },
    close: () => app.close(),
  };
}

function answer(
  state: AccountState,
  route: Route | null,
  request: FastifyRequest,
  { url, version, account }: { url: URL; version: string; account: string | undefined },
): SandboxReply {
  try {
    if (!/^Bearer \S+$/.test(header(request, 'authorization') ?? '')) {
      throw new ApiError(401, 'No API key was given. Send it as "Authorization: Bearer KEY".');
    }
    if (!/^\d{4}-\d{2}-\d{2}(\.[a-z]+)?$/.test(version)) {
      throw new ApiError(400, `Invalid Stripe API version: ${version}`);
    }
    if (!route) {
      throw new ApiError(404, `Unrecognized request URL (${request.method}: ${url.pathname}).`);
    }
    const body = answerRead(route, {
      state,
      view: { version, livemode: state.webhookView.livemode },
      account,
      url: url.pathname,
      id: (request.params as { id?: string }).id ?? '',
      query: new Query(url.searchParams),
    });
    return { status: 200, body };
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
