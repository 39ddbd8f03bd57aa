import { isDeepStrictEqual } from 'node:util';
import { iso } from '../histories/describe.js';
import { START } from './calendar.js';
import { exclusionsOf } from './exclusions.js';
import { expectedLastMessages, expectedObjects, expectedOnceOnlyMessages } from './expected.js';

const ONCE_ONLY = ['invoice.paid', 'invoice.payment_failed', 'trial.ending'];

/** Whether `actual` has all that `expected` names. Lists and metadata must be whole. */
function matches(actual, expected) {
  if (expected === null || typeof expected !== 'object') return actual === expected;
  if (!actual || (Array.isArray(expected) && actual.length !== expected.length)) return false;
  return Object.entries(expected).every(([key, value]) =>
    (key === 'metadata' ? isDeepStrictEqual : matches)(actual[key], value),
  );
}

/** A service that missed a subscription's whole life may give another reason for a no. */
const answersIn = (features, { withReasons }) =>
  Object.fromEntries(
    Object.entries(features).map(([feature, { allowed, limit, reason }]) => [
      feature,
      { allowed, limit, ...(withReasons && { reason }) },
    ]),
  );

/** What the windows give at a moment, however they are cut up. */
const givenAt = (windows, time) =>
  windows
    .filter(({ startsAt, endsAt }) => startsAt <= time && (endsAt === null || time < endsAt))
    .map(({ plan, quantity, reason }) => `${quantity} ${plan} ${reason}`)
    .sort((a, b) => a.localeCompare(b));

/** Compares what the service has of one history with the sandbox and with the reference service. */
export class Comparison {
  /** `fail` takes a kind and a message. `messages` are the service's, by the id that they are about. */
  constructor({ playback, deliveries, fail }, { service, reference, messages, isLast, report }) {
    Object.assign(this, { playback, fail, service, reference, messages, isLast, report });
    this.lost = deliveries.lost;
    this.excluded = exclusionsOf(playback, this.lost);
    for (const [name, isExcluded] of Object.entries(this.excluded))
      if (isExcluded) report.count('excluded', name);
    const { customer, tenants } = playback;
    this.ids = isLast && !this.excluded['own ids'] ? [customer, ...tenants] : [customer];
  }

