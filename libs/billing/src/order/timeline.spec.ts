import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { timelineOf } from './timeline.js';

/** `a>b` is an update from state a to b, `b` a sighting, `+a` the creation, `?b` a read. */
function seen(text: string, second: number, index: number) {
  const [, mark, before, after] = /^([+?]?)(?:(\w+)>)?(\w+)$/.exec(text)!;
  const state = (name: string) =>
    name.length === 1
      ? { status: 'active', metadata: { name } }
      : { status: name, metadata: { name } };
  return {
    id: `evt_${index}`,
    kind: mark === '+' ? 'x.created' : before ? 'x.updated' : 'x.noticed',
    second: mark === '?' ? second - 1 : second,
    facts: { ...state(after!), items: [] },
    previous: before ? state(before) : null,
    links: {},
    ...(mark === '?' && { read: { through: second + 1, order: second } }),
  };
}

// Seconds are parted by a bar, and lie ten apart.
test.each([
  ['a | b', 'b', 'later_second'],
  ['a a', 'a', 'snapshots_agree'],
  ['incomplete a', 'a', 'one_way'],
  ['a canceled b', 'canceled', 'one_way'],
  ['+a b', 'b', 'one_way'],
  ['+a a>b b>c', 'c', 'previous_attributes'],
  ['+a a>b b>a', 'a', 'previous_attributes'],
  ['a>b b>c c>d', 'd', 'previous_attributes'],
  ['a a>b', 'b', 'previous_attributes'],
  ['a | a b', 'b', 'previous_attributes'],
  ['a | a>b b>a', 'a', 'previous_attributes'],
  ['b | a>b b>a', 'b', 'previous_attributes'],
  ['a | a>b b>a a>b', 'b', 'previous_attributes'],
  ['a | a>b b>c c>a a>d', 'd', 'previous_attributes'],
  ['a>b b>a', 'a', 'provisional'],
  ['a | a>b c>d', 'b', 'provisional'],
  ['b a | ?b', 'b', 'read'],
  ['canceled | a', 'canceled', 'final_status'],
  ['canceled | ?a', 'a', 'read'],
  ['?a a>b', 'b', 'later_second'],
  ['?b a>b', 'b', 'snapshots_agree'],
  ['?c a>b', 'c', 'provisional'],
  ['?a | b', 'b', 'later_second'],
])('%s ends in %s, by %s', (story, name, rule) => {
  const sightings = story.split('|').flatMap((second, index) =>
    second
      .trim()
      .split(' ')
      .map((text) => [text, 10 * (index + 1)] as const),
  );
  const orders = fc.shuffledSubarray(sightings, { minLength: sightings.length });
  for (const order of fc.sample(orders, { seed: 1, numRuns: 30 })) {
    const evidence = order.map(([text, second], index) => seen(text, second, index));
    expect(timelineOf('subscription', evidence as never).at(-1)).toMatchObject({
      facts: { metadata: { name } },
      rule,
    });
  }
});

// A fetch at second 10 spans the seconds 9 to 11. Each step is its second and its state.
test.each([
  ['joins the event that is stamped after it', { 10: '?b', 12: 'a>b' }, ['12 b']],
  [
    'does not come before the changes that led to it',
    { 10: '?c', 12: 'a>b', 13: 'b>c' },
    ['12 b', '13 c'],
  ],
  ['comes before an event that shows another state', { 10: '?a', 12: 'b' }, ['9 a', '12 b']],
  ['comes before an event that is long after it', { 10: '?b', 20: 'b' }, ['9 b', '20 b']],
])('a fetch %s', (_, story, expected) => {
  const evidence = Object.entries(story).map(([second, text], index) => seen(text, +second, index));
  const steps: any[] = timelineOf('subscription', evidence as never);
  expect(steps.map(({ second, facts }) => `${second} ${facts.metadata.name}`)).toEqual(expected);
});
