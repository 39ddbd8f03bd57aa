import { createHash } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { Settings } from '@ledgerhook/settings';
import { KEYS, SECRET, sign } from '../support/api.js';
import { storedPayloads } from '../support/data.js';
import { perTest, shared } from '../support/ledgerhook.js';
import { migratedDatabase } from '../support/migrated-database.js';
import { DAY, edited, ofType, START, subscribed } from '../support/stripe.js';

const NEW_SECRET = 'whsec_after_the_rotation';
const service = shared({
  now: START,
  env: {
    STRIPE_WEBHOOK_SECRET: `${SECRET}, ${NEW_SECRET}`,
    STRIPE_CONNECTED_ACCOUNTS: 'acct_listed',
  },
});
const { start, line } = perTest();

const pretty = (event: object) => JSON.stringify(event, null, 2);
const storedText = async (id: string) =>
  String((await storedPayloads(service().databaseUrl)).find((row) => row.id === id).payload);
const isStored = async (id: string) =>
  (await service().request(`/v1/admin/events/${id}`)).status === 200;

describe('signatures', () => {
  test('the exact bytes are verified and kept, however they are laid out', async () => {
    const { activated } = subscribed();
    const body = `${pretty({ ...activated, note: 'Zoë ☃' }).replaceAll('\n', '\r\n')}\n\n`;
    expect((await service().post(body)).status).toBe(200);
    expect(await storedText(activated.id)).toBe(body);

    const relaid = JSON.stringify(JSON.parse(body));
    expect((await service().post(relaid, sign(body, service().clock.nowSeconds()))).status).toBe(
      400,
    );
  });

  test.each<[string, (body: string, now: number) => string | null]>([
    ['none', () => null],
    ['another secret', (body, now) => sign(body, now, 'whsec_other')],
    ['the empty secret', (body, now) => sign(body, now, '')],
    ['made 310 s ago', (body, now) => sign(body, now - 310)],
    ['made 310 s from now', (body, now) => sign(body, now + 310)],
    ['an old one behind a fresh time', (body, now) => `t=${now},${sign(body, now - DAY)}`],
    ['no value', (_, now) => `t=${now},v1=`],
    ['letters outside ASCII', (_, now) => `t=${now},v1=${'é'.repeat(64)}`],
    [
      'a request for a hint about our secret',
      (_, now) => `t=${now},v1=${'0'.repeat(64)},secret=whsec_***abcd`,
    ],
  ])('%s is a 400 that stores and tells nothing', async (_, signature) => {
    const { activated } = subscribed();
    const body = pretty(activated);
    const reply = await service().post(body, signature(body, service().clock.nowSeconds()));
    expect(reply).toMatchObject({ status: 400, body: { status: 400, title: 'Bad Request' } });
    expect(reply.headers.get('content-type')).toContain('application/problem+json');
    expect(reply.body.detail).not.toContain(SECRET.slice(-4));
    expect(await isStored(activated.id)).toBe(false);
  });

  test.each([-290, 290])('one made %i s from now passes', async (drift) => {
    const body = pretty(subscribed().activated);
    expect(
      (await service().post(body, sign(body, service().clock.nowSeconds() + drift))).status,
    ).toBe(200);
  });

  test('any one secret is enough during a rotation, and the inbox says which', async () => {
    for (const secret of [SECRET, NEW_SECRET]) {
      const { activated } = subscribed();
      const body = pretty(activated);
      const [time, good] = sign(body, service().clock.nowSeconds(), secret).split(',');
      expect(
        (await service().post(body, `${time},v1=${'0'.repeat(64)},${good},v0=ff`)).status,
      ).toBe(200);
      const fingerprint = createHash('sha256').update(secret).digest('hex').slice(0, 8);
      expect((await service().event(activated.id)).secretFingerprint).toBe(fingerprint);
    }
  });

  test.each([undefined, '', ' ', `${SECRET},`, `,${SECRET}`])(
    'the service refuses to start with %j as its secret',
    (secret) => {
      const variables = {
        ...KEYS,
        DATABASE_URL: 'postgres://127.0.0.1/unused',
        STRIPE_MODE: 'test',
        STRIPE_WEBHOOK_SECRET: secret,
      };
      expect(() => new Settings(variables)).toThrow(/^STRIPE_WEBHOOK_SECRET must/);
    },
  );
});

