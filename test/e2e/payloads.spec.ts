import { describe, expect, it } from '@jest/globals';
import { unpack } from '../../libs/webhook/src/payloads/packed-payloads.js';
import { columnsHolding, dataShows, dataStatus, newKey, storedPayloads } from '../support/data.js';
import { perTest, type Ledgerhook } from '../support/ledgerhook.js';
import { allows, objectsOf, pass, reconcile } from '../support/reconcile.js';
import { DAY, edited, items, newAccount, START, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';

const { start, beside, serve } = perTest();
const EMAIL = /billing-\w+@example\.com/;
const keyed = (...keys: string[]) => ({ env: { PAYLOAD_ENCRYPTION_KEY: keys.join(',') } });
const payloadOf = (ledgerhook: Ledgerhook, id: string) =>
  ledgerhook.call(`/v1/admin/events/${id}/payload`);
const bytesOf = (ledgerhook: Ledgerhook) => storedPayloads(ledgerhook.databaseUrl);

async function replayed(ledgerhook: Ledgerhook, id: string) {
  await ledgerhook.call(`/v1/admin/events/${id}/replay`, { method: 'POST' });
  await ledgerhook.settled();
  return ledgerhook.event(id);
}

describe('storage', () => {
  it('keeps one copy of an event, also when its repeats arrive among new events', async () => {
    const account = newAccount();
    for (let count = 0; count < 10; count++) account.checkout({ items: items('pro') });
    const events = account.takeEvents();
    const early = events.filter((_, index) => index % 3 === 0);
    const ledgerhook = await start({ now: START });
    await ledgerhook.deliverTogether(early);
    await ledgerhook.deliverTogether([...events, ...events]);

    const values = await ledgerhook.sql('SELECT payloads FROM ledgerhook.batch_payloads');
    const stored = values.flatMap(({ payloads }) => [...unpack(payloads).values()]);
    expect(stored.map((body) => JSON.parse(String(body)).id as string).sort()).toEqual(
      events.map(({ id }) => id).sort(),
    );
    for (const event of events.slice(0, 6))
      expect((await ledgerhook.event(event.id)).duplicates).toBe(early.includes(event) ? 2 : 1);
  });

  it('compresses payloads before it encrypts them', async () => {
    const { events } = subscribed();
    const ledgerhook = await start({ now: START, ...keyed(newKey()) });
    await ledgerhook.deliverTogether(events);
    const [{ stored, received }] = await ledgerhook.sql(
      `SELECT (SELECT sum(length(payloads))::int FROM ledgerhook.batch_payloads) AS stored,
         sum(bytes)::int AS received FROM ledgerhook.stripe_events`,
    );
    expect(stored).toBeLessThan(received / 2);
  });
});

describe('encryption', () => {
  it('covers webhooks and listed events, which another process then applies', async () => {
    const { account, events, customer, activated } = subscribed();
    const stripe = await serve(account);
    const api = await start({ now: START, role: 'api', stripe: stripe.url, ...keyed(newKey()) });
    await beside(api, { role: 'worker' });
    await api.deliverTogether(events);
    const unheard = account.checkout({ items: items('pro') });
    pass(account, api, 600);
    await reconcile(api);

    expect(await allows(api, customer)).toBe(true);
    expect(await api.list(`events?q=${unheard.customer}`)).not.toEqual([]);
    expect(await columnsHolding(api.databaseUrl, EMAIL)).toEqual([]);
    expect((await payloadOf(api, activated.id)).payload.data.object.status).toBe('active');
  });

  it('can be turned on, rotated and turned off, and gives back the same bytes', async () => {
    const account = newAccount();
    for (let count = 0; count < 30; count++) account.checkout({ items: items('pro') });
    const events = account.takeEvents();
    const ledgerhook = await start({ now: START });
    await ledgerhook.deliverTogether(events);
    const original = await bytesOf(ledgerhook);
    expect(await dataStatus(ledgerhook)).toMatchObject({ keys: [], unencrypted: events.length });

    const [first, second] = [newKey(), newKey()];
    await ledgerhook.restart(keyed(first));
    await dataShows(ledgerhook, 'all are encrypted', ({ unencrypted }) => unencrypted === 0);
    expect(await columnsHolding(ledgerhook.databaseUrl, EMAIL)).toEqual([]);

    await ledgerhook.restart({ role: 'api', ...keyed(second, first) });
    expect((await dataStatus(ledgerhook)).keys).toMatchObject([
      { state: 'current', payloads: 0 },
      { state: 'needed', payloads: events.length },
    ]);
    await ledgerhook.restart({ role: 'all' });
    await dataShows(ledgerhook, 'the old key may go', ({ keys }) => keys[1].state === 'unused');

    await ledgerhook.restart(keyed('none', second));
    await dataShows(ledgerhook, 'none is encrypted', ({ keys }) => keys[0].state === 'unused');
    expect(JSON.stringify(await bytesOf(ledgerhook)) === JSON.stringify(original)).toBe(true);
  });

  it('names a missing key, goes on serving, and loses nothing', async () => {
    const { events, customer, activated } = subscribed();
    const [key, other] = [newKey(), newKey()];
    const ledgerhook = await start({ now: START, role: 'api', ...keyed(key) });
    for (const event of events) await ledgerhook.accept(event);
    const [{ id }] = (await dataStatus(ledgerhook)).keys;

    await ledgerhook.restart({ role: 'all', env: { ...keyed(other).env, LOG_LEVEL: 'silent' } });
    const error = expect.stringContaining(`key ${id}, which PAYLOAD_ENCRYPTION_KEY lacks`);
    const reason = await until(
      'it was tried',
      async () => (await ledgerhook.event(activated.id)).reason,
    );
    expect(reason).toEqual(error);
    expect(await payloadOf(ledgerhook, activated.id)).toEqual({ payload: null, removed: error });
    expect((await dataStatus(ledgerhook)).keys[1]).toEqual({
      id,
      state: 'missing',
      payloads: events.length,
    });
    const later = subscribed();
    for (const event of later.events) await ledgerhook.accept(event);
    await until('a new customer has access', () => allows(ledgerhook, later.customer));

    await ledgerhook.restart(keyed(other, key));
    ledgerhook.clock.advance(3600);
    await ledgerhook.settled();
    expect(await allows(ledgerhook, customer)).toBe(true);
    expect((await ledgerhook.status()).inbox.dead).toBe(0);
  });

  it('does not take one event’s bytes for another’s', async () => {
    const { created, activated } = subscribed();
    const ledgerhook = await start({ now: START, ...keyed(newKey()) });
    await ledgerhook.deliver(created, activated);
    await ledgerhook.sql(
      `UPDATE ledgerhook.batch_payloads SET payloads = (SELECT payloads FROM ledgerhook.batch_payloads ORDER BY batch_id LIMIT 1)`,
    );
    expect((await payloadOf(ledgerhook, activated.id)).removed).toMatch(/changed in the database/);
  });

  it.each([
    ['PAYLOAD_ENCRYPTION_KEY', 'a-passphrase'],
    ['PAYLOAD_ENCRYPTION_KEY', ''],
    ['PAYLOAD_RETENTION_DAYS', '0'],
  ])('refuses to start with %s=%s', async (name, value) => {
    await expect(start({ env: { [name]: value } })).rejects.toThrow(`${name} must`);
  });
});

describe('retention', () => {
  it('removes finished events’ payloads after their time, and keeps their keys and facts', async () => {
    const { events, activated } = subscribed();
    const unused = edited(activated, { object: 'quote' }, { type: 'quote.created' });
    const unreadable = edited(activated, { items: null });
    const recent = subscribed().created;
    const ledgerhook = await start({
      now: START,
      env: { PAYLOAD_RETENTION_DAYS: '10', LOG_LEVEL: 'silent' },
    });
    await ledgerhook.deliverTogether([...events, unused, unreadable]);
    ledgerhook.clock.advance(2 * DAY);
    await ledgerhook.deliver(recent);
    const objects = await objectsOf(ledgerhook);

    ledgerhook.clock.advance(9 * DAY);
    await dataShows(ledgerhook, 'payloads are removed', ({ retention }) => retention.removed > 0);
    expect(await dataStatus(ledgerhook)).toMatchObject({
      unencrypted: 2,
      retention: { days: 10, removed: events.length + 1 },
    });
    expect(await payloadOf(ledgerhook, activated.id)).toEqual({
      payload: null,
      removed: 'Retention has removed the payload.',
    });
    for (const { id } of [unreadable, recent])
      expect((await payloadOf(ledgerhook, id)).removed).toBeNull();

    await ledgerhook.deliver(activated);
    expect(await ledgerhook.event(activated.id)).toMatchObject({ duplicates: 1 });
    expect(await replayed(ledgerhook, activated.id)).toMatchObject({
      state: 'processed',
      outcome: 'repeated',
      reason: expect.stringContaining('Retention has removed'),
    });
    expect(await replayed(ledgerhook, unused.id)).toMatchObject({
      state: 'ignored',
      reason: 'payload_removed',
    });
    expect(await objectsOf(ledgerhook)).toEqual(objects);
  });

  it('takes a payload out of its batch, and leaves the others there', async () => {
    const { events, activated } = subscribed();
    const ledgerhook = await start({
      now: START,
      env: { PAYLOAD_RETENTION_DAYS: '1', LOG_LEVEL: 'silent' },
    });
    const unreadable = Array.from({ length: 10 }, () => edited(activated, { items: null }));
    await ledgerhook.deliverTogether(
      unreadable.flatMap((one) => [one, edited(activated), ...events]),
    );
    const before = await bytesOf(ledgerhook);

    ledgerhook.clock.advance(2 * DAY);
    await dataShows(ledgerhook, 'only the dead are left', ({ unencrypted }) => unencrypted === 10);
    expect((await bytesOf(ledgerhook)).filter(({ payload }) => payload)).toEqual(
      before.filter((row) => unreadable.some(({ id }) => id === row.id)),
    );
  });

  it('removes payloads whose key is lost, also from batches that two steps of the pass share', async () => {
    const { events, activated } = subscribed();
    const unused = Array.from({ length: 4100 }, () => ({
      ...edited(activated),
      type: 'quote.created',
      data: { object: { object: 'quote' } },
    }));
    const ledgerhook = await start({ now: START, ...keyed(newKey()) });
    await ledgerhook.deliverTogether([...events, ...unused], 64);
    ledgerhook.clock.advance(2 * DAY);
    await ledgerhook.restart({ env: { PAYLOAD_RETENTION_DAYS: '1', LOG_LEVEL: 'silent' } });
    await ledgerhook.runJob('remove-old-payloads');
    expect((await dataStatus(ledgerhook)).keys).toEqual([]);
    expect(await ledgerhook.sql('SELECT FROM ledgerhook.batch_payloads')).toEqual([]);
  });

  it('is off unless it is set', async () => {
    const { events } = subscribed();
    const ledgerhook = await start({ now: START });
    await ledgerhook.deliverTogether(events);
    ledgerhook.clock.advance(4000 * DAY);
    // Encryption shows when a pass has been over them.
    await ledgerhook.restart(keyed(newKey()));
    await dataShows(ledgerhook, 'a pass is over', ({ unencrypted }) => unencrypted === 0);
    expect((await dataStatus(ledgerhook)).retention).toEqual({ days: null, removed: 0 });
  });
});
