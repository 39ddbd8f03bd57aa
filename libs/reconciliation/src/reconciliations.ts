import { ConflictException, Injectable } from '@nestjs/common';
import { countDifferencesByRun, StripeFetches } from '@ledgerhook/billing';
import { AccessCache, Policies, saveImportState } from '@ledgerhook/entitlements';
import {
  Clock,
  Database,
  findPage,
  Jobs,
  takeLock,
  type Page,
  type PageQuery,
  type Transaction,
} from '@ledgerhook/platform';
import { installSecond } from './install-second.js';
import { RUN_JOB } from './reconciliation.processor.js';
import { insertRun, Reconciliation, type RunRequest } from './runs.store.js';

export interface RunView extends Omit<Reconciliation, 'progress'> {
  /** Null while it waits for its turn, and once it has ended. */
  doing: string | null;
  /** Why it is making no progress, such as a 429 from Stripe; otherwise null. */
  waiting: string | null;
  steps: { done: number; all: number };
  objects: number;
  calls: number;
  /** All calls to Stripe in the last 30 days. */
  budget: { used: number; allowed: number };
  differences: { open: number; repaired: number };
  /** What could not be fetched, and why. */
  leftOut: string[];
  notes: string[];
}

/** Requests runs, and reports how they stand. */
@Injectable()
export class Reconciliations {
  constructor(
    private readonly database: Database,
    private readonly fetches: StripeFetches,
    private readonly policies: Policies,
    private readonly cache: AccessCache,
    private readonly jobs: Jobs,
    private readonly clock: Clock,
  ) {}

  async request(tx: Transaction, request: RunRequest): Promise<number> {
    if (!this.fetches.possible)
      throw new ConflictException('Reconciliation needs STRIPE_SECRET_KEY.');
    await takeLock(tx, 'apply');
    // During the first import, lookups say `processing`, even if a nightly run has set the cutoff.
    if (
      request.scope === 'import' &&
      !(await tx.repository(Reconciliation).existsBy({ scope: 'import' }))
    )
      await this.setCutoffOnce(tx, this.clock.nowSeconds(), { importing: true });
    // Any other first run must not give credits or send messages for what was paid before the install.
    else if (!request.dryRun) await this.setCutoffOnce(tx, await installSecond(tx, this.clock));
    tx.afterCommit(() => this.jobs.enqueueDue(RUN_JOB));
    return insertRun(tx, request, this.clock.now());
  }

  /** A cutoff that is already set stays as it is. Needs the apply lock. */
  private async setCutoffOnce(
    tx: Transaction,
    cutoff: number,
    { importing = false } = {},
  ): Promise<void> {
    const { importCutoff } = await this.policies.inForce(tx);
    if (importCutoff !== null && !importing) return;
    await saveImportState(tx, { cutoff: importCutoff ?? cutoff, importing });
    tx.afterCommit(() => this.cache.changed([]));
  }

  async find(id: number): Promise<RunView | undefined> {
    const runs = await this.database.repository(Reconciliation).findBy({ id });
    if (runs[0] && runs[0].state !== 'running') await this.cache.catchUp();
    return (await this.viewsOf(runs))[0];
  }

  async list(page: PageQuery): Promise<Page<RunView>> {
    const { data, nextCursor } = await findPage(this.database, Reconciliation, page);
    return { data: await this.viewsOf(data), nextCursor };
  }

  private async viewsOf(runs: Reconciliation[]): Promise<RunView[]> {
    const differences = await countDifferencesByRun(
      this.database,
      runs.map(({ id }) => id),
    );
    const budget = await this.fetches.budget();
    return runs.map(({ progress, ...run }) => ({
      ...run,
      doing: (run.state === 'running' && progress?.steps[progress.index]?.name) || null,
      waiting: (run.state === 'running' && progress?.waiting) || null,
      steps: { done: progress?.index ?? 0, all: progress?.steps.length ?? 0 },
      objects: progress?.objects ?? 0,
      calls: progress?.calls ?? 0,
      budget,
      differences: {
        open: differences.get(run.id)?.open ?? 0,
        // A dry run repairs nothing, even if what it found has been repaired since.
        repaired: run.dryRun ? 0 : (differences.get(run.id)?.repaired ?? 0),
      },
      leftOut: progress?.leftOut ?? [],
      notes: progress?.notes ?? [],
    }));
  }
}
