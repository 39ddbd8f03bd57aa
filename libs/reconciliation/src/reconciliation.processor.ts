import { setTimeout as sleep } from 'node:timers/promises';
import { Processor } from '@nestjs/bullmq';
import type { OnModuleInit } from '@nestjs/common';
import { Alerts } from '@ledgerhook/alerts';
import { StripeFetches } from '@ledgerhook/billing';
import { AccessCache, closeGaps, Policies, saveImportState } from '@ledgerhook/entitlements';
import {
  Clock,
  Database,
  DatabaseOutage,
  errorText,
  Log,
  QueueProcessor,
  takeLock,
  WORKER_OPTIONS,
  type Release,
} from '@ledgerhook/platform';
import { StripeOutage, StripeRefusal } from '@ledgerhook/stripe';
import { Comparer } from './comparer.js';
import { installSecond } from './install-second.js';
import {
  findPaymentProblems,
  recordPaymentProblems,
  resolveRepairAlerts,
} from './payment-problems.js';
import { Planner } from './planner.js';
import {
  broughtAllAccess,
  endState,
  givenUp,
  initialProgress,
  afterRefusal,
  type Progress,
} from './progress.js';
import {
  claimRun,
  dueRunSql,
  LeaseLost,
  RUN_LEASE_MS,
  RUNS,
  saveRun,
  type ClaimedRun,
} from './runs.store.js';
import { Steps, type Advance } from './steps.js';

export const RECONCILIATION_QUEUE = 'reconciliation';
export const RUN_JOB = 'advance-run';

/** A job ends after this long, so that one customer's sync can get in between a long run's pages. */
const JOB_MS = 250;
const SWEEP_MS = 1000;
const STILL_IMPORTING =
  'Lookups say processing until an import or a full run has read what was left out.';

/** Advances a run page by page. Each page commits with the run's position, so any worker can go on. */
@Processor(RECONCILIATION_QUEUE, WORKER_OPTIONS)
export class ReconciliationProcessor extends QueueProcessor implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly planner: Planner,
    private readonly steps: Steps,
    private readonly comparer: Comparer,
    private readonly fetches: StripeFetches,
    private readonly policies: Policies,
    private readonly cache: AccessCache,
    private readonly alerts: Alerts,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    super();
  }

  onModuleInit(): void {
    if (!this.fetches.possible) return;
    this.jobs.register<number>({
      queue: RECONCILIATION_QUEUE,
      name: RUN_JOB,
      due: () => dueRunSql(this.clock),
      handle: ([id]) => this.advanceRun(id!),
    });
  }

  private async advanceRun(id: number): Promise<{ pages: number }> {
    const endsAt = performance.now() + JOB_MS;
    let pages = 0;
    for (; performance.now() < endsAt && !this.jobs.isStopping; pages++) {
      const run = await claimRun(this.database, this.clock, id);
      if (!run) break;
      await this.advancePage(run);
    }
    return { pages };
  }

  private async advancePage(run: ClaimedRun): Promise<void> {
    // A page can take many calls. If the renewal fails, saving the page fails too.
    const renew = (): void => void RUNS.renew(this.database, this.clock, run).catch(() => {});
    const heartbeat = setInterval(renew, RUN_LEASE_MS / 3);
    try {
      if (!run.progress) await this.begin(run);
      else if (run.progress.index === run.progress.steps.length) await this.end(run, run.progress);
      else await this.advance(run, run.progress);
    } catch (error) {
      if (!(error instanceof LeaseLost)) throw error;
    } finally {
      clearInterval(heartbeat);
    }
  }

  private async begin(run: ClaimedRun): Promise<void> {
    const plan = await this.planner.plan(run);
    // A dry run sets no cutoff, so it goes by the one that a real run would set.
    const historyBefore = await installSecond(this.database, this.clock);
    const progress = initialProgress(plan, this.clock.nowMs(), historyBefore);
    await this.database.transaction((tx) =>
      saveRun(tx, this.clock, RUNS.postponed(run), { scope: plan.scope, progress }),
    );
  }

  private async advance(run: ClaimedRun, stored: Progress): Promise<void> {
    const { waiting: _over, ...progress } = stored;
    const goOn = (waitMs = 0): Release<number> => RUNS.postponed({ ...run, failures: 0 }, waitMs);
    try {
      const advance = await this.steps.advance(run, progress);
      await this.save(advance, goOn(advance.waitMs));
    } catch (error) {
      if (error instanceof DatabaseOutage || error instanceof LeaseLost) throw error;
      const counted = { ...progress, calls: progress.calls + 1 };
      const skipped =
        error instanceof StripeOutage
          ? givenUp(counted, run.failures + 1, error.status, error.message)
          : afterRefusal(
              counted,
              error instanceof StripeRefusal ? error.status : undefined,
              errorText(error),
            );
      if (skipped) return this.save({ progress: skipped }, goOn());
      const waiting = `Trying again (attempt ${run.failures + 2}): ${errorText(error)}`;
      await this.save({ progress: { ...counted, waiting } }, RUNS.failed(run));
    }
  }

  private async save({ progress, write }: Advance, release: Release<number>): Promise<void> {
    // The sweep looks for due runs only once a second, so a shorter wait is a sleep here.
    const isShort = release.retryInMs! < SWEEP_MS;
    if (isShort && release.retryInMs) await sleep(release.retryInMs);
    await this.database.transaction(async (tx) => {
      await write?.(tx);
      await saveRun(tx, this.clock, isShort ? { ...release, retryInMs: 0 } : release, { progress });
    });
  }

  private async end(run: ClaimedRun, progress: Progress): Promise<void> {
    const state = endState(progress);
    const coversAccount = !run.dryRun && run.customer === null && state !== 'failed';
    const problems = coversAccount
      ? await findPaymentProblems(this.database, this.clock.nowSeconds())
      : [];
    await this.database.transaction(async (tx) => {
      const now = this.clock.now();
      await takeLock(tx, 'apply');
      await this.comparer.closeOutdated(tx);
      if (coversAccount) await recordPaymentProblems(tx, this.alerts, problems, run.id, now);
      if (coversAccount && state === 'completed')
        await resolveRepairAlerts(tx, this.alerts, run.id, now);
      // The process that asked for the run may have a faster clock than the one that began it.
      const beganAtMs = Math.max(progress.startedAtMs, run.requestedAt.getTime());
      if (coversAccount && broughtAllAccess(progress))
        await closeGaps(tx, Math.floor(beganAtMs / 1000));
      const { importCutoff, importing } = await this.policies.inForce(tx);
      if (importing && coversAccount && run.scope !== 'recent' && broughtAllAccess(progress)) {
        await saveImportState(tx, { cutoff: importCutoff!, importing: false });
        tx.afterCommit(() => this.cache.changed([]));
      }
      const isStillImporting = run.scope === 'import' && importing && !broughtAllAccess(progress);
      const notes = isStillImporting ? [...progress.notes, STILL_IMPORTING] : progress.notes;
      await saveRun(tx, this.clock, RUNS.done(run), {
        state,
        finishedAt: now,
        progress: { ...progress, notes },
      });
    });
    const { objects, calls, leftOut } = progress;
    this.log[state === 'completed' ? 'info' : 'warn'](`Reconciliation ${run.id} is ${state}`, {
      scope: run.scope,
      objects,
      calls,
      leftOut,
    });
  }
}
