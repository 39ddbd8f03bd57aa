import { createServer } from 'node:http';
import { InvalidMessage, LedgerhookClient, verifyMessage } from 'ledgerhook/client';

const { LEDGERHOOK_URL = 'http://127.0.0.1:3000', APP_API_KEY, APP_WEBHOOK_SECRET } = process.env;
const MESSAGE_BYTES_MAX = 1024 * 1024;

const ledgerhook = new LedgerhookClient({
  url: LEDGERHOOK_URL,
  apiKey: APP_API_KEY,
  whenUnreachable: { lastKnownOr: 'deny' },
  onUnreachable: (error) => console.warn(error.message),
});

async function reports(request) {
  // A real application takes the tenant from its sign-in, never from a header.
  const tenant = request.headers['x-tenant'];
  if (!tenant) return { status: 401, text: 'Sign in first.' };
  const { allowed, reason } = await ledgerhook.check(tenant, 'reports');
  return allowed
    ? { status: 200, text: 'Here are your reports.' }
    : { status: 403, text: `Reports need the Pro plan (${reason}).` };
}

/** The checkout's success_url is /welcome?checkout={CHECKOUT_SESSION_ID}. */
async function welcome(_request, query) {
  const checkout = query.get('checkout');
  if (!checkout) return { status: 400, text: 'The checkout is missing.' };
  // The buyer has paid, so no failure here may look like a reason to pay again.
  const state = await stateOf(checkout).catch((error) => console.warn(error.message));
  if (state === 'ready') return { status: 200, text: 'Welcome to Pro.' };
  if (state === 'failed') return { status: 200, text: 'The payment failed. Please try again.' };
  return { status: 200, text: 'We are confirming your payment.', headers: { refresh: '3' } };
}

async function stateOf(checkout) {
  const state = await ledgerhook.checkoutState(checkout);
  // The buyer is often here before Stripe's webhook is.
  return state === 'unknown' ? ledgerhook.syncCheckout(checkout) : state;
}

const versions = new Map();

async function billing(request) {
  if (!(request.headers['content-length'] <= MESSAGE_BYTES_MAX)) {
    return { status: 413, text: 'A message states its length, and is small.' };
  }
  const rawBody = Buffer.concat(await request.toArray());
  const { type, data } = verifyMessage(rawBody, request.headers, APP_WEBHOOK_SECRET);
  if (type === 'invoice.paid') console.log(`${data.customer} paid ${data.id}`);
  // Messages may come twice and out of order.
  if (type === 'entitlements.changed' && data.version > (versions.get(data.customer) ?? 0)) {
    versions.set(data.customer, data.version);
    console.log(`${data.customer} ${data.features.reports.allowed ? 'has' : 'lacks'} reports`);
  }
  return { status: 200, text: 'Received.' };
}

const ROUTES = { 'GET /reports': reports, 'GET /welcome': welcome, 'POST /billing': billing };

async function answer(request) {
  try {
    const { pathname, searchParams } = new URL(request.url, 'http://localhost');
    const route = ROUTES[`${request.method} ${pathname}`];
    return route ? await route(request, searchParams) : { status: 404, text: 'Not found.' };
  } catch (error) {
    if (error instanceof InvalidMessage) return { status: 400, text: error.message };
    console.error(error);
    return { status: 500, text: 'Something went wrong.' };
  }
}

const server = createServer((request, response) => {
  void answer(request).then(({ status, text, headers }) =>
    response.writeHead(status, { 'content-type': 'text/plain', ...headers }).end(`${text}\n`),
  );
});
server.listen(Number(process.env.APP_PORT ?? 4000), '127.0.0.1', () =>
  console.log(`Listening on http://127.0.0.1:${server.address().port}`),
);
