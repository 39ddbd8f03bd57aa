import type { IncomingMessage, RequestListener, Server, ServerResponse } from 'node:http';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { ApiKeys, ID_LENGTH_MAX } from '@ledgerhook/platform';
import { JSON_TYPE, jsonOf } from './answer-text.js';
import { Lookups } from './lookups.js';

// Characters that no URL needs to escape, so there is nothing to decode.
const NAME = `([\\w.:@~-]{1,${ID_LENGTH_MAX}})`;
const PLAIN_LOOKUP = new RegExp(`^/v1/customers/${NAME}/entitlements/${NAME}$`);

/**
 * Answers the commonest request, one feature from the cache, before Fastify routes it. Whatever
 * needs a query, the database or a refusal goes on to the controller.
 */
@Injectable()
export class CachedLookups {
  constructor(
    { httpAdapter }: HttpAdapterHost,
    private readonly keys: ApiKeys,
    private readonly lookups: Lookups,
  ) {
    const server = httpAdapter.getInstance<{ server: Server }>().server;
    const [route] = server.listeners('request') as [RequestListener];
    server.off('request', route).on('request', (request, response) => {
      if (!server.listening || !this.answer(request, response)) route(request, response);
    });
  }

  private answer(request: IncomingMessage, response: ServerResponse): boolean {
    const names = request.method === 'GET' && PLAIN_LOOKUP.exec(request.url!);
    if (!names || !this.keys.bearerOf(request.headers.authorization)) return false;
    const text = this.textOf(names[1]!, names[2]!);
    if (!text) return false;
    response
      .writeHead(200, [
        'content-type',
        JSON_TYPE,
        'content-length',
        String(Buffer.byteLength(text)),
      ])
      .end(text);
    return true;
  }

  private textOf(customer: string, feature: string): string | undefined {
    try {
      const answer = this.lookups.cached(customer, feature);
      return answer && jsonOf(answer);
    } catch {
      // Here it would end the process. The controller meets it again, and reports it.
      return undefined;
    }
  }
}
