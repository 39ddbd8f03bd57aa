import { backoffMs } from '@ledgerhook/platform';
import type { Step } from './plan.js';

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

/** A list that was left out shows nothing by what it lacks, so no object is looked for by itself. */
export function leaveOut(progress: Progress, why: string): Progress {
  const { account, name, kind } = progress.steps[progress.index]!;
  const steps = progress.steps.map((step, index): Step =>
    index > progress.index &&
    step.kind === 'unseen' &&
    step.account === account &&
    kind === 'list' &&
    name.includes('subscription')
      ? { ...step, subscriptions: false }
      : step,
  );
  return nextStep({
    ...progress,
    steps,
    leftOut: [...progress.leftOut, `${account && `${account}: `}${name}: ${why}`],
  });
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
    // Stripe is still away, and each later step would wait as long.
    const left = leaveOut(progress, why);
    const rest = left.steps.slice(left.index).map(({ name }) => `${name}: not tried`);
    return {
      progress: isFault
        ? left
        : { ...left, index: left.steps.length, leftOut: [...left.leftOut, ...rest] },
      waitMs: 0,
    };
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
