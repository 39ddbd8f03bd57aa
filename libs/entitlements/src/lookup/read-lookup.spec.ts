import { expect, test } from '@jest/globals';
import { readChecks, readFeatureQuery } from './read-lookup.js';

const check = { customer: 'acme', feature: 'seats' };

test.each([
  [{}, {}],
  [{ quantity: '0' }, { quantity: 0 }],
  [{ at: '2027-02-01' }, { at: new Date('2027-02-01T00:00:00Z') }],
  [
    { quantity: '7', at: '2027-02-01T09:00 01:00' },
    { quantity: 7, at: new Date('2027-02-01T08:00:00Z') },
  ],
])('the query %j is read', (query, expected) => {
  expect(readFeatureQuery(query)).toEqual(expected);
});

test.each([
  [{ quantity: '' }, 'quantity must be'],
  [{ quantity: '-1' }, 'quantity must be'],
  [{ quantity: '1e3' }, 'quantity must be'],
  [{ quantity: '9'.repeat(16) }, 'quantity must be'],
  [{ quantity: ['1', '2'] }, 'quantity must be'],
  [{ quantity: '1', other: '1' }, 'other is not a known field'],
  [{ at: '2027-02-30' }, 'at must be'],
  [{ at: '2027-02-01T09:00' }, 'at must be'],
])('the query %j is refused', (query, message) => {
  expect(() => readFeatureQuery(query)).toThrow(message);
});

test('an ordinary batch is accepted as it is', () => {
  const body = { checks: [check, { ...check, quantity: 0 }] };
  expect(readChecks(body)).toEqual(body.checks);
});

test.each<[unknown, string]>([
  [undefined, 'checks must be a list'],
  [{ checks: [check], other: 1 }, 'other is not a known field'],
  [{ checks: Array(1001).fill(check) }, 'at most 1000'],
  [{ checks: [null] }, 'must hold only objects'],
  [{ checks: [[]] }, 'must hold only objects'],
  [{ checks: [{ ...check, quantiy: 2 }] }, 'quantiy is not a known field'],
  [{ checks: [{ ...check, quantity: '2' }] }, 'quantity must be'],
  [{ checks: [{ ...check, quantity: null }] }, 'quantity must be'],
  [{ checks: [{ ...check, quantity: -1 }] }, 'quantity must be'],
  [{ checks: [{ ...check, customer: '' }] }, 'customer must be'],
  [{ checks: [{ ...check, customer: 'a'.repeat(501) }] }, 'customer must be'],
  [{ checks: [{ ...check, feature: 'a\0' }] }, 'feature must be'],
])('bad batch %# is refused', (body, message) => {
  expect(() => readChecks(body)).toThrow(message);
});
