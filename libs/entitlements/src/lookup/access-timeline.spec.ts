import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parsePolicy } from '../policy/policy-file.js';
import { Policy } from '../policy/policy.js';
import { AccessTimeline } from './access-timeline.js';
import { CustomerView } from './customer-view.js';

const policy = new Policy(
  1,
  parsePolicy(
    `defaultPlan: free
plans:
  free: { features: { n: 3 } }
  flat: { features: { n: 10 } }
  unit: { features: { n: { perUnit: 2 } } }
  all: { features: { n: unlimited } }
  team: { replaces: [free, unit], features: { n: 2 } }
  bare: { replaces: [free], features: { other: true } }
  flat_addon: { addOn: true, features: { n: 100 } }
  unit_addon: { addOn: true, features: { n: { perUnit: 1000 } } }`,
    'p.yaml',
  ),
);

function timelineOf(
  ...held: [plan: string, quantity?: number, startsAt?: number, endsAt?: number][]
) {
  const sources = held.map(([plan, quantity = 1, startsAt = 0, endsAt = 100], index) => ({
    id: `sub_${index}`,
    type: 'subscription',
    windows: [{ plan, quantity, startsAt, endsAt, reason: 'subscribed' }],
  }));
  return new AccessTimeline('c', sources as never, policy);
}

test.each<[Parameters<typeof timelineOf>, number | null]>([
  [[], 3],
  [[['flat'], ['flat']], 10],
  [[['unit', 1]], 3],
  [
    [
      ['unit', 4],
      ['unit', 3],
    ],
    14,
  ],
  [[['unit', 4], ['flat']], 10],
  [[['flat_addon']], 103],
  [[['unit', 6], ['flat_addon'], ['unit_addon', 2]], 2112],
  [[['all'], ['flat_addon']], null],
])('%j gives a limit of %s', (held, limit) => {
  expect(timelineOf(...held).answer('n', 50).limit).toBe(limit);
});

test('access ends when the quantity wanted is no longer covered, over all sources', () => {
  const timeline = timelineOf(['flat', 1, 0, 100], ['unit', 3, 100, 200], ['flat', 1, 201, 300]);
  const endOf = (quantity: number) => timeline.answer('n', 50, quantity).endsAt;
  expect([3, 6, 10].map(endOf)).toEqual([
    null,
    new Date(200_000).toISOString(),
    new Date(100_000).toISOString(),
  ]);
});

test.each([
  [5, 14, 10],
  [10, 2, 30],
  [30, 14, 100],
  [100, 3, null],
])('at %i, around a plan that replaces others, the limit is %i until %s', (at, limit, until) => {
  const timeline = timelineOf(['unit', 7, 0, 100], ['team', 1, 10, 25], ['team', 1, 10, 30]);
  expect(timeline.answer('n', at)).toMatchObject({
    limit,
    validUntil: until && new Date(until * 1000).toISOString(),
  });
});

test('a plan has no window while another one replaces it', () => {
  const windows = timelineOf(['unit', 7, 0, 100], ['team', 1, 10, 30]).windowsFrom(15);
  expect(windows.map(({ plan, startsAt }) => [plan, Date.parse(startsAt) / 1000])).toEqual([
    ['team', 10],
    ['unit', 30],
  ]);
});

test('a feature of the default plan is off while a plan replaces that plan', () => {
  const timeline = timelineOf(['bare', 1, 10, 20]);
  expect([5, 10, 20].map((at) => timeline.answer('n', at))).toMatchObject([
    { allowed: true, reason: 'default', endsAt: new Date(10_000).toISOString() },
    { allowed: false, reason: 'not_entitled', validUntil: new Date(20_000).toISOString() },
    { allowed: true, reason: 'default', endsAt: null },
  ]);
});

test('an answer is the same throughout the moments and quantities that it claims', () => {
  const small = fc.integer({ min: 0, max: 14 });
  const plan = fc.constantFrom('flat', 'unit', 'all', 'team', 'bare', 'flat_addon');
  const held = fc
    .tuple(plan, fc.integer({ min: 1, max: 5 }), small, small)
    .map<Parameters<typeof timelineOf>[0]>(([name, units, start, length]) => [
      name,
      units,
      start,
      start + length + 1,
    ]);
  fc.assert(
    fc.property(fc.array(held, { maxLength: 4 }), small, small, (windows, at, quantity) => {
      const timeline = timelineOf(...windows);
      const { answer, until, quantityMin, quantityMax } = timeline.answerRange('n', at, quantity);
      for (const moment of [at, Math.min(until, 99) - 0.5])
        for (const other of [quantityMin, Math.min(quantityMax, 9999)])
          expect(timeline.answer('n', moment, other)).toEqual(answer);
    }),
    { numRuns: 500 },
  );
});

test('a view that keeps its entitlements gives what a new one would, at any moment', () => {
  const overdue = { bill: { amount: 500, nextAttemptAt: null } };
  const source = {
    id: 'sub_1',
    type: 'subscription',
    windows: [
      { plan: 'flat', quantity: 1, startsAt: 2, endsAt: 8, reason: 'subscribed' },
      { plan: 'flat', quantity: 1, startsAt: 10, endsAt: 12, reason: 'processing' },
    ],
    phases: [{ startsAt: 2 }, { startsAt: 4, stopsAt: 6, overdue }],
  };
  const newView = () => new CustomerView('c', 1, [source] as never, policy);
  const view = newView();
  const moments = [...Array(14).keys()];
  for (const at of [...moments, ...moments.toReversed()])
    expect(view.entitlements(at)).toEqual(newView().entitlements(at));
  expect(moments.filter((at) => view.entitlements(at).overdue)).toEqual([4, 5]);
});
