// Release 0.1.0 kept each payload in its event's row. Newer events are in batches beside those.
import { createCipheriv, createHmac, randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { columnsHolding, dataShows, dataStatus, newKey, storedPayloads } from '../support/data.js';
import { perTest, type Ledgerhook, type Options } from '../support/ledgerhook.js';
import { sql } from '../support/postgres.js';
import { DAY, subscribed } from '../support/stripe.js';
import { until } from '../support/wait.js';
import { FIXTURES, restore, type Fixture } from './fixture.js';

const { start } = perTest();
const fixture: Fixture = JSON.parse(
  readFileSync(new URL('StoreDeliveries1799900000000.json', FIXTURES), 'utf8'),
);
const { now, policy, waiting } = fixture;
const { columns, rows } = fixture.tables.stripe_events!;
const events = rows
  .map((row) => Object.fromEntries(columns.map((column, index) => [column, row[index]!])))
  .sort((a, b) => Number(b.seq) - Number(a.seq));

/** The Stripe customer that pays for acme. */
const payer = fixture.tables.links!.rows[0]![0]!;
const update = events.find(({ customer_id, request_id }) => customer_id === payer && request_id)!;
const creation = events.find(({ object_id }) => object_id === payer)!;
const { email, name } = JSON.parse(creation.payload!).data.object;
const DETAILS = new RegExp(`${email}|${name}`);

/** The format is written out here, so that a change to the service's own would show. */
async function encryptAsReleased(url: string, hex: string) {
  const key = Buffer.from(hex, 'hex');
  const keyId = createHmac('sha256', key).update('ledgerhook key id').digest('hex').slice(0, 12);
  const stored = await sql(url, 'SELECT event_id, payload FROM ledgerhook.stripe_events');
  const sealed = stored.map(({ event_id, payload }) => {
    const nonce = randomBytes(12);
    const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(event_id));
    return Buffer.concat([nonce, cipher.update(payload), cipher.final(), cipher.getAuthTag()]);
  });
  await sql(
    url,
    `UPDATE ledgerhook.stripe_events SET payload = sealed, payload_key = $3
     FROM unnest($1::text[], $2::bytea[]) AS new(id, sealed) WHERE event_id = id`,
    [stored.map(({ event_id }) => event_id), sealed, keyId],
  );
}

async function replayed(ledgerhook: Ledgerhook, id: string) {
  await ledgerhook.call(`/v1/admin/events/${id}/replay`, { method: 'POST' });
  await ledgerhook.settled();
  return ledgerhook.event(id);
}

const erase = (ledgerhook: Ledgerhook, id: string) =>
  ledgerhook.call(`/v1/admin/customers/${id}/erase`, { json: { note: 'Ticket 7' } });

const idsOf = async (ledgerhook: Ledgerhook, query: string) =>
  (await ledgerhook.list(`events?limit=200&${query}`)).map(({ id }: { id: string }) => id);

/** Those that do not depend on the clock. */
const ANSWERS = Object.entries(fixture.answers).filter(([path]) => /\?at=|\/calls$/.test(path));

async function expectAnswers(ledgerhook: Ledgerhook) {
  for (const [path, answer] of ANSWERS)
    expect({ path, answer: await ledgerhook.call(path) }).toMatchObject({ path, answer });
}

