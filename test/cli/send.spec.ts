import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { ADMIN_KEY, APP_KEY } from '../support/api.js';
import { freePort } from '../support/network.js';
import { run, serve, stopProcesses } from '../support/process.js';
import { subscriptionEvent } from '../support/subscription-event.js';

let service;

const json = (name) => JSON.stringify(subscriptionEvent(name), null, 2);

/** Runs in the service's folder, where its generated secret is. Null is a file that is not there. */
function send(files: Record<string, string | Buffer | null>, env = {}, ...options) {
  for (const [name, content] of Object.entries(files)) {
    if (content !== null) writeFileSync(join(service.cwd, name), content);
  }
  return run(['send', ...options, ...Object.keys(files)], {
    cwd: service.cwd,
    env: { PORT: new URL(service.api.url).port, ...env },
  });
}

async function hasAccess(name) {
  await service.api.settled();
  return (await service.api.check(`cus_${name}`, 'prod_pro')).allowed;
}

beforeAll(async () => {
  service = await serve({ env: { APP_API_KEY: APP_KEY, ADMIN_API_KEY: ADMIN_KEY } });
});
afterAll(stopProcesses);

test('signs each file with the generated secret, and delivers it', async () => {
  const windows = `\uFEFF${json('windows').replaceAll('\n', '\r\n')}`;
  expect(await send({ 'plain.json': json('plain'), 'from windows.json': windows })).toMatchObject({
    code: 0,
    output: 'plain.json: accepted\nfrom windows.json: accepted\n',
  });
  expect([await hasAccess('plain'), await hasAccess('windows')]).toEqual([true, true]);
});

test('names each bad file, goes on to the next, and exits 1', async () => {
  const { code, stdout } = await send({
    'missing.json': null,
    'empty.json': '\n',
    'cut.json': json('cut').slice(0, -10),
    'object.json': JSON.stringify(subscriptionEvent('bare').data.object),
    'wide.json': Buffer.from(`\uFEFF${json('wide')}`, 'utf16le'),
    'last.json': json('last'),
  });
  expect(code).toBe(1);
  expect(stdout.trim().split('\n')).toEqual([
    'missing.json: No such file.',
    'empty.json: The file is empty.',
    expect.stringMatching(/^cut\.json: .*not JSON/),
    expect.stringMatching(/^object\.json: 400 .*event/),
    expect.stringMatching(/^wide\.json: .*UTF-8/),
    'last.json: accepted',
  ]);
  expect(await hasAccess('last')).toBe(true);
});

test('takes --url, and the first of several secrets, from any folder', async () => {
  const secret = readFileSync(join(service.cwd, '.ledgerhook/webhook-secret'), 'utf8').trim();
  const file = join(service.cwd, 'far.json');
  writeFileSync(file, json('far'));
  const { code } = await run(['send', '--url', `${service.api.url}/webhooks/stripe`, file], {
    env: { STRIPE_WEBHOOK_SECRET: `${secret},whsec_old` },
  });
  expect(code).toBe(0);
  expect(await hasAccess('far')).toBe(true);
});

test('says so where the service has another secret', async () => {
  const result = await send({ 'a.json': json('a') }, { STRIPE_WEBHOOK_SECRET: 'whsec_other' });
  expect(result).toMatchObject({ code: 1, stdout: expect.stringMatching(/400 .*signature/i) });
  expect(result.output).not.toContain('whsec_other');
});

test('says so where the service is not running', async () => {
  const result = await send({ 'a.json': json('a') }, { PORT: String(await freePort()) });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('service running?') });
});

test('says so where --url is no URL', async () => {
  const result = await send({ 'a.json': json('a') }, {}, '--url', 'localhost:3000');
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/^--url must /) });
});

test('says so where there is no secret to sign with', async () => {
  expect(await run(['send', 'a.json'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Set STRIPE_WEBHOOK_SECRET'),
  });
});
