import { once } from 'node:events';
import { createServer } from 'node:http';

const LINE_ITEMS = /^\/v1\/checkout\/sessions\/\w+\/line_items\b/;
const NO_ITEMS = JSON.stringify({ object: 'list', data: [], has_more: false });

/**
 * The peer asks for the line items of every checkout, and no setting stops it. An empty list, at
 * once, is the least work that it can be given. Any other call fails its webhook, and so the run.
 */
export async function withStripeStub(work) {
  const server = createServer((request, response) => {
    const isExpected = LINE_ITEMS.test(request.url);
    response.statusCode = isExpected ? 200 : 404;
    response.end(
      isExpected ? NO_ITEMS : JSON.stringify({ error: { message: `Unexpected: ${request.url}` } }),
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    return await work(server.address().port);
  } finally {
    server.close().closeAllConnections();
  }
}
