import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { test as base, expect } from '@playwright/test';

export const MAIN = fileURLToPath(new URL('../../dist/bundle/main.js', import.meta.url));
const EMPTY_KEY = 'the-admin-key-of-an-empty-service';

/** A command of the built product, from when it prints its address until the tests are over. */
function running(command, announcement, env) {
  const fixture = async ({ browserName: _ }, provide) => {
    const cwd = mkdtempSync(join(tmpdir(), 'ledgerhook-console-'));
    const child = spawn(process.execPath, [MAIN, command], {
      cwd,
      env: { PATH: process.env.PATH, PORT: '0', ...env },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const ended = once(child, 'close');
    try {
      const [, url, key = EMPTY_KEY] = await new Promise((resolve, reject) => {
        let output = '';
        child.stdout.on(
          'data',
          (text) => announcement.test((output += text)) && resolve(announcement.exec(output)),
        );
        void ended.then(() => reject(new Error(`${command} ended:\n${output}`)));
      });
      const api = async (path, json) => {
        const reply = await fetch(`${url}/v1/${path}`, {
          headers: { authorization: `Bearer ${key}` },
          ...(json && { method: 'POST', body: JSON.stringify(json) }),
        });
        expect(reply.ok).toBe(true);
        return reply.json();
      };
      await provide({ url, key, api, link: (path = '') => `${url}/console${path}#key=${key}` });
    } finally {
      child.kill('SIGINT');
      await ended;
      rmSync(cwd, { recursive: true });
    }
  };
  return [fixture, { scope: 'worker', timeout: 300_000 }];
}

export const test = base.extend({
  demo: running('demo', /console is open at (\S+)\/console#key=(\w+)\n/),
  empty: running('serve', /is listening on (\S+),/, { ADMIN_API_KEY: EMPTY_KEY }),

  /** Fails a test whose page throws, breaks its content security policy or loads from elsewhere. */
  page: async ({ page }, provide) => {
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => {
      if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
        faults.push(message.text());
    });
    page.on('request', (request) => {
      if (!/^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url())) faults.push(request.url());
    });
    await provide(page);
    expect(faults).toEqual([]);
  },
});

export const card = (page, name) => page.getByRole('region', { name, exact: true });
export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const rowOf = (within, text) => within.getByRole('row').filter({ hasText: text });

/** By the keyboard alone. */
export async function lookUp(page, text) {
  await expect(page.getByRole('combobox', { name: 'Search' })).toBeVisible();
  await page.keyboard.press('/');
  await page.keyboard.type(text);
  await page.keyboard.press('Enter');
}
