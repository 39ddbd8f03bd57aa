import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { Clock } from '../clock.js';
import { Jobs } from './jobs.js';

let jobs: Jobs;
let handled: number[][];

/** Runs the batches back to back, as the queue does while each job leaves some rows due. */
async function runAll(batches: number[][]) {
  for (const ids of batches) await jobs.run('chores', ids);
}

beforeEach(() => {
  jest.useFakeTimers();
  handled = [];
  const unused = undefined as never;
  jobs = new Jobs(unused, unused, unused, new Clock(), unused);
  jobs.register<number>({
    queue: 'chores',
    name: 'chores',
    handle: async (ids) => handled.push(ids),
  });
});
afterEach(() => void jest.useRealTimers());

test('a batch that stays due, as under a lock, is tried 20 times a second at most', async () => {
  void runAll(Array.from({ length: 1000 }, () => [1, 2]));
  await jest.advanceTimersByTimeAsync(1000);
  const inFirstSecond = handled.length;
  await jest.advanceTimersByTimeAsync(1000);
  expect(handled.length - inFirstSecond).toBe(20);
});

test('work that makes progress never waits, even if each job comes twice', async () => {
  void runAll(Array.from({ length: 100 }, (_, index) => [Math.floor(index / 2)]));
  await jest.advanceTimersByTimeAsync(0);
  expect(handled).toHaveLength(100);
});
