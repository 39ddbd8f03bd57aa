import { createHash } from 'node:crypto';
import { API_VERSIONS, SandboxAccount } from '../../dist/libs/sandbox/src/index.js';

// The last version in which Checkout creates a subscription as `incomplete` and then activates it.
export const API_VERSION = '2025-02-24.acacia';
export const CURRENT_API_VERSION = API_VERSIONS.at(-1);

export const PRICE = 'price_pro';
export const CREDITS = 1000;
export const EVENTS_PER_CHECKOUT = 9;
export const SHUFFLED_AMONG = 50;

const ITEMS = [{ price: PRICE }];
const WARM_UP_CUSTOMERS = 200;
const ONE_RENEWAL_FAILS_IN = 20;
const HOUR = 3600;

// These say what other events say too. They would flatter a side that finds nothing new in them.
const REDUNDANT = new Set([
  'invoice.updated',
  'invoice.payment_succeeded',
  'payment_intent.created',
]);

export const nowSeconds = () => Math.floor(Date.now() / 1000);

export const bodyOf = (event) => Buffer.from(JSON.stringify(event, null, 2));

export function openAccount(seed, startsAt, apiVersion = API_VERSION) {
  const account = new SandboxAccount({ startsAt, apiVersion, seed });
  account.createPrice({ id: PRICE, amount: 5000 });
  return account;
}

const takeEvents = (account) => account.takeEvents().filter(({ type }) => !REDUNDANT.has(type));

/** Shuffles as many at a time as 50 checkouts have. Ids follow from the seed, and so does the order. */
export function shuffledBodies(events) {
  const keyOf = ({ id }, index) =>
    Math.floor(index / (SHUFFLED_AMONG * EVENTS_PER_CHECKOUT)) +
    createHash('sha256').update(id).digest().readUInt32BE() / 2 ** 32;
  return events
    .map((event, index) => ({ event, key: keyOf(event, index) }))
    .sort((a, b) => a.key - b.key)
    .map(({ event }) => bodyOf(event));
}

const checkOut = (account) => account.checkout({ items: ITEMS });
const subscribe = (account) => account.createSubscription({ items: ITEMS });

/** Each of `members` has the ids of its objects, and what must hold for it in the end. */
function signUps(account, signUp, count) {
  const members = Array.from({ length: count }, () => ({
    ...signUp(account),
    hasPaid: true,
    credits: CREDITS,
  }));
  return { members, bodies: shuffledBodies(takeEvents(account)) };
}

function newCustomers(signUp, apiVersion, customers, seed) {
  const account = openAccount(seed, nowSeconds(), apiVersion);
  const earlierBodies = signUps(account, signUp, WARM_UP_CUSTOMERS).bodies;
  return { apiVersion, earlierBodies, ...signUps(account, signUp, customers) };
}

/** The same day and time of the last month that has such a day. */
function earlierAnniversary(seconds) {
  const date = new Date(seconds * 1000);
  for (let months = 1; ; months++) {
    const earlier = new Date(date);
    earlier.setUTCMonth(date.getUTCMonth() - months);
    if (earlier.getUTCDate() === date.getUTCDate()) return { months, at: earlier / 1000 };
  }
}

/** The periods ended an hour ago, and Stripe has just collected the invoices. */
function renewals(customers, seed) {
  const renewsAt = nowSeconds() - HOUR;
  const { months, at } = earlierAnniversary(renewsAt);
  const account = openAccount(seed, at, CURRENT_API_VERSION);
  const signedUp = Array.from({ length: customers }, () => subscribe(account));
  account.advance(renewsAt - at - 1);
  const earlierBodies = shuffledBodies(takeEvents(account));

  const pays = (index) => index % ONE_RENEWAL_FAILS_IN !== 0;
  signedUp.forEach(({ customer }, index) => {
    if (!pays(index)) account.setPaymentOutcome(customer, 'declines');
  });
  account.advance(1 + HOUR);
  const events = takeEvents(account);
  const ids = new Map(
    events.map(({ data: { object } }) => [object.object + object.customer, object.id]),
  );
  const members = signedUp.map(({ customer, subscription }, index) => ({
    customer,
    subscription,
    invoice: ids.get(`invoice${customer}`),
    paymentIntent: ids.get(`payment_intent${customer}`),
    charge: ids.get(`charge${customer}`),
    hasPaid: pays(index),
    credits: CREDITS * (months + Number(pays(index))),
  }));
  return {
    apiVersion: CURRENT_API_VERSION,
    earlierBodies,
    members,
    bodies: shuffledBodies(events),
  };
}

export const checkouts = (customers, seed = 'bench') =>
  newCustomers(checkOut, API_VERSION, customers, seed);

/** Each builds a load of about so many events. Its `earlierBodies` are applied before the clock starts. */
export const WORKLOADS = {
  checkouts: (events) => checkouts(Math.ceil(events / EVENTS_PER_CHECKOUT)),
  'sign-ups': (events) =>
    newCustomers(subscribe, CURRENT_API_VERSION, Math.ceil(events / 9), 'bench'),
  renewals: (events) => renewals(Math.ceil(events / 7), 'bench'),
};
