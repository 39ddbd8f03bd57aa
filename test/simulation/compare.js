import { isDeepStrictEqual } from 'node:util';
import { iso } from './describe.js';
import { exclusionsOf } from './exclusions.js';
import { accessAt, balanceAt, sourcesOf, turningPoints } from './judge/judge.js';
import { lastMessagesOf, objectsOf, onceOnlyMessagesOf } from './judge/records.js';
import { randomOf } from './random.js';
import { inParallel } from './service.js';

const ONCE_ONLY = ['invoice.paid', 'invoice.payment_failed', 'trial.ending'];
const QUIET_MOMENTS = 4;

/** Whether `actual` has all that `expected` names. Lists and metadata must be whole. */
function shows(actual, expected) {
  if (expected === null || typeof expected !== 'object') return actual === expected;
  if (!actual || (Array.isArray(expected) && actual.length !== expected.length)) return false;
  return Object.entries(expected).every(([key, value]) =>
    (key === 'metadata' ? isDeepStrictEqual : shows)(actual[key], value),
  );
}

const isDefault = (access) =>
  Object.values(access).every(({ allowed, reasons }) => !allowed || reasons.length === 0);

/** Sets one history beside the service, and notes each mismatch. */
class Hearing {
  constructor({ story, post, mismatches }, world) {
    Object.assign(this, world, { story, mismatches, excluded: exclusionsOf(story, post.lost) });
    for (const [name, applies] of Object.entries(this.excluded.parts))
      if (applies) this.count('excluded', `${name} of a history`);
    this.sources = sourcesOf(story.truth, world.now);
  }

  differ(kind, what, expected, actual) {
    const [judge, service] = [expected, actual].map((value) => JSON.stringify(value) ?? 'nothing');
    this.mismatches.push({ kind, text: `${what}: the judge has ${judge}, the service ${service}` });
  }

  /** A Stripe customer's id stands for all that it pays for. */
  owned(id) {
    return this.sources.filter(({ owner }) => owner === id || id === this.story.customer);
  }

  /** Some objects send no event, and only a full run shows them. */
  isExpected(id) {
    return this.isLast || this.story.events.some(({ objectId }) => objectId === id);
  }

  objects(mirror) {
    for (const { id, facts } of objectsOf(this.story.truth)) {
      if (!this.isExpected(id)) continue;
      if (this.excluded.isBeyondReach(id)) {
        this.count('excluded', 'a deleted customer whose events were all lost');
        continue;
      }
      this.count('compared', 'objects');
      if (!shows(mirror.get(id), facts)) this.differ('object', id, facts, mirror.get(id));
    }
  }

  features(kind, what, expected, actual) {
    for (const [feature, { reasons, ...answer }] of Object.entries(expected)) {
      const { allowed, limit, reason } = actual[feature];
      const isRight =
        shows({ allowed, limit }, answer) &&
        (!allowed || kind !== 'access' || feature === 'projects' || reasons.includes(reason));
      if (!isRight)
        return this.differ(kind, `${feature} of ${what}`, expected[feature], {
          allowed,
          limit,
          reason,
        });
      if (kind === 'access' && reasons.includes(reason)) this.count('reasons', reason);
    }
  }

  async lookUp(id, sources, moment) {
    const query = moment === this.now ? '' : `?at=${iso(moment)}`;
    const { features } = await this.service.call(`/v1/customers/${id}/entitlements${query}`);
    this.count('compared', 'lookups');
    this.features('access', `${id} at ${iso(moment)}`, accessAt(sources, moment), features);
  }

  /** Both sides of every change that the judge sees, and a few moments at which it sees none. */
  moments() {
    const points = turningPoints(this.story.truth);
    const answer = (moment) => JSON.stringify(accessAt(this.sources, moment));
    const changes = points.filter((moment) => answer(moment - 1) !== answer(moment));
    const quiet = randomOf(this.story.history.post.dice).sample(
      points.filter((moment) => !changes.includes(moment)),
      QUIET_MOMENTS,
    );
    return [...new Set([...changes.flatMap((moment) => [moment - 1, moment]), ...quiet])].sort(
      (a, b) => a - b,
    );
  }

