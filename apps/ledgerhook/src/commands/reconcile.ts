import { setTimeout as sleep } from 'node:timers/promises';
import type { RunView } from '@ledgerhook/reconciliation';
import { SingleBar } from 'cli-progress';
import { adminJson } from './admin-request.js';

const POLL_MS = 250;
const EXIT_CODES = { completed: 0, failed: 1, canceled: 1, partial: 2, running: 1 };

function summary({
  id,
  scope,
  dryRun,
  state,
  objects,
  calls,
  budget,
  differences,
  leftOut,
  notes,
}: RunView): string {
  const n = (count: number): string => count.toLocaleString('en');
  return [
    `Reconciliation ${id} (${scope}${dryRun ? ', dry run' : ''}): ${state}.`,
    `  Compared ${n(objects)} objects in ${n(calls)} calls; ${n(budget.used)} of ${n(budget.allowed)} are used in the last 30 days.`,
    `  Differences: ${n(differences.repaired)} repaired, ${n(differences.open)} open.`,
    ...notes.map((note) => `  ${note}`),
    ...leftOut.map((what) => `  Left out: ${what}`),
  ].join('\n');
}

/** The run is the service's: it goes on if this command is interrupted. */
export async function reconcile(
  request: {
    scope: RunView['scope'];
    dryRun?: boolean;
    customer?: string;
  },
  url?: string,
): Promise<void> {
  const { id } = await adminJson<{ id: number }>('reconciliations', { url }, request);
  // It draws only on a terminal, so cron's mail gets the summary alone.
  const bar = new SingleBar({
    format: '{bar} {value}/{total} {doing} ({objects} objects)',
    clearOnComplete: true,
    barsize: 24,
  });
  bar.start(1, 0, { doing: 'waiting for its turn', objects: 0 });
  try {
    for (; ; await sleep(POLL_MS)) {
      const run = await adminJson<RunView>(`reconciliations/${id}`, { url });
      if (run.state !== 'running') {
        bar.stop();
        console.log(summary(run));
        process.exitCode = EXIT_CODES[run.state];
        return;
      }
      if (run.doing === null) continue;
      bar.setTotal(run.steps.all);
      bar.update(run.steps.done, { doing: run.waiting ?? run.doing, objects: run.objects });
    }
  } finally {
    bar.stop();
  }
}
