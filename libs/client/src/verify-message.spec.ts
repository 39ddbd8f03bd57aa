import { createHmac } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { InvalidMessage } from './errors.js';
import { verifyMessage } from './verify-message.js';

const KEY = Buffer.alloc(32, 1);
const SECRET = `whsec_${KEY.toString('base64')}`;
const OTHER_SECRET = `whsec_${Buffer.alloc(32, 2).toString('base64')}`;
const MESSAGE = { type: 'trial.ending', timestamp: '2027-03-01T00:00:00Z', data: { id: 'ü' } };
const BODY = JSON.stringify(MESSAGE);

function signed(body = BODY, ageSeconds = 0) {
  const seconds = Math.floor(Date.now() / 1000) - ageSeconds;
  const digest = createHmac('sha256', KEY).update(`msg_1.${seconds}.${body}`).digest('base64');
  return {
    'webhook-id': 'msg_1',
    'webhook-timestamp': String(seconds),
    'webhook-signature': `v1,${digest}`,
  };
}

test('takes text or bytes, either kind of headers, and any secret of a rotation', () => {
  const message = { id: 'msg_1', ...MESSAGE };
  expect(verifyMessage(BODY, signed(), SECRET)).toEqual(message);
  expect(verifyMessage(Buffer.from(BODY), new Headers(signed()), SECRET)).toEqual(message);
  expect(verifyMessage(BODY, signed(), [OTHER_SECRET, SECRET])).toEqual(message);
});

test.each([
  ['a changed body', `${BODY} `, signed(), SECRET],
  ['another secret', BODY, signed(), OTHER_SECRET],
  ['an old signature', BODY, signed(BODY, 600), SECRET],
  ['a garbled signature', BODY, { ...signed(), 'webhook-signature': 'v1' }, SECRET],
  ['no headers', BODY, {}, SECRET],
  ['a body that is not JSON', 'hello', signed('hello'), SECRET],
  ['a body that is no message', '{}', signed('{}'), SECRET],
])('refuses %s', (_, body, headers, secret) => {
  expect(() => verifyMessage(body, headers, secret)).toThrow(InvalidMessage);
});

test('says when it was handed a parsed body', () => {
  expect(() => verifyMessage(MESSAGE as never, signed(), SECRET)).toThrow(/needs the raw body/);
});

test.each([[undefined], [''], ['whsec_'], ['whsec_not base64'], [[]]])(
  'the secret %j is the caller’s error',
  (secret) => {
    expect(() => verifyMessage(BODY, signed(), secret as never)).toThrow(TypeError);
  },
);
