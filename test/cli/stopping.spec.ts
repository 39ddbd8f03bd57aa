import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { expect, test } from '@jest/globals';
import { sign } from '../support/api.js';
import { Ledgerhook } from '../support/ledgerhook.js';
import { subscriptionEvent } from '../support/subscription-event.js';
import { until } from '../support/wait.js';

test('a stop still stores and answers the webhook in hand', async () => {
  const ledgerhook = await Ledgerhook.start();
  const body = JSON.stringify(subscriptionEvent('in_hand'));
  const delivery = request(`${ledgerhook.url}/webhooks/stripe`, {
    method: 'POST',
    agent: new Agent({ keepAlive: true }),
    headers: {
      expect: '100-continue',
      'content-type': 'application/json',
      'stripe-signature': sign(body, ledgerhook.clock.nowSeconds()),
    },
  });
  await once(delivery, 'continue');

  const stopped = ledgerhook.stop();
  await until('no new request is taken', () =>
    ledgerhook.request('/health/live').then(
      () => false,
      () => true,
    ),
  );
  const [response] = await once(delivery.end(body), 'response');
  response.resume();
  await stopped;

  expect(response.statusCode).toBe(200);
  expect(await ledgerhook.sql('SELECT 1 FROM ledgerhook.stripe_events')).toHaveLength(1);
});
