import { once } from 'node:events';
import { createServer } from 'node:http';
import { SandboxAccount } from '../../dist/libs/sandbox/src/index.js';
import { PRICE } from './load.js';

const PAGE = 100;
const LISTS = { customers: 'customer', subscriptions: 'subscription', invoices: 'invoice' };
const OWN_ID = /"((?:cus|sub|si|in|il|pi|ch)_\w{14,})"/g;

/** One paid sign-up's objects as Stripe lists them, cut at the end of each id. */
function templates() {
  const account = new SandboxAccount({ startsAt: Math.floor(Date.now() / 1000) - 86_400 });
  account.createPrice({ id: PRICE, amount: 5000 });
  account.checkout({ items: [{ price: PRICE }] });
  const objects = account.takeEvents().map(({ data }) => data.object);
  const parts = (type) =>
    JSON.stringify(objects.findLast(({ object }) => object === type))
      .replaceAll(OWN_ID, '"$1x\0"')
      .split('\0');
  return new Map(Object.entries(LISTS).map(([list, type]) => [`/v1/${list}`, parts(type)]));
}

/**
 * Stripe's lists for `size` copies of one sign-up, each page made as it is asked for. The sandbox
 * would spend more time and memory on an account of this size than what is measured does.
 */
export async function withLargeAccount(size, work) {
  const lists = templates();
  const calls = { count: 0 };
  const server = createServer((request, response) => {
    calls.count++;
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
    const parts = lists.get(pathname);
    const first = Number(searchParams.get('starting_after')?.split('x').at(-1) ?? -1) + 1;
    const length = parts ? Math.min(PAGE, size - first) : 0;
    const data = Array.from({ length }, (_, index) => parts.join(first + index));
    response.end(
      `{"object":"list","has_more":${length > 0 && first + length < size},"data":[${data.join()}]}`,
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    return await work({
      url: `http://127.0.0.1:${server.address().port}`,
      objects: size * lists.size,
      customer: (index) => JSON.parse(lists.get('/v1/customers').join(index)).id,
      calls,
    });
  } finally {
    server.close().closeAllConnections();
  }
}
