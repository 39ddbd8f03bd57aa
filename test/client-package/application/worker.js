// A Cloudflare Worker. Its requests share the two clients, as an application's would.
import { LedgerhookClient } from 'ledgerhook-client';

const clients = {};

export default {
  async fetch(request, { URL: url, API_KEY: apiKey }) {
    const { cache, customer, leaveAfterMs } = await request.json();
    const options = { url, apiKey, cache, whenUnreachable: 'throw', timeoutMs: 10_000 };
    const client = (clients[cache] ??= new LedgerhookClient(options));
    const reason = client.check(customer, 'reports').then(
      (answer) => answer.reason,
      (error) => error.message,
    );
    const left = (resolve) => leaveAfterMs && setTimeout(() => resolve('left'), leaveAfterMs);
    return Response.json({
      reason: await Promise.race([reason, new Promise(left)]),
      ...client.cacheStatus(),
    });
  },
};
