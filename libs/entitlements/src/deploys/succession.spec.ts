import { expect, test } from '@jest/globals';
import {
  causeToInstall,
  firstHistory,
  goneProcesses,
  nextHistory,
  type OtherProcess,
} from './succession.js';

const OLD = { fingerprint: 'old', rank: 1 };
const NEW = { fingerprint: 'new', rank: 2 };

const running = (fingerprint: string, beat: number) => ({
  id: `on ${fingerprint}`,
  beats: beat,
  fingerprint,
});
const killed = { id: 'killed', beats: 7, fingerprint: 'new' };

/** After how many seconds, and why, a process installs its policy. It watches for half an hour. */
function outcome(
  held: typeof OLD,
  inForce: typeof OLD,
  othersAt: (beat: number) => OtherProcess[],
) {
  const removed: string[] = [];
  const deployment = (beat: number) => ({
    held,
    inForce,
    others: othersAt(beat).filter(({ id }) => !removed.includes(id)),
  });
  let history = firstHistory(deployment(0));
  for (let beat = 0; beat <= 360; beat++) {
    if (beat > 0) history = nextHistory(history, deployment(beat));
    const cause = causeToInstall(history, deployment(beat));
    if (cause) return [beat * 5, cause];
    removed.push(...goneProcesses(history));
  }
  return null;
}

test('a later policy is installed at once, whoever runs', () => {
  expect(outcome(NEW, OLD, (beat) => [running('old', beat)])).toEqual([0, 'later']);
});

test.each<[string, (beat: number) => OtherProcess[], unknown]>([
  ['nobody else runs', () => [], [0, 'alone']],
  ['the only other process was killed', () => [killed], [20, 'alone']],
  ['a process holds the later one', (beat) => [running('new', beat)], null],
  [
    'that process needs 15 s to come back from an outage',
    (beat) => [running('new', Math.max(0, beat - 3))],
    null,
  ],
  [
    'that process is down for 4 minutes in every 5',
    (beat) => (beat % 60 < 12 ? [running('new', beat)] : []),
    null,
  ],
  [
    'that process stops after a minute',
    (beat) => (beat <= 12 ? [running('new', beat)] : []),
    [360, 'abandoned'],
  ],
  ['only other old processes run', (beat) => [running('old', beat)], [300, 'abandoned']],
  [
    'they run beside one that was killed',
    (beat) => [running('old', beat), killed],
    [320, 'abandoned'],
  ],
])('an earlier policy, when %s', (_, othersAt, expected) => {
  expect(outcome(OLD, NEW, othersAt)).toEqual(expected);
});
