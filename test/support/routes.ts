import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { FastifyInstance } from 'fastify';

export interface Route {
  method: string;
  /** As it was registered, with `:name` and `*`. */
  url: string;
  /** A path that it serves. */
  path: string;
}

/** Every route that the router is given while `start` runs, also those that OpenAPI leaves out. */
export async function routesOf<T>(start: () => Promise<T>) {
  const routes: Route[] = [];
  const watch = (message: unknown) =>
    (message as { fastify: FastifyInstance }).fastify.addHook('onRoute', ({ method, url }) => {
      const path = url.replaceAll(/:\w+|\*/g, '1');
      for (const one of [method].flat()) routes.push({ method: one, url, path });
    });
  subscribe('fastify.initialization', watch);
  const started = await start().finally(() => unsubscribe('fastify.initialization', watch));
  return { started, routes };
}
