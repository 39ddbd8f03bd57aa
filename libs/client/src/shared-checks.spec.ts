import { expect, test } from '@jest/globals';
import { RequestRefused, ServiceUnreachable } from './errors.js';
import type { Check, ServiceAnswer } from './replies.js';
import { SharedChecks } from './shared-checks.js';

/** Checks whose first request ends as `first` does. Each later one is answered. */
function sharing(first: () => Promise<never>, timeoutMs = 30_000) {
  const requests: string[][] = [];
  const shared = new SharedChecks(async (checks: Check[]) => {
    if (requests.push(checks.map(({ customer }) => customer)) === 1) await first();
    return checks as ServiceAnswer[];
  }, timeoutMs);
  const check = async (customer: string) =>
    (await shared.answer({ customer, feature: 'sso' })).customer;
  return { requests, check };
}

test('each check asks alone after the runtime has canceled the request that they shared', async () => {
  const { requests, check } = sharing(() => Promise.reject(new Error('The request has ended.')));
  expect(await Promise.all([check('a'), check('b')])).toEqual(['a', 'b']);
  expect(requests).toEqual([['a', 'b'], ['a'], ['b']]);
});

test.each([
  ['an outage', new ServiceUnreachable('ECONNREFUSED'), ['a', 'b']],
  ['a wrong key', new RequestRefused(401, 'The key is wrong.'), ['a', 'b']],
  ['a lone check’s refusal', new RequestRefused(404, 'No such feature.'), ['a']],
])('nothing is asked again after %s', async (_, error, customers) => {
  const { requests, check } = sharing(() => Promise.reject(error));
  expect(await Promise.allSettled(customers.map(check))).toEqual(
    customers.map(() => ({ status: 'rejected', reason: error })),
  );
  expect(requests).toEqual([customers]);
});

test('a request that fails does not fail the checks that waited for it to end', async () => {
  let fail!: (error: Error) => void;
  const { check } = sharing(() => new Promise((_, reject) => (fail = reject)));
  const early = check('a');
  await new Promise(setImmediate);
  const late = check('b');
  fail(new ServiceUnreachable('ECONNRESET'));
  expect(await Promise.allSettled([early, late])).toMatchObject([
    { status: 'rejected' },
    { value: 'b' },
  ]);
});

test('a request that never ends is an outage for its own checks only', async () => {
  const { check } = sharing(() => new Promise(() => {}), 250);
  await expect(check('a')).rejects.toThrow('no reply within 250 ms');
  expect(await check('b')).toBe('b');
});