describe('bodies', () => {
  test.each([
    ['not json', 'The event is not JSON.'],
    ['[1]', 'The event is not a JSON object.'],
    ['{"a":1}', 'The event lacks id.'],
    [
      '{"id":"evt_1","object":"event","type":"x.y","livemode":false,"created":1}',
      'The event lacks data.object.',
    ],
  ])('%s, though well signed, is not an event', async (body, detail) => {
    expect(await service().post(body)).toMatchObject({ status: 400, body: { detail } });
  });

  test('the signature is judged before the body is parsed', async () => {
    const { body } = await service().post('not json', 't=1,v1=00');
    expect(body.detail).toContain('signature');
  });

  test.each([70_000, 150_000, 2_000_000])(
    'a genuine event of %i bytes is applied',
    async (bytes) => {
      const { activated, customer } = subscribed();
      await service().deliver(edited(activated, { description: 'x'.repeat(bytes) }));
      expect((await service().check(customer, 'sso')).allowed).toBe(true);
    },
  );

  test('one over 2 MiB is a 413', async () => {
    const event = edited(subscribed().activated, { description: 'x'.repeat(2 * 1024 * 1024) });
    expect(await service().post(event)).toMatchObject({ status: 413, body: { status: 413 } });
    expect(await isStored(event.id)).toBe(false);
  });

  test('NUL, half a surrogate pair and a spelled-out escape are kept as bytes and cleaned as facts', async () => {
    const { activated, customer, subscription } = subscribed();
    const metadata = {
      nul: 'a\0b',
      half: 'a\ud800b',
      spelled: 'a\\u0000b',
      'k\0': 'v',
      tenant_id: 't\0',
    };
    const event = edited(activated, { metadata }, { request: { id: 'req_\0' } });
    await service().deliver(event);

    expect((await service().check(customer, 'sso')).allowed).toBe(true);
    expect(await service().metadataOf(subscription)).toEqual({
      nul: 'a\uFFFDb',
      half: 'a\uFFFDb',
      spelled: 'a\\u0000b',
      'k\uFFFD': 'v',
      tenant_id: 't\uFFFD',
    });
    expect(await storedText(event.id)).toBe(pretty(event));
  });

  test('an event that was created long ago is applied', async () => {
    const { activated, customer } = subscribed('pro', { startsAt: START - 400 * DAY });
    await service().deliver(activated);
    expect((await service().check(customer, 'sso', START - 399 * DAY)).allowed).toBe(true);
  });
});

describe('what the inbox keeps', () => {
  test('the ids, the times and the count of duplicates, even of those that come at once', async () => {
    const { activated, customer, subscription } = subscribed('pro', { account: 'acct_listed' });
    const event = { ...activated, request: { id: 'req_abc', idempotency_key: null } };
    await service().deliverTogether(Array.from({ length: 20 }, () => event));
    await service().deliver(event);

    expect(await service().event(event.id)).toMatchObject({
      id: event.id,
      provider: 'stripe',
      mode: 'test',
      account: 'acct_listed',
      type: 'customer.subscription.updated',
      objectId: subscription,
      customerId: customer,
      requestId: 'req_abc',
      createdAt: '2027-03-01T00:00:00.000Z',
      duplicates: 20,
      state: 'processed',
      outcome: 'applied',
      attempts: [{ outcome: 'applied', rule: 'later_second' }],
      nextAttemptAt: null,
    });
    expect(await service().messages('subscription.changed', subscription)).toHaveLength(1);
  });

  test.each([undefined, 'upcoming_in_1'])(
    'an upcoming invoice with the id %s, and no invoice for it',
    async (id) => {
      const [paid] = ofType(subscribed().events, 'invoice.paid');
      const event = edited(paid!, { id }, { type: 'invoice.upcoming' });
      await service().deliver(event);
      expect(await service().event(event.id)).toMatchObject({
        state: 'ignored',
        reason: 'unused_type',
        objectId: id ?? null,
      });
      expect(
        await service().sql(`SELECT FROM ledgerhook.object_history WHERE evidence_id = $1`, [
          event.id,
        ]),
      ).toEqual([]);
    },
  );

  test('events that are not ours, with the reason, and without any access', async () => {
    const live = subscribed('pro', { livemode: true });
    const stranger = subscribed('pro', { account: 'acct_unlisted' });
    const unrelated = subscribed('unnamed');
    await service().deliver(live.activated, stranger.activated, unrelated.activated);

    expect(await service().event(live.activated.id)).toMatchObject({
      state: 'ignored',
      reason: 'other_mode',
    });
    expect(await service().event(stranger.activated.id)).toMatchObject({
      state: 'ignored',
      reason: 'unlisted_account',
    });
    for (const { customer } of [live, stranger, unrelated]) {
      expect((await service().entitlements(customer)).windows).toEqual([]);
    }
    // The other tests' forgeries and live events raise alerts about the webhooks as a whole.
    const alerts = await service().list('alerts');
    expect(alerts.filter(({ customer }) => customer !== null)).toMatchObject([
      { kind: 'unmapped_price', subject: 'price_unnamed' },
    ]);
  });

  test('an ignored event takes effect on a replay, once its account is listed', async () => {
    const ledgerhook = await start({ now: START });
    const { activated, customer } = subscribed('pro', { account: 'acct_late' });
    const replay = async () => {
      await ledgerhook.call(`/v1/admin/events/${activated.id}/replay`, { method: 'POST' });
      await ledgerhook.settled();
      return (await ledgerhook.event(activated.id)).state;
    };
    await ledgerhook.deliver(activated);
    expect(await replay()).toBe('ignored');

    await ledgerhook.restart({ env: { STRIPE_CONNECTED_ACCOUNTS: 'acct_late' } });
    expect(await replay()).toBe('processed');
    expect((await ledgerhook.check(customer, 'sso')).allowed).toBe(true);
  });
});

