import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const SOURCES = fileURLToPath(new URL('runners', import.meta.url));
const TESTS_PER_FILE = 2;

/** Runs the kit under each test runner, as it comes, in a project that has installed the tarball. */
export async function checkRunners(check, project) {
  project.install('--save-dev', 'jest@30.5.2', 'vitest@4.1.12');
  const here = (...path) => join(project.cwd, ...path);
  const temp = here('temp');
  mkdirSync(temp);
  // These names are the ones that the runners look for.
  cpSync(join(SOURCES, 'suite.cjs'), here('suite.cjs'));
  cpSync(join(SOURCES, 'jest-plain.cjs'), here('jest-plain.test.js'));
  cpSync(join(SOURCES, 'jest-fake-timers.cjs'), here('jest-fake-timers.test.js'));
  cpSync(join(SOURCES, 'vitest.mjs'), here('vitest.test.mjs'));
  cpSync(join(SOURCES, 'node-test.mjs'), here('node.test.mjs'));
  // Two files run at once on what may be a busy machine. Nothing else is configured.
  writeFileSync(here('jest.config.json'), '{ "testTimeout": 60000 }');
  const run = (...command) => project.run(command, { TMPDIR: temp }).join('\n');
  const passedIn = (report) => JSON.parse(report).numPassedTests;

  await check('the test kit works under Jest, in parallel files and with fake timers', () => {
    const report = run('npx', '--no', '--', 'jest', '--json', '--maxWorkers=2', 'jest-');
    assert.equal(passedIn(report), 2 * TESTS_PER_FILE);
  });
  await check('the test kit works under Vitest', () => {
    const limits = ['--hookTimeout=60000', '--testTimeout=60000'];
    const report = run(
      'npx',
      '--no',
      '--',
      'vitest',
      'run',
      '--reporter=json',
      ...limits,
      'vitest.test',
    );
    assert.equal(passedIn(report), TESTS_PER_FILE);
  });
  await check('the test kit works under node:test', () => {
    const report = run(process.execPath, '--test', '--test-reporter=tap', 'node.test.mjs');
    assert.match(report, new RegExp(`^# pass ${TESTS_PER_FILE}$`, 'm'));
  });
  await check('the test kit leaves no database behind', () => {
    assert.deepEqual(
      readdirSync(temp).filter((name) => name.startsWith('ledgerhook')),
      [],
    );
  });
}
