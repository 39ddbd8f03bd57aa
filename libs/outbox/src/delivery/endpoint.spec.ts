import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterEach, expect, test } from '@jest/globals';
import { Endpoint } from './endpoint.js';

const ENVELOPE = { headers: {}, body: Buffer.from('{}') };
let close: () => void;
afterEach(() => close());

async function endpointOf(listener: RequestListener, timeoutMs?: number) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const endpoint = new Endpoint(new URL(`http://127.0.0.1:${port}/token`), timeoutMs);
  close = () => {
    endpoint.close();
    server.close();
  };
  return endpoint;
}

test('a call that gets no answer times out', async () => {
  const endpoint = await endpointOf(() => {}, 50);
  expect(await endpoint.post(ENVELOPE)).toEqual({
    status: null,
    error: 'No answer within 0.05 s.',
  });
});

test('a broken connection is named by its code alone', async () => {
  const endpoint = await endpointOf((request) => request.socket.destroy());
  expect(await endpoint.post(ENVELOPE)).toEqual({
    status: null,
    error: 'The call failed: ECONNRESET.',
  });
});

test('a kept connection that turns out to be closed is no failure', async () => {
  let calls = 0;
  const endpoint = await endpointOf((request, response) =>
    ++calls === 2 ? request.socket.destroy() : response.end(),
  );
  await endpoint.post(ENVELOPE);
  expect(await endpoint.post(ENVELOPE)).toMatchObject({ status: 200 });
  expect(calls).toBe(3);
});
