import { expect, test } from '@jest/globals';
import { StartupError } from '@ledgerhook/platform';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { parsePolicy } from '../../libs/entitlements/src/policy/policy-file.js';
import { Policy } from '../../libs/entitlements/src/policy/policy.js';
import {
  PROTOTYPE_KEYS,
  readOrRefused,
  RUNS,
  textEdits,
  valueEdits,
  withText,
  withValues,
} from './damage.js';

const UNITS = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

const name = fc.oneof(
  { arbitrary: fc.stringMatching(/^[a-z][\w .:#-]{0,8}$/), weight: 9 },
  fc.constantFrom('null', '12', 'true', 'é', '~', ...PROTOTYPE_KEYS),
);
const limit = fc.oneof(fc.nat(), fc.constant('unlimited'), fc.record({ perUnit: fc.nat(99) }));
const entries = <T>(value: fc.Arbitrary<T>) =>
  fc.uniqueArray(fc.tuple(name, value), { selector: ([key]) => key, minLength: 1, maxLength: 3 });
const plans = entries(
  fc.record({
    addOn: fc.boolean(),
    features: entries(limit),
    credits: entries(fc.nat()),
    grace: fc.tuple(fc.nat(52), fc.constantFrom(...(Object.keys(UNITS) as (keyof typeof UNITS)[]))),
  }),
);
type Plans = typeof plans extends fc.Arbitrary<infer T> ? T : never;

function documentOf(all: Plans) {
  const written = all.map(([key, { addOn, features, credits, grace }], index) => [
    key,
    {
      addOn,
      stripe: [`price_${index}`],
      features: Object.fromEntries(features),
      credits: Object.fromEntries(credits),
      allowances: { exports: { amount: 2, every: 'day' } },
      access: { grace: grace.join('') },
    },
  ]);
  const destinations = [{ url: 'http://127.0.0.1:1/', secretEnv: 'A', types: ['invoice.paid'] }];
  return { defaultPlan: all[0]![0], plans: Object.fromEntries(written), destinations };
}

const parse = (text: string) => parsePolicy(text, 'p.yaml');

/** What is accepted is stored as JSON, and must come back the same and be usable. */
function expectUsableOrRefused(text: string) {
  const document = readOrRefused(StartupError, () => parse(text));
  if (!document) return;
  expect(JSON.stringify(JSON.parse(JSON.stringify(document)))).toBe(JSON.stringify(document));
  const policy = new Policy(1, document);
  for (const plan of Object.keys(document.plans))
    expect(Number.isSafeInteger(policy.plan(plan)!.access.grace)).toBe(true);
}

test('a policy means what it says, as YAML or as JSON, whatever its names', () => {
  fc.assert(
    fc.property(plans, fc.boolean(), (all, asJson) => {
      const text = (asJson ? JSON.stringify : stringify)(documentOf(all));
      fc.pre(!text.includes('__proto__'));
      const policy = new Policy(1, parse(text));
      expect(policy.defaultPlan!.name).toBe(all[0]![0]);
      all.forEach(([key, { addOn, features, credits, grace }], index) => {
        const plan = policy.planFor({ price: `price_${index}`, product: null, lookupKey: null })!;
        expect([plan.name, plan.addOn, plan.access.grace]).toEqual([
          key,
          addOn,
          grace[0] * UNITS[grace[1]],
        ]);
        expect(features.map(([feature]) => [feature, plan.features.get(feature)])).toEqual(
          features,
        );
        expect(credits.map(([credit]) => [credit, plan.credits[credit]])).toEqual(credits);
      });
    }),
    { ...RUNS, numRuns: RUNS.numRuns / 2 },
  );
});

test('a name that an object cannot hold is refused, not dropped', () => {
  expect(() => parse('plans:\n  pro:\n    features: { __proto__: true }')).toThrow(
    'p.yaml, line 3: __proto__ cannot be a name.',
  );
});

test('one with damaged values is usable or refused', () => {
  fc.assert(
    fc.property(plans, valueEdits, (all, edits) =>
      expectUsableOrRefused(stringify(withValues(documentOf(all), edits))),
    ),
    RUNS,
  );
});

test('so is one with damaged text', () => {
  const tokens = [':', '- ', '\n', '\t', ' ', '[', '{', '"', '#', '? ', '&a ', '*a', '<<: *a\n'];
  const edits = textEdits([
    ...tokens,
    '!!binary ',
    '!!set ',
    '!x ',
    '---\n',
    '.inf',
    '%YAML 1.1\n',
  ]);
  fc.assert(
    fc.property(plans, edits, (all, some) =>
      expectUsableOrRefused(withText(stringify(documentOf(all)), some)),
    ),
    RUNS,
  );
});

const doubling = Array.from({ length: 60 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);
const merging = Array.from(
  { length: 60 },
  (_, n) => `a${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}`,
);

test.each([
  ['lists nested 20,000 deep', `plans: ${'['.repeat(20_000)}${']'.repeat(20_000)}`],
  ['a mapping that holds itself', 'plans: &a { a: *a }'],
  ['a mapping that is merged into itself', 'plans: &a { <<: *a }'],
  ['aliases that double 60 times', ['a0: &a0 [1]', ...doubling].join('\n')],
  ['merges that double 60 times', ['a0: &a0 {x: 1}', ...merging].join('\n')],
])('%s: refused', (_, text) => {
  expect(readOrRefused(StartupError, () => parse(text))).toBeNull();
});
