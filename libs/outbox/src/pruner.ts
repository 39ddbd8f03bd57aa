import { Injectable } from '@nestjs/common';
import { Clock, Database, DAY_SECONDS, HOUR_SECONDS } from '@ledgerhook/platform';
import { pruneMessages, type PrunePosition } from './outbox.store.js';

const KEEP_MS = 7 * DAY_SECONDS * 1000;
const PASS_EVERY_MS = HOUR_SECONDS * 1000;

@Injectable()
export class Pruner {
  private passedAtMs = -Infinity;
  /** Lets a pass go on behind the old messages that are still owed to someone. */
  private position: PrunePosition | null = null;

  constructor(
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  async step(): Promise<boolean> {
    const nowMs = this.clock.nowMs();
    if (Math.abs(nowMs - this.passedAtMs) < PASS_EVERY_MS) return false;
    this.position = await this.database.transaction((tx) =>
      pruneMessages(tx, new Date(nowMs - KEEP_MS), this.position),
    );
    if (this.position === null) this.passedAtMs = nowMs;
    return this.position !== null;
  }
}
