import { LedgerhookClient, verifyMessage, withEntitlement } from 'ledgerhook-client';

export function start({ url, apiKey, webhookSecret }) {
  const options = { url, apiKey, whenUnreachable: 'throw', timeoutMs: 30_000, cache: true };
  const client = new LedgerhookClient(options);
  const customer = (request) => request.headers.get('x-tenant');
  return {
    client,
    reports: withEntitlement(client, { feature: 'reports', customer }, () =>
      Response.json({ reason: 'shown' }),
    ),
    receive: async (request) => verifyMessage(await request.text(), request.headers, webhookSecret),
  };
}
