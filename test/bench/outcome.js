import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { interrupted } from './interruption.js';

const failed = [];

export function expectEqual(what, actual, expected) {
  try {
    assert.deepEqual(actual, expected);
  } catch {
    const brief = (value) => JSON.stringify(value)?.slice(0, 400);
    throw new Error(`Wrong ${what}: ${brief(actual)}, not ${brief(expected)}`);
  }
}

export function expectThat(isRight, answer) {
  if (!isRight(answer)) throw new Error(`Wrong answer: ${JSON.stringify(answer)?.slice(0, 400)}`);
}

/** A failure gives undefined and fails the run, but only once the rest has been measured. */
export async function attempt(name, work) {
  try {
    interrupted.throwIfAborted();
    return await work();
  } catch (error) {
    if (interrupted.aborted) throw error;
    console.error(`FAILED: ${name}: ${error.message}`);
    failed.push(name);
    return undefined;
  }
}

/** Runs a whole benchmark, and sets the exit code. */
export async function inScratchFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerhook-bench-'));
  await attempt('the run', () => work(folder)).catch(() => {});
  rmSync(folder, { recursive: true, force: true });
  if (failed.length > 0) console.error(`\nFAILED: ${failed.join('; ')}`);
  process.exitCode = interrupted.aborted ? 130 : Number(failed.length > 0);
}
