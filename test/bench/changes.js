import { setTimeout as sleep } from 'node:timers/promises';
import { deliver, lookUp, timed } from './calls.js';
import { sendEach } from './client.js';
import { until } from './interruption.js';
import { bodyOf, nowSeconds, openAccount, PRICE } from './load.js';
import { expectEqual } from './outcome.js';
import { lookupRequest, webhookRequest } from './requests.js';
import { percentile } from './statistics.js';

const EVENTS_PER_SECOND = 100;
const CHANGES_MAX = 5 * EVENTS_PER_SECOND;
const POLLING = { pollMs: 1, waitMs: 30_000 };

/** Checkouts up to the event that makes the subscription active, so that every event is a sample. */
function signUps(count) {
  const account = openAccount('changes', nowSeconds());
  return Array.from({ length: count }, () => {
    const { customer } = account.checkout({ items: [{ price: PRICE }] });
    const events = account.takeEvents();
    const body = (type) => bodyOf(events.find((event) => event.type === type));
    return {
      customer,
      earlier: [body('customer.created'), body('customer.subscription.created')],
      deciding: body('customer.subscription.updated'),
    };
  });
}

/**
 * From just before the deciding webhook is sent until a lookup, whose no was cached, says yes.
 * `beside` starts with the first of them.
 */
export async function measureChanges({ port, untilApplied }, customers, beside = async () => {}) {
  const changes = signUps(Math.min(customers, CHANGES_MAX));
  await sendEach(port, changes.flatMap(({ earlier }) => earlier).map(webhookRequest));
  await untilApplied();
  await sendEach(
    port,
    changes.map(({ customer }) => lookupRequest(customer)),
    (body) => expectEqual('answer before the deciding webhook', JSON.parse(body).allowed, false),
  );

  // Each is sent at its own time, however slow the ones before it are.
  const [, ...times] = await Promise.all([
    beside(),
    ...changes.map(async ({ customer, deciding }, index) => {
      await sleep((index * 1000) / EVENTS_PER_SECOND);
      const { ms } = await timed(async () => {
        await deliver(port, deciding);
        await until(
          `${customer} is allowed`,
          async () => (await lookUp(port, customer)).allowed,
          POLLING,
        );
      });
      return ms;
    }),
  ]);
  return {
    changeP50Ms: percentile(times, 50),
    changeP99Ms: percentile(times, 99),
    changeMaxMs: percentile(times, 100),
  };
}
