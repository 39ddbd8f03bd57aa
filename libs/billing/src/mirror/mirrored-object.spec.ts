import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { absorb } from './mirrored-object.js';

const sighting = fc.record({
  second: fc.nat(40),
  status: fc.oneof(
    { arbitrary: fc.constantFrom('active', 'past_due'), weight: 60 },
    { arbitrary: fc.constant('canceled'), weight: 1 },
  ),
  name: fc.constantFrom('a', 'b', 'c'),
  was: fc.constantFrom('a', 'b', null),
});

test('a long batch gives each event the verdict that it gets alone against the whole history', () => {
  fc.assert(
    fc.property(fc.array(sighting, { minLength: 20, maxLength: 70 }), (sightings) => {
      const observations: any[] = sightings.map(({ second, status, name, was }, index) => ({
        objectId: 'sub_1',
        type: 'subscription',
        account: '',
        notices: [],
        evidence: {
          id: `evt_${index}`,
          kind: 'customer.subscription.updated',
          second,
          facts: { status, items: [], metadata: { name } },
          previous: was && { metadata: { name: was } },
          links: {},
        },
      }));
      let alone: ReturnType<typeof absorb> | undefined;
      const transitions = observations.flatMap((observation, index) => {
        alone = absorb(
          alone?.after,
          observations.slice(0, index).map(({ evidence }) => evidence),
          [observation],
        );
        return alone.transitions;
      });
      const together = absorb(undefined, [], observations);
      expect(together.transitions).toEqual(transitions);
      expect(together.steps).toEqual(alone!.steps);
    }),
    { seed: 1, numRuns: 300 },
  );
});