  async access() {
    const { customer, tenants } = this.story;
    const { parts } = this.excluded;
    if (parts['present access']) return;
    await this.lookUp(customer, this.sources, this.now);
    if (!this.isLast) return;
    for (const tenant of parts['own ids'] ? [] : tenants)
      await this.lookUp(tenant, this.owned(tenant), this.now);
    if (parts['access at other moments']) return;
    for (const moment of this.moments()) await this.lookUp(customer, this.sources, moment);
  }

  async credits() {
    const { customer, tenants } = this.story;
    const { parts } = this.excluded;
    for (const id of this.isLast && !parts['own ids'] ? [customer, ...tenants] : [customer]) {
      const expected = balanceAt(this.owned(id), this.now);
      if (parts['present access']) delete expected.allowance;
      const actual = await this.service.call(`/v1/customers/${id}/credits/calls`);
      this.count('compared', 'credit balances');
      if (!shows(actual, expected)) this.differ('credits', id, expected, actual);
    }
  }

  received(subject, types) {
    const calls = (this.messages.get(subject) ?? []).filter(({ type }) => types.includes(type));
    // Delivery is at least once, and a receiver drops an id that it has had.
    return calls.filter(
      ({ id }, position) => calls.findIndex((call) => call.id === id) === position,
    );
  }

  onceOnlyMessages() {
    const { truth } = this.story;
    const unclaimed = new Set(truth.objects.flatMap(({ id }) => this.received(id, ONCE_ONLY)));
    for (const { needsEvent, ...expected } of onceOnlyMessagesOf(truth)) {
      const message = [...unclaimed].find((one) => shows(one, expected));
      this.count('compared', 'once-only messages');
      if (unclaimed.delete(message)) continue;
      if (needsEvent && this.excluded.wasLost({ ...needsEvent, objectId: expected.data.id }))
        this.count('excluded', 'a message whose event was lost');
      else this.differ('once-only message', 'one is missing', expected);
    }
    for (const { type, data } of unclaimed)
      this.differ('once-only message', 'one too many', undefined, { type, data });
  }

  /** Gives the data with the highest version. Calls of one moment may overtake each other. */
  latest(subject, type) {
    const calls = this.received(subject, [type]).sort((a, b) => a.data.version - b.data.version);
    this.count('compared', 'changed messages', calls.length);
    calls.slice(1).forEach((call, position) => {
      const before = calls[position];
      if (!(call.data.version > before.data.version) || call.timestamp < before.timestamp)
        this.differ('changed message', `the version of ${subject}`, 'a rise', [before, call]);
    });
    return calls.at(-1)?.data;
  }

  changedMessages() {
    const { truth, customer, tenants } = this.story;
    for (const { type, data } of lastMessagesOf(truth)) {
      const actual = this.latest(data.id, type);
      if (!shows(actual, data)) this.differ('changed message', type, data, actual);
    }
    const { parts } = this.excluded;
    for (const id of [customer, ...tenants]) {
      const told = this.latest(id, 'entitlements.changed')?.features;
      if (parts['present access'] || parts['own ids']) continue;
      const expected = accessAt(this.owned(id), this.now);
      // A Stripe customer whose access is all under other ids is told only of its end.
      const own = this.sources.filter(({ owner }) => owner === id);
      if (isDefault(accessAt(own, this.now)) && !isDefault(expected)) continue;
      const features = told ?? accessAt([], this.now);
      this.features('changed message', `${id}'s last message`, expected, features);
    }
  }
}

export async function compare(cases, world) {
  const ids = cases.flatMap(({ story }) => story.truth.objects.map(({ id }) => id));
  const rows = await world.service.sql(
    'SELECT id, facts FROM ledgerhook.stripe_objects WHERE id = ANY($1)',
    [ids],
  );
  const mirror = new Map(rows.map(({ id, facts }) => [id, facts]));
  await inParallel(cases, async (one) => {
    const hearing = new Hearing(one, world);
    hearing.objects(mirror);
    await hearing.access();
    await hearing.credits();
    hearing.onceOnlyMessages();
    hearing.changedMessages();
  });
}
