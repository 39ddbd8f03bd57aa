import { expect, it } from '@jest/globals';
import { erasedPayload, redactedPayload } from './redaction.js';

const HIDDEN = '[redacted]';
const shown = (object: object) =>
  (redactedPayload({ data: { object } }, 'tenant_id') as any).data.object;

it.each<[string, object, object]>([
  ['a client secret', { client_secret: 'pi_1_secret_2' }, { client_secret: HIDDEN }],
  ['a secret in a listed field', { payment_intent: 'pi_1_secret_2' }, { payment_intent: HIDDEN }],
  ['a link in a listed field', { reason: 'https://example.com/a' }, { reason: HIDDEN }],
  ['free text in a listed field', { reason: 'Erika asked' }, { reason: HIDDEN }],
  ['an unknown flag', { is_minor: true }, { is_minor: HIDDEN }],
  ['an unknown list', { owners: [{ id: 'Erika' }] }, { owners: HIDDEN }],
  [
    'a card’s number',
    { object: 'issuing.card', number: '4242' },
    { object: 'issuing.card', number: HIDDEN },
  ],
  ['a promotion’s code', { code: 'ERIKA50' }, { code: HIDDEN }],
  [
    'the card behind a payment',
    { payment_method_details: { type: 'card', card: { last4: '4242' } } },
    { payment_method_details: { type: 'card', card: HIDDEN } },
  ],
  [
    'an expanded customer’s name',
    { customer: { id: 'cus_1', name: 'Erika', phone: null } },
    { customer: { id: 'cus_1', name: HIDDEN, phone: null } },
  ],
  ['metadata that is no map', { metadata: ['Erika'] }, { metadata: HIDDEN }],
])('hides %s', (_, object, expected) => expect(shown(object)).toEqual(expected));

it.each([
  { object: 'invoice', number: 'A1B2-0001', amount_due: 1200, paid: false },
  { last_payment_error: { code: 'card_declined', decline_code: 'insufficient_funds' } },
  { price: { id: 'Gold plan (2019)', lookup_key: 'gold / yearly' } },
])('keeps %j', (object) => expect(shown(object)).toEqual(object));

it('copes with any depth', () => {
  const event = JSON.parse(`${'{"data":'.repeat(100_000)}"Erika"${'}'.repeat(100_000)}`);
  expect(JSON.stringify(redactedPayload(event, null))).toContain(HIDDEN);
});

it('leaves not even the keys of an erased customer’s metadata', () => {
  const event = { data: { object: { metadata: { tenant_id: 'acme', erika: 'owner' } } } };
  expect(erasedPayload(event, 'tenant_id')).toEqual({
    data: { object: { metadata: { tenant_id: 'acme' } } },
  });
});
