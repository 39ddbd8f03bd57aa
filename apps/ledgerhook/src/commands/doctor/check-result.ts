import { setTimeout as sleep } from 'node:timers/promises';
import { someOf } from '@ledgerhook/platform';

const NAMED_MAX = 20;

export interface CheckResult {
  /** Only `failed` makes the command fail. */
  status: 'ok' | 'skipped' | 'warning' | 'failed';
  message: string;
  /** What to do about it. */
  fix: string | null;
}

export const ok = (message: string): CheckResult => ({ status: 'ok', message, fix: null });
export const warning = (message: string, fix: string): CheckResult => ({
  status: 'warning',
  message,
  fix,
});
export const failed = (message: string, fix: string): CheckResult => ({
  status: 'failed',
  message,
  fix,
});
export const skipped = (message: string, fix: string | null = null): CheckResult => ({
  status: 'skipped',
  message,
  fix,
});

/** A check cannot be made, for a cause that another check reports. */
export class Unchecked extends Error {}

/** The work is not stopped: the command ends the process once it has reported. */
export function inTime<T>(work: Promise<T>, seconds = 5): Promise<T> {
  const late = sleep(seconds * 1000).then(() => {
    throw new Error(`No answer within ${seconds} s.`);
  });
  return Promise.race([work, late]);
}

export function some(names: readonly string[]): string {
  return someOf(names, NAMED_MAX);
}