describe.each([
  ['unencrypted', null],
  ['encrypted', newKey()],
])('events that 0.1.0 stored %s', (_, key) => {
  async function upgraded({ env, role }: Options = {}) {
    const url = await restore(fixture);
    if (key) await encryptAsReleased(url, key);
    const own = { DATABASE_URL: url, ...(key && { PAYLOAD_ENCRYPTION_KEY: key }), ...env };
    return { env: own, ledgerhook: await start({ now, policy, role, env: own }) };
  }

  async function decrypt({ ledgerhook, env }: Awaited<ReturnType<typeof upgraded>>) {
    if (!key) return;
    await ledgerhook.restart({ env: { ...env, PAYLOAD_ENCRYPTION_KEY: `none,${key}` } });
    await dataShows(ledgerhook, 'none is encrypted', ({ keys }) => keys[0].state === 'unused');
  }

  test('are found by each id and filter, and by their customer’s address', async () => {
    const { ledgerhook } = await upgraded();
    await ledgerhook.settled();
    const where = (column: string) =>
      events.filter((event) => event[column] === update[column]).map(({ event_id }) => event_id);
    for (const column of ['event_id', 'object_id', 'customer_id', 'request_id'])
      expect(await idsOf(ledgerhook, `q=${update[column]}`)).toEqual(where(column));
    expect(await idsOf(ledgerhook, `type=${update.type}`)).toEqual(where('type'));
    for (const filter of ['state=processed', 'outcome=applied', 'from=2027-03-01T00:00:00Z'])
      expect(await idsOf(ledgerhook, filter)).toContain(creation.event_id);
    expect(await idsOf(ledgerhook, 'to=2027-03-01T00:00:00Z')).toEqual([]);
    expect(await ledgerhook.call(`/v1/admin/events/${creation.event_id}/payload`)).toMatchObject({
      payload: { id: creation.event_id, data: { object: { id: payer, email: '[redacted]' } } },
    });
    await until('the address finds the customer', async () =>
      JSON.stringify(await ledgerhook.call(`/v1/admin/search?q=${email}`)).includes(payer),
    );
  });

  test('are replayed from their payloads, and are duplicates if they come again', async () => {
    const { ledgerhook } = await upgraded();
    expect(await replayed(ledgerhook, update.event_id!)).toMatchObject({
      state: 'processed',
      outcome: 'repeated',
      reason: null,
      attempts: [{ outcome: 'applied' }, { outcome: 'repeated' }],
    });
    await ledgerhook.deliver(update.payload!);
    expect(await ledgerhook.event(update.event_id!)).toMatchObject({ duplicates: 1 });
    expect((await ledgerhook.check(waiting.customer, waiting.feature)).allowed).toBe(true);
    await expectAnswers(ledgerhook);
  });

  test('are erased, with the newer ones of the same customer, and can still be replayed', async () => {
    const service = await upgraded();
    const { ledgerhook } = service;
    await ledgerhook.deliver({ ...JSON.parse(creation.payload!), id: 'evt_in_a_batch' });
    expect(await erase(ledgerhook, 'acme')).toMatchObject({ stripeCustomers: [payer] });
    await dataShows(ledgerhook, 'the erasure is over', ({ erasure }) => erasure.pending === 0);
    expect((await dataStatus(ledgerhook)).unencrypted).toBe(key ? 0 : rows.length + 1);

    await decrypt(service);
    expect(await columnsHolding(ledgerhook.databaseUrl, DETAILS)).toEqual([]);
    // The other customers' addresses are still there to be found.
    expect(await columnsHolding(ledgerhook.databaseUrl, /@example\.com/)).toEqual([
      'stripe_events.payload',
    ]);
    expect(await replayed(ledgerhook, update.event_id!)).toMatchObject({ outcome: 'repeated' });
    await expectAnswers(ledgerhook);
  });

  test('are erased while they are pending, and then applied', async () => {
    const { ledgerhook } = await upgraded({ role: 'api' });
    const [id] = await idsOf(ledgerhook, `q=${waiting.customer}&state=pending`);
    await erase(ledgerhook, waiting.customer);
    await ledgerhook.restart({ role: 'all' });
    await ledgerhook.settled();
    expect((await ledgerhook.check(waiting.customer, waiting.feature)).allowed).toBe(true);
    const stored = await storedPayloads(ledgerhook.databaseUrl);
    expect(String(stored.find((row) => row.id === id)!.payload).includes('[redacted]')).toBe(!key);
    expect(
      await ledgerhook.sql('SELECT is_erased FROM ledgerhook.stripe_events WHERE event_id = $1', [
        id,
      ]),
    ).toEqual([{ is_erased: true }]);
  });

  test('move to a new key', async () => {
    const newer = newKey();
    const PAYLOAD_ENCRYPTION_KEY = key ? `${newer},${key}` : newer;
    const { ledgerhook, env } = await upgraded({ env: { PAYLOAD_ENCRYPTION_KEY } });
    await dataShows(ledgerhook, 'all have moved', ({ keys }) => keys[0].payloads === rows.length);
    await ledgerhook.restart({ env: { ...env, PAYLOAD_ENCRYPTION_KEY: newer } });
    expect(await columnsHolding(ledgerhook.databaseUrl, DETAILS)).toEqual([]);
    expect(await replayed(ledgerhook, update.event_id!)).toMatchObject({ outcome: 'repeated' });
  });

  test('lose their payloads to retention, and later their rows, while the answers stay', async () => {
    const retention = { PAYLOAD_RETENTION_DAYS: '10', EVENT_RETENTION_DAYS: '40' };
    const { ledgerhook } = await upgraded({ env: retention });
    await ledgerhook.settled();
    await until(
      'the upgrade is over',
      async () => (await ledgerhook.sql('SELECT FROM ledgerhook.upgrade_steps')).length === 0,
    );

    ledgerhook.clock.advance(11 * DAY);
    await ledgerhook.runJob('remove-old-payloads');
    expect((await dataStatus(ledgerhook)).retention.removed).toBe(rows.length);
    expect(await idsOf(ledgerhook, `q=${update.request_id}`)).toEqual([update.event_id]);
    expect(await replayed(ledgerhook, update.event_id!)).toMatchObject({
      outcome: 'repeated',
      reason: expect.stringContaining('Retention has removed'),
    });

    ledgerhook.clock.advance(41 * DAY);
    const { created } = subscribed('pro', { seed: 'after the upgrade' });
    await ledgerhook.deliver(created);
    await ledgerhook.runJob('remove-old-events');
    expect(await idsOf(ledgerhook, '')).toEqual([created.id]);
    expect(await ledgerhook.sql('SELECT FROM ledgerhook.event_states')).toEqual([]);
    await expectAnswers(ledgerhook);
  });
});
