import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

/** An HTTP proxy in front of our own processes. Like many, it holds each reply until it is whole. */
export async function startBalancer(route: (path: string) => string) {
  const balancer = {
    url: '',
    /** The paths of all requests but the feed's. */
    asked: [] as string[],
    feedReplies: 0,
    beforeReply: async (_path: string): Promise<unknown> => null,
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
  const server = createServer((request, response) => {
    const { url: path = '', method, headers } = request;
    const isFeed = path.startsWith('/v1/changes');
    if (!isFeed) balancer.asked.push(path);
    const forward = async () => {
      const body = method === 'GET' ? undefined : await buffer(request);
      const reply = await fetch(route(path) + path, { method, headers: headers as {}, body });
      const text = await reply.text();
      await balancer.beforeReply(path);
      response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(text);
      if (isFeed) balancer.feedReplies++;
    };
    forward().catch(() => response.writeHead(502).end());
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  balancer.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return balancer;
}