  #expect(kind, what, expected, actual) {
    this.report.count('compared', kind);
    if (matches(actual, expected)) return;
    const [wanted, found] = [expected, actual].map((value) => JSON.stringify(value) ?? 'nothing');
    this.fail(kind, `${what} should be ${wanted}, and is ${found}`);
  }

  #both(path) {
    return Promise.all([this.reference.get(path), this.service.get(path)]);
  }

  /** `mirror` has each object's facts by its id. */
  objects(mirror) {
    for (const { id, facts } of expectedObjects(this.playback)) {
      const events = this.playback.events.filter(({ object }) => object.id === id);
      // Some objects send no event, and only the last, full reconciliation shows them.
      if (events.length === 0 && !this.isLast) continue;
      // The stand-in bills a subscription's last usage after its last event.
      if (
        facts.endedAt &&
        !this.isLast &&
        facts.latestInvoice !== JSON.parse(events.at(-1).json).data.object.latest_invoice
      ) {
        this.report.count('excluded', 'a last invoice that no event names');
        delete facts.latestInvoice;
      }
      // No list shows a deleted customer, so only an event could have told of it.
      if (facts.status === 'deleted' && events.every((event) => this.lost.includes(event)))
        this.report.count('excluded', 'a deleted customer whose events were all lost');
      else this.#expect('objects', id, facts, mirror.get(id));
    }
  }

  async access() {
    if (this.excluded['present access']) return;
    const isWhole = !this.excluded['access at other moments'];
    for (const id of this.ids) {
      const path = `/v1/customers/${id}/entitlements`;
      const [expected, actual] = await this.#both(path);
      for (const [feature, answer] of Object.entries(
        answersIn(expected.features, { withReasons: isWhole }),
      )) {
        this.report.count('reasons', expected.features[feature].reason);
        this.#expect('access', `${feature} of ${id}`, answer, actual.features[feature]);
      }
      if (!isWhole || !this.isLast) continue;
      const lists = (await this.#both(`${path}?at=${iso(START)}`)).map(({ windows }) => windows);
      for (const time of new Set(
        lists.flat().flatMap(({ startsAt, endsAt }) => [startsAt, endsAt ?? startsAt]),
      ))
        this.#expect(
          'windows',
          `what ${id} holds at ${time}`,
          givenAt(lists[0], time),
          givenAt(lists[1], time),
        );
    }
  }

  /**
   * The service loads only part of a customer's past for each event, and the laws are checked on
   * the whole of it in memory. This shows that the two agree.
   */
  async inMemory(product) {
    const { playback } = this;
    const { events, objects, customer, account } = playback;
    const [expected] = product.windowsOf([{ playback, events, objects }], 'snapshot');
    const { windows } = await this.reference.get(`/v1/customers/${customer}/entitlements`);
    const now = iso(account.now);
    this.#expect(
      'in memory',
      `what ${customer} holds`,
      givenAt(expected, now),
      givenAt(windows, now),
    );
  }

  async credits() {
    for (const id of this.ids) {
      const [{ credits, allowance }, actual] = await this.#both(
        `/v1/customers/${id}/credits/calls`,
      );
      const expected = this.excluded['present access'] ? { credits } : { credits, allowance };
      this.#expect('credits', `the balance of ${id}`, expected, actual);
    }
  }

  #received(subject, types) {
    const all = (this.messages.get(subject) ?? []).filter(({ type }) => types.includes(type));
    // Delivery is at least once, and a receiver drops an id that it has had.
    return [...new Map(all.map((message) => [message.id, message])).values()];
  }

  onceOnlyMessages() {
    const { playback } = this;
    const unmatched = new Set(playback.objects.flatMap(({ id }) => this.#received(id, ONCE_ONLY)));
    for (const { event, ...expected } of expectedOnceOnlyMessages(playback)) {
      const message = [...unmatched].find((one) => matches(one, expected));
      unmatched.delete(message);
      if (!message && this.lost.includes(event))
        this.report.count('excluded', 'a message whose event was lost');
      else this.#expect('once-only messages', 'a message', expected, message);
    }
    for (const { type, data } of unmatched)
      this.fail('once-only messages', `One ${type} too many was sent: ${JSON.stringify(data)}`);
  }

  /** The data with the highest version. Messages of one moment may overtake each other. */
  #latest(subject, type) {
    const all = this.#received(subject, [type]).sort((a, b) => a.data.version - b.data.version);
    all.slice(1).forEach(({ data, timestamp }, position) => {
      const before = all[position];
      if (!(data.version > before.data.version) || timestamp < before.timestamp)
        this.fail(
          'changed messages',
          `The version of ${subject} did not rise after ${before.data.version}.`,
        );
    });
    return all.at(-1)?.data;
  }

  async changedMessages() {
    for (const { type, data } of expectedLastMessages(this.playback))
      this.#expect('changed messages', `the last ${type}`, data, this.#latest(data.id, type));
    for (const id of this.ids) {
      const told = this.#latest(id, 'entitlements.changed')?.features;
      // A Stripe customer whose access is under ids of the application's is told only of its end.
      if (
        id === this.playback.customer &&
        this.playback.tenants.some((one) => this.messages.has(one))
      )
        continue;
      const { features } = await this.service.get(`/v1/customers/${id}/entitlements`);
      const before = told ?? (await this.service.get('/v1/customers/nobody/entitlements')).features;
      this.#expect(
        'changed messages',
        `the last entitlements.changed of ${id}`,
        answersIn(features, { withReasons: false }),
        before,
      );
    }
  }
}
