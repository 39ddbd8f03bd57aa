import { randomInt } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import {
  addToGroup,
  Clock,
  Database,
  DatabaseOutage,
  groupBy,
  LockTimeout,
  Log,
  type Transaction,
} from '@ledgerhook/platform';
import { LRUCache } from 'lru-cache';
import { AccountChanges, type Account, type SpendRecord } from '../balance/account.js';
import {
  loadRequests,
  lockIds,
  writeChanges,
  type Assumptions,
} from '../balance/accounts.store.js';
import { Accounts } from '../balance/accounts.js';
import type { Context } from '../balance/operations.js';

const REQUESTS_A_BATCH_MAX = 500;
/** With this many customers waiting, a second statement starts before the first has committed. */
const SECOND_STATEMENT_FROM = 24;
const SHARED_LOCK_WAIT = '200ms';
// One for each customer, lot and window: about 20,000 subscribers.
const COPIES_SIZE = 120_000;
const COPY_LIFETIME_MS = 600_000;
const TOKEN_MAX = 2 ** 48 - 1;
const NO_REQUESTS = new Map<string, SpendRecord>();

interface Request {
  /** Its idempotency key, if it has one. */
  key: string | null;
  operation: (context: Context) => unknown;
  resolve: (result: unknown) => void;
  reject: (error: unknown) => void;
}

/** Requests of one customer that are decided and written together. */
interface Turn {
  customer: string;
  requests: Request[];
}

/** An account in memory. It is current while the database has its token, and no newer stamp. */
interface Copy {
  account: Account;
  token: number;
  stamp: number;
}

interface Decided {
  turn: Turn;
  copy: Copy;
  changes: AccountChanges;
  results: unknown[];
}

function assumptionsOf(batch: readonly Decided[]): Assumptions {
  const { history } = batch[0]!.copy.account.policy;
  const assumptions: Assumptions = { history, generation: Infinity, copies: [], newKeys: [] };
  for (const { turn, copy } of batch) {
    const { account, token, stamp } = copy;
    if (account.policy.history !== history) assumptions.history = null;
    assumptions.generation = Math.min(assumptions.generation, account.policy.generation);
    for (const id of account.ids) {
      assumptions.copies.push({ id, token, stamp });
      for (const { key } of turn.requests)
        if (key !== null) assumptions.newKeys.push({ id, key, token });
    }
  }
  return assumptions;
}

/**
 * Runs operations on accounts, and answers after the commit. It decides on its copy of an account,
 * and one statement checks that copy and writes for all the customers that were waiting. Without a
 * current copy it locks, loads, decides and writes in a transaction, and keeps that as its copy.
 */
@Injectable()
export class AccountWriter {
  private readonly copies = new LRUCache<string, Copy>({
    maxSize: COPIES_SIZE,
    sizeCalculation: ({ account: { sources, lots } }) =>
      sources.reduce((size, { windows }) => size + windows.length, 1 + lots.length),
    ttl: COPY_LIFETIME_MS,
    ttlResolution: 1000,
  });
  private readonly waiting = new Map<string, Request[]>();
  /** A customer has one turn under way, so one that is locked holds one connection at most. */
  private readonly busy = new Set<string>();
  private statements = 0;
  private isScheduled = false;
  private lastWrite = { latestStamp: 0, history: '' };

