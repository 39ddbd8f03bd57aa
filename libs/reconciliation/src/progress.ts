import { backoffMs } from '@ledgerhook/platform';
import type { ObjectType } from '@ledgerhook/stripe';
import type { Step } from './plan.js';

const GIVE_ACCESS: ObjectType[] = ['customer', 'subscription', 'invoice', 'checkout.session'];

const TRIES_AFTER_A_FAULT = 5;
// About a quarter of an hour.
const TRIES_IN_AN_OUTAGE = 50;

/** Where a run stands. It is saved with each page, so a run that is killed goes on from there. */
export interface Progress {
  steps: Step[];
  startedAtMs: number;
  historyBefore: number | null;
  /** The step in hand. */
  index: number;
  position: Position;
  objects: number;
  calls: number;
  /** The calls among them that only asked whether a change is in flight. */
  glances: number;
  /** How many lists were read to their end. */
  done: number;
  leftOut: string[];
  /** The types of which a list was left out. */
  unlisted: ObjectType[];
  notes: string[];
}

export interface Position {
  after: string | null;
  pages: number;
  failures: number;
  /** By Stripe's clock, when its first page was read: what the step's cursor moves to. */
  from: number | null;
}

export const BEGINNING: Position = { after: null, pages: 0, failures: 0, from: null };

export function nextStep(progress: Progress): Progress {
  return { ...progress, index: progress.index + 1, position: BEGINNING };
}

export function leaveOut(progress: Progress, why: string): Progress {
  const step = progress.steps[progress.index]!;
  return nextStep({
    ...progress,
    unlisted: step.kind === 'list' ? [...progress.unlisted, step.type] : progress.unlisted,
    leftOut: [...progress.leftOut, `${step.account && `${step.account}: `}${step.name}: ${why}`],
  });
}

/** Whether every list that can give someone access was read to its end. */
export function broughtAllAccess({ unlisted }: Progress): boolean {
  return !unlisted.some((type) => GIVE_ACCESS.includes(type));
}

/** A 429, or no answer at all, is waited out. An error of Stripe's own that stays is given up on. */
export function afterOutage(
  progress: Progress,
  status: number | undefined,
  why: string,
  jitter: number,
): { progress: Progress; waitMs: number } {
  const failures = progress.position.failures + 1;
  const isFault = status !== undefined && status >= 500;
  if (failures >= (isFault ? TRIES_AFTER_A_FAULT : TRIES_IN_AN_OUTAGE)) {
    let left = leaveOut(progress, why);
    // Stripe is still away, and each later step would wait as long.
    while (!isFault && left.index < left.steps.length) left = leaveOut(left, 'not tried');
    return { progress: left, waitMs: 0 };
  }
  return {
    progress: { ...progress, position: { ...progress.position, failures } },
    waitMs: backoffMs(failures, 500, 25_000, jitter),
  };
}

export function endState({ done, leftOut }: Progress): 'completed' | 'partial' | 'failed' {
  if (leftOut.length === 0) return 'completed';
  return done > 0 ? 'partial' : 'failed';
}
