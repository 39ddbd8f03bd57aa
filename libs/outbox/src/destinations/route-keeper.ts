import { Injectable } from '@nestjs/common';
import { Clock, Database, Log, type Transaction } from '@ledgerhook/platform';
import { giveUp } from '../delivery/deliveries.store.js';
import type { Destination } from './destinations.js';
import {
  closeLapsedRoutes,
  findRemoved,
  installDestinations,
  keepRoutesOpen,
  type StoredDestination,
} from './destinations.store.js';

const NOTICE_MS = 10 * 60_000;
const LOOK_EVERY_MS = 30_000;
const REMOVED = 'The destination was removed from the policy file.';

/** Keeps a route open for as long as the latest start, or any running worker, lists it. */
@Injectable()
export class RouteKeeper {
  private ours: StoredDestination[] = [];
  private lookedAtMs = -Infinity;

  constructor(
    private readonly database: Database,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  async install(tx: Transaction, listed: readonly Destination[]): Promise<StoredDestination[]> {
    this.ours = await installDestinations(tx, listed, new Date(this.clock.nowMs() + NOTICE_MS));
    return this.ours;
  }

  async step(): Promise<boolean> {
    const now = this.clock.now();
    const sinceLookMs = Math.abs(now.getTime() - this.lookedAtMs);
    if (sinceLookMs < LOOK_EVERY_MS) return false;
    await keepRoutesOpen(this.database, this.ours, new Date(now.getTime() + NOTICE_MS));
    // After a long gap, as in an outage, the other workers get a turn to keep their routes first.
    if (sinceLookMs < NOTICE_MS / 2) await closeLapsedRoutes(this.database, now);

    for (const { id, redactedUrl } of await findRemoved(this.database)) {
      const count = await giveUp(this.database, id, 'infinity', REMOVED, now);
      if (count === 0) continue;
      this.log.warn('The deliveries of a removed destination are dead', {
        destination: { id, url: redactedUrl },
        count,
      });
      return true;
    }
    this.lookedAtMs = now.getTime();
    return false;
  }
}
