import { expect, test } from '@jest/globals';
import { operatorKeysOf, sharedKeyProblem } from './operator-keys.js';

const KEY = 'a-key-of-at-least-24-characters';

test('a key with no name is logged under its role', () => {
  expect(operatorKeysOf('finance', [KEY])).toEqual([
    { operator: 'finance', role: 'finance', key: KEY },
  ]);
});

test('a key may not be in two settings, even under two names', () => {
  const admin = operatorKeysOf('admin', [`on-call:${KEY}`]);
  const viewer = operatorKeysOf('viewer', [`dashboard:${KEY}`]);
  expect(sharedKeyProblem([], admin)).toBeNull();
  expect(sharedKeyProblem([], [...admin, ...viewer])).toBe(
    'ADMIN_API_KEY and VIEWER_API_KEY must not share a key.',
  );
  expect(sharedKeyProblem([KEY], viewer)).toBe(
    'APP_API_KEY and VIEWER_API_KEY must not share a key.',
  );
});
