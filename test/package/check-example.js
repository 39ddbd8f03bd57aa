// Follows the README of examples/reports: it installs, tests, and runs against the sandbox.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { Tally, until } from '../support/standalone.js';

const cwd = 'examples/reports';
const tally = new Tally();
const started = [];
const npm = (...args) => execFileSync('npm', args, { cwd, stdio: 'inherit' });

function start(args, env) {
  // In a process group of its own, so that a signal reaches the program behind npm too.
  const child = spawn('npm', ['run', '--silent', ...args], {
    cwd,
    env: { ...process.env, ...env },
    detached: true,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  started.push({ child, closed: once(child, 'close') });
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  return (pattern) => until(`${args[0]} prints ${pattern}`, () => pattern.exec(output)?.[1]);
}

npm('install', '--ignore-scripts', '--no-package-lock', '--no-audit', '--no-fund');
await tally.check('its tests pass', () => npm('test'));
await tally.check('it runs against the sandbox, with the keys of sandbox.env', async () => {
  const sandbox = await start(['sandbox', '--', '--port=0'])(/listening on (http:\S+\d)/);
  const printed = start(['dev'], { LEDGERHOOK_URL: sandbox, APP_PORT: '0' });
  const app = await printed(/Listening on (\S+)/);
  async function control(name, body) {
    const reply = await fetch(`${sandbox}/v1/sandbox/${name}`, {
      method: 'POST',
      headers: { authorization: 'Bearer admin-key-for-the-sandbox-only' },
      body: JSON.stringify(body),
    });
    assert.equal(reply.status, 200, await reply.text());
  }
  await control('send-messages-to', { url: `${app}/messages` });

  const signedUp = await fetch(`${app}/signup`, { method: 'POST', redirect: 'manual' });
  const cookies = signedUp.headers.getSetCookie().map((line) => line.split(';')[0]);
  const reports = () => fetch(`${app}/reports`, { headers: { cookie: cookies.join('; ') } });
  assert.equal((await reports()).status, 200);
  await control('advance', { by: '14d' });
  assert.equal((await reports()).status, 403);
  const customer = await printed(/Mail to (\S+): Your trial ends soon/);
  await control('subscribe', { customer, plan: 'pro' });
  assert.equal((await reports()).status, 200);
});

for (const { child, closed } of started.reverse()) {
  if (child.exitCode === null) process.kill(-Number(child.pid), 'SIGINT');
  await closed;
}
tally.close();
