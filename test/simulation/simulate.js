import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startEmbeddedPostgres } from '../../dist/libs/embedded-postgres/src/index.js';
import { API_VERSIONS } from '../../dist/libs/sandbox/src/index.js';
import * as calendar from './convergence/calendar.js';
import * as convergence from './convergence/check.js';
import { ACTIONS } from './histories/actions.js';
import * as laws from './laws/check.js';
import { Report } from './report.js';

export const BUILD = fileURLToPath(new URL('../../dist', import.meta.url));

const WORKERS = Math.min(4, availableParallelism());

const GENERATED = {
  actions: Object.keys(ACTIONS),
  'API versions': API_VERSIONS,
  statuses: 'incomplete trialing active past_due unpaid paused canceled'.split(' '),
  events: ['stamped late'],
};

/** A run that never met something that its suite requires proves too little to pass. */
export const SUITES = {
  laws: { historyOf: laws.historyOf, required: { ...GENERATED, ...laws.REQUIRED } },
  'laws over HTTP': { historyOf: laws.historyOf, required: { ...GENERATED, ...laws.REQUIRED } },
  convergence: { historyOf: calendar.historyOf, required: convergence.REQUIRED },
};

/** Runs suites in worker processes, with a temporary folder and PostgreSQL that `close` removes. */
export class Simulation {
  #folder = mkdtempSync(join(tmpdir(), 'ledgerhook-simulation-'));
  #workers = new Set();
  #postgres;
  #isStopped = false;

  constructor() {
    process.once('SIGINT', () => this.#stop()).once('SIGTERM', () => this.#stop());
  }

  /** Gives the report of the histories with these numbers. */
  async check({ suite, build, seed, indexes, onProgress }) {
    const batches = new Map();
    for (const index of indexes) {
      const history = SUITES[suite].historyOf(seed, index);
      if (!batches.has(history.batch)) batches.set(history.batch, []);
      batches.get(history.batch).push(history);
    }
    const report = new Report();
    const waiting = batches.values();
    let checked = 0;
    await Promise.all(
      Array.from({ length: WORKERS }, async () => {
        for (const histories of waiting) {
          report.add(await this.#inWorker({ suite, build, histories }));
          onProgress?.((checked += histories.length), report);
        }
      }),
    );
    report.failures.sort((a, b) => a.history.index - b.history.index);
    return report;
  }

  shrink({ suite, build, failure }) {
    return this.#inWorker({ suite, build, failure });
  }

  async close() {
    this.#stop();
    await (await this.#postgres)?.stop();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  #stop() {
    this.#isStopped = true;
    for (const worker of this.#workers) worker.kill();
  }

  async #inWorker(job) {
    if (job.suite !== 'laws')
      this.#postgres ??= startEmbeddedPostgres(join(this.#folder, 'postgres'), {
        settings: { fsync: 'off' },
      });
    const postgresUrl = (await this.#postgres)?.url;
    if (this.#isStopped) throw new Error('The simulation was stopped.');
    // With no environment, whatever the user's shell names is out of the service's reach.
    const worker = fork(new URL('worker.js', import.meta.url), { cwd: this.#folder, env: {} });
    this.#workers.add(worker);
    let result;
    worker.once('message', (message) => {
      result = message;
      worker.disconnect();
    });
    worker.send({ ...job, postgresUrl });
    await once(worker, 'exit');
    this.#workers.delete(worker);
    if (!result) throw new Error(`A worker of the suite "${job.suite}" failed.`);
    return result;
  }
}
