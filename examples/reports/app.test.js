import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, beforeEach, mock, test } from 'node:test';
import { LedgerhookClient } from 'ledgerhook-client';
import { startLedgerhook } from 'ledgerhook/testing';
import { createApp } from './app.js';

const billing = await startLedgerhook({ policy: 'ledgerhook.yaml', now: '2027-03-01' });
const summarize = mock.fn(async (text) => text.split(' '));
const mails = [];
const server = createApp({
  ledgerhook: new LedgerhookClient({
    url: billing.url,
    apiKey: billing.apiKey,
    whenUnreachable: { lastKnownOr: 'deny' },
    timeoutMs: 30_000,
  }),
  secrets: { webhook: billing.webhookSecret, session: 'for the tests' },
  paymentLink: 'https://pay.example/pro',
  summarize,
  sendMail: async (workspace, subject) => mails.push([workspace, subject]),
}).listen(0, '127.0.0.1');
await once(server, 'listening');
const url = `http://127.0.0.1:${server.address().port}`;
await billing.sendMessagesTo(`${url}/messages`);

beforeEach(async () => {
  await billing.reset();
  mails.length = 0;
});
after(async () => {
  await billing.stop();
  server.close();
});

/** A new user, with a browser of their own. */
async function signUp() {
  const { headers } = await fetch(`${url}/signup`, { method: 'POST', redirect: 'manual' });
  const cookie = headers
    .getSetCookie()
    .map((line) => line.split(';')[0])
    .join('; ');
  const open = (path, init) => fetch(url + path, { headers: { cookie }, ...init });
  const page = async (path = '/billing') => (await open(path)).text();
  return {
    id: /ws_[\w-]+/.exec(await page())[0],
    page,
    reports: async () => (await open('/reports')).status,
    summarize: async (text) =>
      (await open('/summaries', { method: 'POST', body: new URLSearchParams({ text }) })).status,
  };
}

test('a trial opens the reports for 14 days, with a reminder before its end', async () => {
  const user = await signUp();
  assert.equal(await user.reports(), 200);
  assert.match(await user.page(), /pro \(trial\)\.\s+It ends on 2027-03-15/);

  await billing.advance('13d');
  assert.deepEqual(mails, [[user.id, 'Your trial ends soon']]);
  assert.equal(await user.reports(), 200);

  await billing.advance('1d');
  assert.equal(await user.reports(), 403);
  assert.match(await user.page(), /Plan: free/);
});

test('a subscriber keeps the reports, and is not sold Pro twice', async () => {
  const user = await signUp();
  assert.ok((await user.page()).includes(`client_reference_id=${user.id}`));

  const { checkout } = await billing.subscribe(user.id, 'pro');
  const page = await user.page(`/welcome?checkout=${checkout}`);
  assert.match(page, /Plan: pro\.\s+It renews on 2027-04-01/);
  assert.doesNotMatch(page, /Subscribe|trial/);

  await billing.advance('2mo');
  assert.equal(await user.reports(), 200);
  assert.deepEqual(mails, []);
});

test('a checkout that is not known yet is never called a failure', async () => {
  const user = await signUp();
  assert.equal(await user.page('/welcome?checkout=cs_test_1'), 'We are confirming your payment.');
});

test('a failed renewal leaves 3 days to pay, and paying brings the reports back', async () => {
  const user = await signUp();
  await billing.subscribe(user.id, 'pro');
  await billing.failPayments(user.id);
  await billing.renew(user.id);
  assert.deepEqual(mails, [[user.id, 'Your payment failed']]);
  assert.equal(await user.reports(), 200);

  await billing.advance('3d');
  assert.equal(await user.reports(), 403);
  assert.match(await user.page(), /Pay the invoice/);
  assert.doesNotMatch(await user.page(), /Subscribe/);

  await billing.recoverPayments(user.id);
  assert.equal(await user.reports(), 200);
});

test('a cancellation leaves what was paid for', async () => {
  const user = await signUp();
  await billing.subscribe(user.id, 'pro');
  await billing.cancel(user.id, { atPeriodEnd: true });
  assert.match(await user.page(), /It ends on 2027-04-01/);

  await billing.advance('1mo');
  assert.equal(await user.reports(), 403);
});

test('a job is charged for what it used, and one that fails costs nothing', async () => {
  const user = await signUp();
  assert.equal(await user.summarize('one two three'), 200);
  summarize.mock.mockImplementationOnce(() => Promise.reject(new Error('This failure is a test.')));
  assert.equal(await user.summarize('four five'), 500);
  assert.match(await user.page(), /4997 of 5000 words/);
});

test('jobs that run at once cannot use more than is left', async () => {
  const user = await signUp();
  await billing.advance('14d');
  const text = Array(50).fill('word').join(' ');
  const statuses = await Promise.all([1, 2, 3].map(() => user.summarize(text)));
  assert.deepEqual(
    statuses.sort((a, b) => a - b),
    [200, 200, 402],
  );
  assert.match(await user.page(), />0 of 100 words/);
});

test('a message that Ledgerhook did not sign is refused', async () => {
  const body = JSON.stringify({ type: 'trial.ending', data: { customer: 'ws_1' } });
  const headers = { 'content-type': 'application/json' };
  assert.equal((await fetch(`${url}/messages`, { method: 'POST', headers, body })).status, 400);
  assert.deepEqual(mails, []);
});

// This one stops Ledgerhook, so it comes last.
test('in an outage the reports stay open, and no job runs unpaid', async () => {
  const user = await signUp();
  assert.equal(await user.reports(), 200);
  await billing.stop();
  assert.equal(await user.reports(), 200);
  assert.equal(await user.summarize('one'), 503);
});
