import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import {
  Clock,
  Coalesced,
  Database,
  Jobs,
  Log,
  StartupError,
  type Queryable,
} from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { noteListening, pruneGaps } from '../downtime/listening.store.js';
import { AccessCache } from '../lookup/access-cache.js';
import { loadPolicyDocument } from '../policy/policies.js';
import { findKnownPolicy, introducePolicy } from './known-policies.store.js';
import type { PolicyFile } from './policy-fingerprint.js';
import { PolicyInstaller } from './policy-installer.js';
import { recordHeartbeat, removeProcesses } from './processes.store.js';
import {
  causeToInstall,
  firstHistory,
  goneProcesses,
  HEARTBEAT_MS,
  nextHistory,
  type Deployment,
  type HeartbeatHistory,
} from './succession.js';

// The clock is read more often than a beat is due, so that a short jump of it is recorded too.
const READ_CLOCK_EVERY_MS = 250;

/** Tells the other processes that this one runs, and puts its policy in force when its turn comes. */
@Injectable()
export class Heartbeat {
  private readonly id = randomUUID();
  private readonly beating = new Coalesced(() =>
    this.beatOnce().catch((error: unknown) => this.jobs.reportFailure(error, 'heartbeat')),
  );
  private file: PolicyFile | null = null;
  private fingerprint: string | null = null;
  private history!: HeartbeatHistory;
  private lastBeatMs = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly database: Database,
    private readonly installer: PolicyInstaller,
    private readonly cache: AccessCache,
    private readonly jobs: Jobs,
    private readonly settings: Settings,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  /** The last step of a start that can fail. `file` is null where there is no policy file. */
  async start(file: PolicyFile | null, { isFirstStart }: { isFirstStart: boolean }): Promise<void> {
    if (!file && (await loadPolicyDocument(this.database))) {
      throw new StartupError(
        `The policy file ${this.settings.policyFile} is missing, and this database has had one. ` +
          'Without it every plan would be lost: put it back, or point POLICY_FILE at it.',
      );
    }
    this.file = file;
    this.fingerprint = file?.fingerprint ?? null;
    // Downtime is recorded first, so that a new policy announces no loss that is only a missed event.
    await this.noteListening({ isStarting: true });
    await pruneGaps(this.database, this.clock.nowSeconds());
    await this.installIfDue({ isStarting: true, isFirstStart });
    this.lastBeatMs = this.clock.nowMs();
    // A timer and not a job: a job would run in any one worker, and each process must show that it runs.
    this.timer = setInterval(() => {
      if (Math.abs(this.clock.nowMs() - this.lastBeatMs) >= HEARTBEAT_MS) void this.beat();
    }, READ_CLOCK_EVERY_MS);
  }

  /** It never throws. */
  async beat(): Promise<void> {
    this.lastBeatMs = this.clock.nowMs();
    await this.beating.run();
  }

  /** Takes this process off the list, so that the next one to start need not wait to see it gone. */
  async stop(): Promise<void> {
    if (!this.timer) return;
    clearInterval(this.timer);
    this.timer = undefined;
    // A heartbeat that is under way would list this process again.
    await this.beating.run();
    await removeProcesses(this.database, [this.id]).catch((error: unknown) =>
      this.jobs.reportOutage('database', error),
    );
  }

  private async beatOnce(): Promise<void> {
    if (!this.timer) return;
    await this.noteListening({ isStarting: false });
    const deployment = await this.recordBeat(this.database);
    this.history = nextHistory(this.history, deployment);
    // A failover may have lost the introduction of our policy.
    const isForgotten = this.file !== null && deployment.held === null;
    if (isForgotten || causeToInstall(this.history, deployment)) await this.installIfDue();
    await removeProcesses(this.database, goneProcesses(this.history));
  }

  /** Looks again under the lock, since another process may have changed the policy meanwhile. */
  private async installIfDue({ isStarting = false, isFirstStart = false } = {}): Promise<void> {
    await this.installer.underLock(async (tx) => {
      const { file } = this;
      const isNew = file !== null && !(await findKnownPolicy(tx, file.fingerprint));
      if (isNew) await introducePolicy(tx, file, this.clock.now());
      const deployment = await this.recordBeat(tx);
      if (isStarting && this.settings.databaseUrl === null) {
        // The embedded database serves one process, so any other on the list is gone.
        await removeProcesses(
          tx,
          deployment.others.splice(0).map(({ id }) => id),
        );
      }
      if (isStarting) this.history = firstHistory(deployment);

      const { held, inForce } = deployment;
      const cause = causeToInstall(this.history, deployment);
      if (cause) {
        const policy = await findKnownPolicy(tx, held!.fingerprint);
        await this.installer.install(tx, policy!, { cause: isNew ? 'new' : cause, isFirstStart });
      } else if (isStarting && held?.fingerprint !== inForce?.fingerprint) {
        this.log.warn(
          "This process's policy is older than the one in force, which stays. " +
            'To roll back at once, run `ledgerhook policy apply`.',
          { fingerprint: held?.fingerprint, inForce: inForce?.fingerprint },
        );
      }
    });
    await this.cache.catchUp();
  }

  private async recordBeat(database: Queryable): Promise<Deployment> {
    const { id, fingerprint, settings } = this;
    const own = { id, role: settings.role, fingerprint };
    const deployment = await recordHeartbeat(database, own, this.clock.nowSeconds());
    this.fingerprint = (deployment.held ?? this.file)?.fingerprint ?? null;
    return deployment;
  }

  private async noteListening({ isStarting }: { isStarting: boolean }): Promise<void> {
    // A disk that is too full for a webhook may still have room for a heartbeat, which adds no row.
    const takesWebhooks = this.settings.role !== 'worker' && !(await this.database.writeProblem());
    await noteListening(this.database, this.clock.nowSeconds(), { isStarting, takesWebhooks });
  }
}
