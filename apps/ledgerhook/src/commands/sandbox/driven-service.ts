import type { INestApplicationContext } from '@nestjs/common';
import { prolongSessions } from '@ledgerhook/auth';
import { ChangeFeed, closeGaps, Heartbeat } from '@ledgerhook/entitlements';
import { Database, Jobs } from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { deliver, type SandboxEvent } from '@ledgerhook/sandbox';
import { takeSnapshot } from '@ledgerhook/schema';
import { Activity, Inbox } from '@ledgerhook/webhook';
import type { SandboxClock } from './clock.js';

const BEAT_EVERY_MS = 30_000;
const EVENTS_AT_ONCE = 50;

/** The service with no workers: nothing happens in it until it is told to. One call at a time. */
export class DrivenService {
  readonly database: Database;
  private readonly jobs: Jobs;
  private restore!: () => Promise<void>;
  private lastBeatMs = Date.now();

  constructor(
    private readonly app: INestApplicationContext,
    readonly url: string,
    private readonly clock: SandboxClock,
  ) {
    this.database = app.get(Database);
    this.jobs = app.get(Jobs);
  }

  async rememberStart(): Promise<void> {
    await this.jobs.runDue();
    this.restore = await takeSnapshot(this.database, { except: ['console_sessions'] });
  }

  /** Delivers the events as Stripe would, and does all the work that is due at this second. */
  async apply(second: number, events: SandboxEvent[]): Promise<void> {
    if (Math.abs(Date.now() - this.lastBeatMs) > BEAT_EVERY_MS) await this.beat();
    const hasMoved = second !== this.clock.seconds;
    if (hasMoved) await prolongSessions(this.database);
    this.clock.seconds = second;
    const [secret] = this.app.get(Settings).webhookSecrets;
    for (let from = 0; from < events.length; from += EVENTS_AT_ONCE) {
      const replies = await Promise.all(
        events
          .slice(from, from + EVENTS_AT_ONCE)
          .map((event) => deliver(`${this.url}/webhooks/stripe`, secret!, event, second)),
      );
      const refused = replies.find(({ status }) => status !== 200);
      if (refused) throw new Error(`The service refused an event: ${refused.body}`);
    }
    const hasWorked = await this.jobs.runDue();
    if (events.length > 0) {
      const { pending, dead } = await this.app.get(Inbox).counts();
      if (pending + dead > 0) throw new Error(`${pending + dead} events could not be applied.`);
    }
    // The application's handler may ask its caching client about the messages that follow.
    if (hasWorked || hasMoved) await this.flushCaches();
  }

  /** The first second at which a job has work, or else `limit`. */
  async nextDueBy(limit: number): Promise<number> {
    const isDueAt = (second: number): Promise<boolean> =>
      this.clock.pretending(second, () => this.jobs.isAnyDue());
    let [idle, due] = [this.clock.seconds, limit - 1];
    if (due <= idle || !(await isDueAt(due))) return limit;
    while (due - idle > 1) {
      const middle = Math.floor((idle + due) / 2);
      if (await isDueAt(middle)) due = middle;
      else idle = middle;
    }
    return due;
  }

  /** To the service this is a restore from backup, after which it trusts none of its caches. */
  async reset(second: number): Promise<void> {
    this.clock.seconds = second;
    // A heartbeat that is under way would write the old time into the new tables.
    await this.app.get(Heartbeat).beat();
    await this.app.get(Activity).save();
    await this.restore();
    await this.beat();
    await this.flushCaches();
  }

  /** Waits until the service, and every client that caches, answers from the present state. */
  flushCaches(): Promise<void> {
    return this.app.get(ChangeFeed).flush();
  }

  /** A pause between heartbeats looks like downtime, but the stand-in has lost no event in it. */
  private async beat(): Promise<void> {
    this.lastBeatMs = Date.now();
    await this.app.get(Heartbeat).beat();
    await closeGaps(this.database, this.clock.seconds);
  }
}
