import { Injectable } from '@nestjs/common';
import { audit } from '@ledgerhook/auth';
import { installDestinations } from '@ledgerhook/outbox';
import { Clock, Database, Log, takeLock, type Transaction } from '@ledgerhook/platform';
import { AccessSweeps } from '../access/access-sweeps.js';
import {
  findKnownPolicy,
  insertPolicyChange,
  introducePolicy,
  loadPolicyChanges,
  nameEarlierChange,
} from './known-policies.store.js';
import type { PolicyFile } from './policy-fingerprint.js';
import { handToProcesses } from './processes.store.js';
import type { PolicyChangeCause } from './succession.js';

export interface AppliedPolicy {
  fingerprint: string;
  /** False if it was in force already. */
  changed: boolean;
  /** The destinations that were not in force before. Only a worker whose file lists one can send to it. */
  newDestinations: string[];
}

interface InstallOptions {
  cause: PolicyChangeCause;
  operator?: string;
  /** The policy that a new database starts with changes nothing for anyone, and is not audited. */
  isFirstStart?: boolean;
}

/** Puts a policy in force with its destinations, and records the change. */
@Injectable()
export class PolicyInstaller {
  constructor(
    private readonly database: Database,
    private readonly sweeps: AccessSweeps,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  underLock<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    return this.database.transaction(async (tx) => {
      // Another process may hold the lock for a long time, while it installs the same policy.
      await tx.query('SET LOCAL lock_timeout = 0');
      await takeLock(tx, 'apply');
      return work(tx);
    });
  }

  apply(file: PolicyFile, operator: string): Promise<Omit<AppliedPolicy, 'fingerprint'>> {
    return this.underLock(async (tx) => {
      await introducePolicy(tx, file, this.clock.now());
      // Otherwise nobody would hold it, and the running processes would undo it after five minutes.
      await handToProcesses(tx, file.fingerprint);
      const [last] = await loadPolicyChanges(tx, 1);
      if (last?.fingerprint === file.fingerprint) return { changed: false, newDestinations: [] };
      const before = last?.fingerprint ? await findKnownPolicy(tx, last.fingerprint) : null;
      const newDestinations = file.destinations
        .filter(({ urlDigest }) => !before?.destinations.some((old) => old.urlDigest === urlDigest))
        .map(({ redactedUrl }) => redactedUrl);
      await this.install(tx, file, { cause: 'applied', operator });
      return { changed: true, newDestinations };
    });
  }

  /** Needs the apply lock. */
  async install(
    tx: Transaction,
    { fingerprint, document, destinations }: PolicyFile,
    { cause, operator, isFirstStart }: InstallOptions,
  ): Promise<void> {
    const at = this.clock.now();
    const [last] = await loadPolicyChanges(tx, 1);
    // This comes first, since a new policy can cause messages.
    await installDestinations(tx, destinations, at);
    const generation = await this.sweeps.installPolicy(tx, document);
    if (await nameEarlierChange(tx, generation, fingerprint)) return;

    await insertPolicyChange(tx, {
      at,
      fingerprint,
      generation,
      cause,
      operator: operator ?? null,
    });
    const detail = { cause, generation, replaces: last?.fingerprint ?? null };
    if (!isFirstStart) {
      const entry = { action: 'install_policy', subject: fingerprint, detail } as const;
      await audit(tx, operator ?? 'ledgerhook', entry, at);
    }
    tx.afterCommit(() => this.log.info('A policy was put in force', { fingerprint, ...detail }));
  }
}