  constructor(
    private readonly database: Database,
    private readonly accounts: Accounts,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  /** The operation may run more than once. Only the run that is committed counts. */
  run<Result>(
    customer: string,
    key: string | null,
    operation: (context: Context) => Result,
  ): Promise<Result> {
    return new Promise<Result>((resolve, reject) => {
      addToGroup(this.waiting, customer, {
        key,
        operation,
        resolve: resolve as Request['resolve'],
        reject,
      });
      this.schedule();
    });
  }

  private schedule(): void {
    if (this.isScheduled || this.waiting.size === 0) return;
    this.isScheduled = true;
    setImmediate(() => {
      this.isScheduled = false;
      this.startBatch();
    });
  }

  private startBatch(): void {
    if (this.statements >= (this.waiting.size >= SECOND_STATEMENT_FROM ? 2 : 1)) return;
    const decided: Decided[] = [];
    const uncopied: Turn[] = [];
    let room = REQUESTS_A_BATCH_MAX;
    for (const [customer, queue] of this.waiting) {
      if (this.busy.has(customer)) continue;
      const turn = { customer, requests: queue.splice(0, room) };
      this.waiting.delete(customer);
      // The rest go to the back, so that one customer cannot keep the others waiting.
      if (queue.length > 0) this.waiting.set(customer, queue);
      this.busy.add(customer);
      const onCopy = this.decideOnCopy(turn);
      if (onCopy) decided.push(onCopy);
      else uncopied.push(turn);
      room -= turn.requests.length;
      if (room === 0) break;
    }
    if (decided.length > 0) void this.writeIfCurrent(decided);
    if (uncopied.length > 0) void this.writeLocked(uncopied);
    if (room === 0) this.schedule();
  }

  private decide(turn: Turn, copy: Copy, earlier: Context['earlier']): Decided {
    const changes = new AccountChanges();
    const context = { account: copy.account, changes, nowMs: this.clock.nowMs(), earlier };
    return {
      turn,
      copy,
      changes,
      results: turn.requests.map(({ operation }) => operation(context)),
    };
  }

  /** Null where the turn needs a transaction: it has no copy, it has a message to send, or it fails. */
  private decideOnCopy(turn: Turn): Decided | null {
    const copy = this.copies.get(turn.customer);
    if (!copy) return null;
    try {
      const decided = this.decide(turn, copy, NO_REQUESTS);
      const { notices, messages } = decided.changes;
      return notices.length + messages.length === 0 ? decided : null;
    } catch {
      return null;
    }
  }

  private async writeIfCurrent(decided: Decided[]): Promise<void> {
    let batch = decided;
    this.statements++;
    try {
      while (batch.length > 0) {
        const changes = batch.map((one) => one.changes);
        const { latestStamp, history, outdated } = await writeChanges(
          this.database,
          changes,
          this.clock.now(),
          assumptionsOf(batch),
        );
        this.lastWrite = { latestStamp, history };
        if (outdated.length === 0) {
          for (const one of batch) {
            one.copy.stamp = latestStamp;
            this.answer(one);
          }
          return;
        }
        const isOutdated = ({ copy }: Decided): boolean => outdated.includes(copy.token);
        void this.writeLocked(batch.filter(isOutdated).map(({ turn }) => turn));
        batch = batch.filter((one) => !isOutdated(one));
      }
    } catch (error) {
      this.recover(
        batch.map(({ turn }) => turn),
        error,
      );
    } finally {
      this.statements--;
      this.schedule();
    }
  }

  /** After a shared write has failed, each turn goes alone: one customer's lock or fault is not the others'. */
  private recover(turns: Turn[], error: unknown): void {
    const isOutage = error instanceof DatabaseOutage && !(error instanceof LockTimeout);
    if (!(error instanceof DatabaseOutage)) this.log.error('Spends failed together', error);
    for (const turn of turns) {
      if (isOutage) this.fail(turn, error);
      else void this.writeLocked([turn]);
    }
  }

  private async writeLocked(turns: Turn[]): Promise<void> {
    for (const { customer } of turns) this.copies.delete(customer);
    const isShared = turns.length > 1;
    try {
      const decided = await this.database.transaction(async (tx) => {
        if (isShared) await tx.query(`SET LOCAL lock_timeout = '${SHARED_LOCK_WAIT}'`);
        return this.decideLocked(tx, turns);
      });
      for (const one of decided) {
        this.copies.set(one.turn.customer, one.copy);
        this.answer(one);
      }
      const done = new Set(decided.map(({ turn }) => turn));
      if (done.size < turns.length) void this.writeLocked(turns.filter((turn) => !done.has(turn)));
    } catch (error) {
      if (isShared) this.recover(turns, error);
      else this.fail(turns[0]!, error);
    }
  }

  /** Of turns that share an id, it takes the first and leaves the others for later. */
  private async decideLocked(tx: Transaction, turns: Turn[]): Promise<Decided[]> {
    // Read before the access is loaded, so any change that the copy lacks has a higher stamp.
    const { latestStamp, history } = this.lastWrite;
    const tokens = new Map<string, number>();
    const all = await this.accounts.owners(
      tx,
      turns.map(({ customer }) => customer),
    );
    const taken = all.flatMap((owner, index) => {
      if (owner.ids.some((id) => tokens.has(id))) return [];
      const token = randomInt(1, TOKEN_MAX);
      for (const id of owner.ids) tokens.set(id, token);
      return { owner, token, turn: turns[index]! };
    });
    await lockIds(tx, [...tokens.keys()], (id) => tokens.get(id)!);

    const accounts = await this.accounts.load(
      tx,
      taken.map(({ owner }) => owner),
    );
    const keys = taken.flatMap(({ owner, turn }) =>
      owner.ids.flatMap((customer) =>
        turn.requests.flatMap(({ key }) => (key === null ? [] : { customer, key })),
      ),
    );
    const requestsOf = groupBy(await loadRequests(tx, keys), ({ customer }) =>
      tokens.get(customer)!,
    );
    const decided = taken.map(({ turn, token }, index) => {
      const earlier = new Map(requestsOf.get(token)?.map((request) => [request.key, request]));
      const account = accounts[index]!;
      const stamp = account.policy.history === history ? latestStamp : 0;
      return this.decide(turn, { account, token, stamp }, earlier);
    });
    this.lastWrite = await this.accounts.save(
      tx,
      decided.map(({ changes }) => changes),
    );
    return decided;
  }

  private answer({ turn, results }: Decided): void {
    turn.requests.forEach(({ resolve }, index) => resolve(results[index]));
    this.release(turn);
  }

  private fail(turn: Turn, error: unknown): void {
    this.copies.delete(turn.customer);
    for (const { reject } of turn.requests) reject(error);
    this.release(turn);
  }

  private release({ customer }: Turn): void {
    this.busy.delete(customer);
    this.schedule();
  }
}
