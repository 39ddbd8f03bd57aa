import { expect, test } from '@jest/globals';
import { ChangeLog, CHANGES_MAX } from './change-log.js';

const VERSION = { history: 'first', generation: 1, importCutoff: null, importing: false };

function poll(log: ChangeLog, count: number, policyVersion = VERSION) {
  const stamps = Array.from({ length: count }, (_, index) => log.cursor.stamp + index + 1);
  const changed = stamps.map((stamp) => ({ stamp, customer: `c${stamp}` }));
  return log.record({ policyVersion, latest: log.cursor.stamp + count, changed });
}

test('lists the changes after any stamp that it still has, and no others', () => {
  const log = new ChangeLog();
  expect(poll(log, 10)).toBeNull();
  const since = (stamp: number) => log.since({ ...log.cursor, stamp });
  expect(poll(log, 2)).toEqual(['c11', 'c12']);
  expect([9, 10, 11, 12, 13].map(since)).toEqual([null, ['c11', 'c12'], ['c12'], [], null]);
  poll(log, CHANGES_MAX - 1);
  expect(since(10)).toBeNull();
  expect(since(11)).toHaveLength(CHANGES_MAX);
});

test.each([
  ['a poll that was cut short', CHANGES_MAX, VERSION],
  ['stamps that went back', -1, VERSION],
  ['another history', 1, { ...VERSION, history: 'second' }],
  ['another policy', 0, { ...VERSION, generation: 2 }],
  ['an import', 0, { ...VERSION, importing: true }],
])('after %s, anyone may have changed', (_, count, version) => {
  const log = new ChangeLog();
  poll(log, 10);
  const { cursor } = log;
  expect([poll(log, count, version), log.since(cursor)]).toEqual([null, null]);
});
