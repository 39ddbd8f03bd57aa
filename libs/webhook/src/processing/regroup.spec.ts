import { expect, test } from '@jest/globals';
import type { PendingEvent } from './conclusions.js';
import { deferred, floodsAmong, isolated } from './regroup.js';

const eventsOf = (customerId: string | null, first: number, count: number) =>
  Array.from({ length: count }, (_, n) => ({ seq: first + n, customerId }) as PendingEvent);

test.each<[string, PendingEvent[], number[], number[]]>([
  ['100 of a customer are applied at once', eventsOf('a', 1, 100), [], []],
  ['101 are all deferred', eventsOf('a', 1, 101), [], [101]],
  ['the others go ahead', [...eventsOf('a', 1, 550), ...eventsOf('b', 600, 5)], [], [250, 250, 50]],
  ['events with no customer are no flood', eventsOf(null, 1, 500), [], []],
  [
    'a deferred batch is applied, and newer events wait behind it',
    eventsOf('a', 1, 103),
    eventsOf('a', 1, 100).map(({ seq }) => seq),
    [3],
  ],
])('%s', (_, events, seqs, sizes) => {
  const batches = deferred([...floodsAmong(events, [{ seqs, deferredCustomer: 'a' }])]);
  expect(batches.map((batch) => [batch.deferredCustomer, batch.events.length])).toEqual(
    sizes.map((size) => ['a', size]),
  );
});

test('a split keeps every event, in order', () => {
  const events = eventsOf('a', 1, 5);
  expect(isolated(events, 3)).toEqual([
    { events: events.slice(0, 3), isIsolated: true },
    { events: events.slice(3), isIsolated: true },
  ]);
});
