import { expect, test } from '@jest/globals';
import { parsePolicy } from './policy-file.js';
import { Policy } from './policy.js';

const parse = (text: string) => parsePolicy(text, 'p.yaml');

test('the rules of a plan lie over those of the policy, and those over the defaults', () => {
  const policy = new Policy(
    1,
    parse(
      'access: { grace: 3d, renewalLeeway: 90m }\nplans:\n  a:\n    access: { grace: 0 }\n  b:\n',
    ),
  );
  expect(policy.plan('a')!.access).toMatchObject({
    grace: 0,
    renewalLeeway: 5400,
    invoicedGrace: 30 * 86_400,
  });
  expect(policy.plan('b')!.access.grace).toBe(3 * 86_400);
});

test('one id needs no brackets, and an empty heading is no error', () => {
  expect(parse('plans:\n  a:\n    stripe: price_a\n    features:\naccess:\n')).toEqual(
    parse('plans: { a: { stripe: [price_a] } }'),
  );
});

test.each([
  ['', 'line 1: the policy must be a mapping with a `plans` key.'],
  ['plans: {}\ndefaultplan: a', 'line 2: defaultplan is not a known key.'],
  ['plans:\n  a:\n    features: {}\n    adOn: true', 'line 4: plans.a.adOn is not a known key.'],
  ['plans: {}\naccess:\n  grace: 7', 'line 3: access.grace must be a duration with its unit'],
  ['plans: {}\naccess:\n  grace: 999d', 'line 3: access.grace must be at most 366d.'],
  [
    'plans: {}\naccess:\n  openDispute: ignore',
    'line 3: access.openDispute must be one of: review, suspend.',
  ],
  [
    'plans:\n  a:\n    features:\n      sso: yes',
    'line 4: plans.a.features.sso must be true, false, a whole number',
  ],
  ['plans:\n  a:\n    features:\n      seats: -1', 'line 4: plans.a.features.seats must'],
  ['plans:\n  a:\n    features:\n      seats: { perunit: 1 }', 'line 4: plans.a.features.seats'],
  ['defaultPlan: gone\nplans: {}', 'line 1: defaultPlan names no plan'],
  [
    'plans:\n  a: { stripe: [x] }\n  b:\n    stripe:\n      - y\n      - x',
    'line 6: plans.b.stripe.1 is also in plan a.',
  ],
  [
    'plans:\n  a: { features: { n: 3 } }\n  b: { features: { n: true } }',
    'line 3: plans.b.features.n must be a limit or unlimited, as in plan a.',
  ],
  ['plans:\n  a: {}\n  a: {}', 'line 3: Map keys must be unique.'],
  ['plans:\n\ta: {}', 'line 2: Tabs are not allowed as indentation.'],
  [
    'plans: {}\ndestinations:\n  - url: ftp://x\n    secretEnv: A',
    'line 3: destinations.0.url must be an http or https URL.',
  ],
])('%j is refused at its line', (text, message) => {
  expect(() => parse(text)).toThrow(`p.yaml, ${message}`);
});
