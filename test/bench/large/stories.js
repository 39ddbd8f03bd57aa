// The sandbox plays each story once. Its copies differ only in their ids and names, which costs next to nothing.
import { createHash } from 'node:crypto';
import {
  API_VERSION,
  bodyOf,
  CURRENT_API_VERSION,
  openAccount,
  PRICE,
  SHUFFLED_AMONG,
} from '../load.js';

export const DAY = 86_400;
export const TEN_YEARS = 3660 * DAY;

const AGES = 27;
const OWN_ID =
  /\b(cus|sub|si|in|il|inpay|pi|pm|ch|txn|cs_test|evt|req|tenant)_[0-9A-Za-z]{8}(?=[0-9A-Za-z]{6})/g;
const OWN_CONTACT = /\b(billing-|Company )[0-9A-Za-z]{8}\b/g;
const ITEMS = [{ price: PRICE }];

/** One to one, and scattered over an index as Stripe's ids are. */
const scattered = (index) => Math.imul(index + 1, 0x9e3779b1) >>> 0;

function copier(value) {
  const parts = JSON.stringify(value, null, 2)
    .replaceAll(OWN_ID, '$1_\0')
    .replaceAll(OWN_CONTACT, '$1\0')
    .split('\0');
  return (index) => parts.join(scattered(index).toString(16).padStart(8, '0'));
}

function kindOf(index) {
  const share = (index * 37) % 100;
  if (share < 3) return 'grace';
  if (share < 10) return 'leaving';
  return share < 50 ? 'tenant' : 'plain';
}

const contactOf = ({ email, name }) => ({ email, name });

function story(seed, now, kind, age) {
  const startsAt = now - (kind === 'grace' ? 32 * DAY + age * 3600 : age * DAY);
  const account = openAccount(
    `${seed}/${kind}/${age}`,
    startsAt,
    age % 2 === 0 ? API_VERSION : CURRENT_API_VERSION,
  );
  const tenant = `tenant_${createHash('sha256').update(seed).digest('hex').slice(0, 14)}`;
  const subscriptionMetadata = kind === 'tenant' ? { tenant_id: tenant } : undefined;
  const ids = account.checkout({ items: ITEMS, subscriptionMetadata });
  if (kind === 'grace') account.setPaymentOutcome(ids.customer, 'declines');
  account.advance(now - startsAt - 3600);
  if (kind === 'leaving') account.scheduleCancellation(ids.subscription);
  const events = account.takeEvents();
  return {
    bodies: events.map(copier),
    facts: copier({
      ...ids,
      ...contactOf(account.retrieve(ids.customer)),
      kind,
      startsAt,
      id: kind === 'tenant' ? tenant : ids.customer,
      reason: kind === 'grace' ? 'grace' : 'subscribed',
      event: events.at(-1).id,
      request: events.findLast(({ request }) => request?.id)?.request.id,
    }),
  };
}

/**
 * Customers who signed up over the last month: 40% have an application's id, 7% have a cancellation
 * scheduled, and 3% are in grace. Half of them have events of the current API version. All may use the plan. The same arguments give the same bytes.
 */
export function population(seed, now, size) {
  const stories = new Map();
  const storyOf = (index) => {
    const [kind, age] = [kindOf(index), 1 + (index % AGES)];
    if (!stories.has(kind + age)) stories.set(kind + age, story(seed, now, kind, age));
    return stories.get(kind + age);
  };
  const member = (index) => ({ ...JSON.parse(storyOf(index).facts(index)), index });
  return {
    size,
    member,
    /** Up to `count` different customers, from the first stored to the last. */
    sample(count) {
      const length = Math.min(count, size);
      return Array.from({ length }, (_, place) => member(Math.floor((place * size) / length)));
    },
    bodies(from = 0, to = size) {
      const events = [];
      for (let index = from; index < to; index++) {
        for (const copy of storyOf(index).bodies) {
          const key = Math.floor(index / SHUFFLED_AMONG) + scattered(events.length) / 2 ** 32;
          events.push({ key, body: Buffer.from(copy(index)) });
        }
      }
      return events.sort((a, b) => a.key - b.key).map(({ body }) => body);
    },
  };
}

/** One subscriber, who has renewed each month for `seconds` up to `until`. */
export function subscriber(seed, until, seconds) {
  const account = openAccount(seed, until - seconds);
  const { customer, subscription } = account.checkout({ items: ITEMS });
  account.advance(seconds);
  const taken = () => account.takeEvents().map(bodyOf);
  return {
    customer,
    subscription,
    history: taken(),
    /** Gives the one event of a change that is made ten seconds after the last. */
    setSeats(quantity) {
      account.advance(10);
      account.changeItems(subscription, [{ price: PRICE, quantity }], { proration: 'none' });
      const [body] = taken();
      return body;
    },
  };
}

function oddEvents(seed, now, count, changes) {
  const account = openAccount(seed, now - DAY);
  account.checkout({ items: ITEMS });
  const events = account.takeEvents();
  const copies = changes.map(([type, change]) => {
    const event = structuredClone(events.find((candidate) => candidate.type === type));
    change(event, event.data.object);
    return copier(event);
  });
  return Array.from({ length: count }, (_, index) =>
    Buffer.from(copies[index % copies.length](index)),
  );
}

const UNREADABLE = [
  ['invoice.paid', (_, invoice) => delete invoice.lines],
  ['invoice.finalized', (_, invoice) => (invoice.created = 'yesterday')],
  ['customer.subscription.updated', (_, subscription) => delete subscription.items],
  ['charge.succeeded', (_, charge) => delete charge.status],
];

const NOT_OURS = [
  ['invoice.created', (event) => (event.type = 'invoice.upcoming')],
  ['charge.succeeded', (event) => (event.account = 'acct_unlisted')],
];

export const DEAD_CAUSES = UNREADABLE.length;
export const deadEvents = (now, count) => oddEvents('dead', now, count, UNREADABLE);
export const ignoredEvents = (now, count) => oddEvents('ignored', now, count, NOT_OURS);
