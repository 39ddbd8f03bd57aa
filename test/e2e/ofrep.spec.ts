import { afterAll, describe, expect, test } from '@jest/globals';
import { OFREPProvider } from '@openfeature/ofrep-provider';
import { OpenFeature } from '@openfeature/server-sdk';
import { APP_KEY, iso } from '../support/api.js';
import { perTest, shared, type Ledgerhook } from '../support/ledgerhook.js';
import { replySchema } from '../support/openapi.js';
import { APRIL, DAY, START, subscribed } from '../support/stripe.js';

const FLAGS = '/ofrep/v1/evaluate/flags';
const service = shared({ now: START + DAY });
const { start } = perTest();

async function subscriber(ledgerhook: Ledgerhook) {
  const { events, customer } = subscribed();
  await ledgerhook.deliverTogether(events);
  return customer;
}

describe('through OpenFeature’s provider', () => {
  afterAll(() => OpenFeature.close());

  async function flags(key = APP_KEY) {
    const headers = { authorization: `Bearer ${key}` };
    await OpenFeature.setProviderAndWait(new OFREPProvider({ baseUrl: service().url, headers }));
    return OpenFeature.getClient();
  }

  test('a yes has its reason and end', async () => {
    const context = { targetingKey: await subscriber(service()), locale: 'de' };
    const { value, reason, flagMetadata } = await (
      await flags()
    ).getBooleanDetails('sso', false, context);
    expect({ value, reason }).toEqual({ value: true, reason: 'TARGETING_MATCH' });
    expect(flagMetadata).toEqual({
      reason: 'subscribed',
      endsAt: iso(APRIL + DAY),
      underReview: false,
      processing: false,
    });
  });

  test('a no wins over the caller’s default', async () => {
    const client = await flags();
    expect(await client.getBooleanDetails('sso', true, { targetingKey: 'new' })).toMatchObject({
      value: false,
      flagMetadata: { reason: 'not_entitled' },
    });
    expect(
      await client.getBooleanDetails('projects', true, { targetingKey: 'new', quantity: 4 }),
    ).toMatchObject({ value: false, flagMetadata: { reason: 'over_limit', limit: 3 } });
  });

  test.each([
    ['FLAG_NOT_FOUND', 'teleport', { targetingKey: 'new' }],
    ['TARGETING_KEY_MISSING', 'sso', {}],
    ['INVALID_CONTEXT', 'projects', { targetingKey: 'new', quantity: '4' }],
  ])('%s reaches the caller', async (errorCode, key, context) => {
    const details = await (await flags()).getBooleanDetails(key, false, context);
    expect(details).toMatchObject({ value: false, errorCode });
  });

  test('a wrong key gets no answer', async () => {
    const client = await flags('not-the-key');
    const details = await client.getBooleanDetails('projects', false, { targetingKey: 'new' });
    expect(details).toMatchObject({ value: false, reason: 'ERROR' });
  });
});

test.each([
  ['{"context":', 'PARSE_ERROR'],
  ['', 'PARSE_ERROR'],
  ['[]', 'PARSE_ERROR'],
  ['{}', 'TARGETING_KEY_MISSING'],
  ['{"context":{"targetingKey":""}}', 'TARGETING_KEY_MISSING'],
  ['{"context":"acme"}', 'INVALID_CONTEXT'],
  ['{"context":{"targetingKey":7}}', 'INVALID_CONTEXT'],
  ['{"context":{"targetingKey":"a\\u0000"}}', 'INVALID_CONTEXT'],
  ['{"context":{"targetingKey":"a","quantity":-1}}', 'INVALID_CONTEXT'],
  ['{"context":{"targetingKey":"a","quantity":null}}', 'INVALID_CONTEXT'],
])('the body %s is a %s on both routes', async (body, errorCode) => {
  const post = (path: string) =>
    service()
      .request(path, { method: 'POST', key: APP_KEY, body })
      .then((r) => [r.status, r.body]);
  const failure = { errorCode, errorDetails: expect.any(String) };
  expect(await post(FLAGS)).toEqual([400, failure]);
  expect(await post(`${FLAGS}/sso`)).toEqual([400, { key: 'sso', ...failure }]);
});

describe('all flags', () => {
  const evaluate = (ledgerhook: Ledgerhook, context: object, etag?: string) =>
    ledgerhook.request(FLAGS, {
      key: APP_KEY,
      json: { context },
      headers: etag ? { 'if-none-match': etag } : {},
    });

  test.each([undefined, 0, 2])('are the single ones, at quantity %s', async (quantity) => {
    const context = { targetingKey: await subscriber(service()), quantity };
    const singles = await Promise.all(
      ['projects', 'reports', 'seats', 'sso'].map((key) =>
        service().call(`${FLAGS}/${key}`, { json: { context } }),
      ),
    );
    expect((await evaluate(service(), context)).body).toEqual({ flags: singles });
    expect(singles.map(({ value }) => value)).toEqual([true, true, quantity !== 2, true]);
  });

  test('follow the quantity from one request to the next', async () => {
    const targetingKey = await subscriber(service());
    const seatsAt = async (quantity) => {
      const { body, headers } = await evaluate(service(), { targetingKey, quantity });
      const { value } = body.flags.find(({ key }) => key === 'seats');
      return { value, etag: headers.get('etag') };
    };
    const [within, beyond, again] = [await seatsAt(0), await seatsAt(2), await seatsAt(0)];
    expect([within.value, beyond.value]).toEqual([true, false]);
    expect(beyond.etag).not.toBe(within.etag);
    expect(again).toEqual(within);
  });

  test('keep their ETag until a window lapses, though nothing is written', async () => {
    const ledgerhook = await start({ now: START + DAY });
    const context = { targetingKey: await subscriber(ledgerhook) };
    const etag = (await evaluate(ledgerhook, context)).headers.get('etag')!;

    ledgerhook.clock.advance(DAY);
    for (const given of [etag, `"other", W/${etag}`]) {
      const { status, body, headers } = await evaluate(ledgerhook, context, given);
      expect([status, body, headers.get('etag')]).toEqual([304, '', etag]);
    }

    ledgerhook.clock.set(APRIL + 2 * DAY);
    const { status, body, headers } = await evaluate(ledgerhook, context, etag);
    expect(status).toBe(200);
    expect(headers.get('etag')).not.toBe(etag);
    expect(body.flags).toContainEqual(expect.objectContaining({ key: 'sso', value: false }));
  });
});

test('the OpenAPI document names the fields of a flag', async () => {
  const schema = await replySchema(service(), 'post', `${FLAGS}/{key}`);
  const context = { targetingKey: await subscriber(service()) };
  const flag = await service().call(`${FLAGS}/seats`, { json: { context } });
  expect(Object.keys(schema.properties)).toEqual(Object.keys(flag));
  expect(Object.keys(schema.properties.metadata.properties)).toEqual(Object.keys(flag.metadata));
});