describe('200 only after the commit', () => {
  test('a write that fails is a 503, and the redelivery is applied', async () => {
    const ledgerhook = await start({ now: START, env: { LOG_LEVEL: 'silent' } });
    const { activated, customer } = subscribed();
    await ledgerhook.sql(
      'ALTER TABLE ledgerhook.stripe_events ADD CONSTRAINT broken CHECK (false)',
    );
    expect((await ledgerhook.post(activated)).status).toBe(503);

    await ledgerhook.sql('ALTER TABLE ledgerhook.stripe_events DROP CONSTRAINT broken');
    await ledgerhook.deliver(activated);
    expect((await ledgerhook.check(customer, 'sso')).allowed).toBe(true);
  });

  test.each(['cut', 'freeze'] as const)(
    'with the line to the database %s: 503, and not ready',
    async (fault) => {
      const database = await line(await migratedDatabase());
      const ledgerhook = await start({ now: START, env: { DATABASE_URL: database.url } });
      const { created, activated, customer } = subscribed();

      database[fault]();
      const replies = await Promise.all([
        ledgerhook.post(created),
        ledgerhook.post(activated),
        ledgerhook.request('/health/ready', { key: null }),
        ledgerhook.request('/health/live', { key: null }),
      ]);
      expect(replies.map(({ status }) => status)).toEqual([503, 503, 503, 200]);

      database.mend();
      await ledgerhook.deliver(activated);
      expect((await ledgerhook.check(customer, 'sso')).allowed).toBe(true);
      expect((await ledgerhook.request('/health/ready', { key: null })).status).toBe(200);
    },
  );

  test('commits wait for the disk even where the database is set not to', async () => {
    const ledgerhook = await start({ now: START });
    await ledgerhook.sql(`
      ALTER DATABASE ${new URL(ledgerhook.databaseUrl).pathname.slice(1)} SET synchronous_commit = off;
      CREATE TABLE public.seen (operation text, setting text);
      CREATE FUNCTION public.see() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO public.seen VALUES (TG_TABLE_NAME, current_setting('synchronous_commit')); RETURN NULL; END $$;
      CREATE CONSTRAINT TRIGGER see AFTER INSERT ON ledgerhook.stripe_events
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION see();
      CREATE CONSTRAINT TRIGGER see AFTER INSERT ON ledgerhook.stripe_objects
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION see()`);
    await ledgerhook.restart();
    await ledgerhook.deliver(subscribed().activated);
    expect(await ledgerhook.sql('SELECT * FROM public.seen ORDER BY 1')).toEqual([
      { operation: 'stripe_events', setting: 'on' },
      { operation: 'stripe_objects', setting: 'on' },
    ]);
  });
});
