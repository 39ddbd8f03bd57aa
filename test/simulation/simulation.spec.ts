import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from '@jest/globals';
import { perTest } from '../support/ledgerhook.js';

const SEED = process.env.TEST_SEED ?? '1';
const HISTORIES = 200;

const { own } = perTest();

test(`the service agrees with the judge on ${HISTORIES} histories (seed ${SEED})`, async () => {
  const options = ['--seed', SEED, '--histories', String(HISTORIES), '--no-shrink'];
  const run = own(spawn(process.execPath, ['test/simulation/run.js', ...options]), async (child) =>
    child.kill(),
  );
  let output = '';
  for (const stream of [run.stdout, run.stderr]) stream.on('data', (text) => (output += text));
  const [code] = await once(run, 'close');

  expect(output).toContain(`${HISTORIES} histories, 0 with a mismatch`);
  expect(output).not.toContain('Too few histories');
  expect({ code, output }).toEqual({ code: 0, output: expect.any(String) });
}, 900_000);
