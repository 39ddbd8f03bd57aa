// One customer sends thousands of events at once, while others sign up.
import { lookUp, timed } from './calls.js';
import { measureChanges } from './changes.js';
import { sendEach } from './client.js';
import { until } from './interruption.js';
import { checkouts, nowSeconds, openAccount, PRICE, shuffledBodies } from './load.js';
import { expectEqual } from './outcome.js';
import { webhookRequest } from './requests.js';

export const FLOOD_EVENTS = 5000;
const OTHERS = 300;

/** The customer has added a seat each second. */
export function floodLoad() {
  const account = openAccount('flood', nowSeconds() - FLOOD_EVENTS);
  const { customer, subscription } = account.checkout({ items: [{ price: PRICE }] });
  const earlierBodies = [...checkouts(0).earlierBodies, ...shuffledBodies(account.takeEvents())];
  const seats = FLOOD_EVENTS + 1;
  for (let quantity = 2; quantity <= seats; quantity++) {
    account.advance(1);
    account.changeItems(subscription, [{ price: PRICE, quantity }], { proration: 'none' });
  }
  return { customer, seats, earlierBodies, bodies: shuffledBodies(account.takeEvents()) };
}

export function measureFlood(side, turn) {
  const { customer, seats, earlierBodies, bodies } = turn.load;
  return side.run(turn, async (service) => {
    const { port } = service;
    await sendEach(port, earlierBodies.map(webhookRequest));
    const requests = bodies.map(webhookRequest);
    const limit = async () => (await lookUp(port, customer, 'seats')).limit;
    let flood;
    const changes = await measureChanges(service, OTHERS, async () => {
      flood = await timed(async () => {
        await sendEach(port, requests);
        await until('the last seat is there', async () => (await limit()) === seats);
        await service.untilApplied();
      });
    });
    await service.untilApplied();
    expectEqual('number of seats', await limit(), seats);
    return { ...changes, floodMs: flood.ms };
  });
}
