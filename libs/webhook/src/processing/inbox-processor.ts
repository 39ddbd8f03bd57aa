import { Processor } from '@nestjs/bullmq';
import type { OnModuleInit } from '@nestjs/common';
import { Billing, StripeFetches } from '@ledgerhook/billing';
import {
  Clock,
  Database,
  DatabaseOutage,
  distinct,
  errorText,
  flatMap,
  Log,
  QueueProcessor,
  sumOf,
  takeLock,
  WORKER_OPTIONS,
} from '@ledgerhook/platform';
import { Settings } from '@ledgerhook/settings';
import { InboxMeter } from '../inbox-meter.js';
import { PayloadKeys } from '../payloads/payload-keys.js';
import { loadPayloads } from '../payloads/payloads.store.js';
import { ReadAhead } from '../read-ahead.js';
import { APPLY_EVENTS, EVENTS_QUEUE, StoredEvent } from '../stored-event.js';
import {
  awaitingFetch,
  failed,
  processed,
  type Conclusion,
  type PendingEvent,
} from './conclusions.js';
import { concludeWithoutPayload, planEvent, type EventPlan } from './event-plan.js';
import { conclude, loadPending } from './event-states.store.js';
import {
  claimBatches,
  deleteClaimed,
  dueBatches,
  dueIsolatedBatches,
  insertBatches,
  PENDING_BATCHES,
  type ClaimedBatch,
} from './pending-batches.store.js';
import { deferred, floodsAmong, isolated } from './regroup.js';

const APPLY_ISOLATED_EVENTS = 'apply-isolated-events';
const CRASHED = 'The worker stopped while it was applying this event alone.';

/** Applies pending batches of events. A batch that fails is split until the bad event is alone. */
@Processor(EVENTS_QUEUE, WORKER_OPTIONS)
export class InboxProcessor extends QueueProcessor implements OnModuleInit {
  /** Claims that an outage interrupted. Unless they are released, they will look like a crash. */
  private interrupted: ClaimedBatch[] = [];

  constructor(
    private readonly database: Database,
    private readonly billing: Billing,
    private readonly fetches: StripeFetches,
    private readonly readAhead: ReadAhead,
    private readonly meter: InboxMeter,
    private readonly keys: PayloadKeys,
    private readonly settings: Settings,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    super();
  }

  onModuleInit(): void {
    this.jobs.register<number>({
      queue: EVENTS_QUEUE,
      name: APPLY_EVENTS,
      due: () => dueBatches(this.clock),
      handle: async (ids) => ({ events: await this.handle(ids) }),
    });
    this.jobs.register<number>({
      queue: EVENTS_QUEUE,
      name: APPLY_ISOLATED_EVENTS,
      due: () => dueIsolatedBatches(this.clock),
      handle: async (ids) => {
        let events = 0;
        for (const id of ids) if (!this.jobs.isStopping) events += await this.handle([id]);
        return { events };
      },
    });
  }

  /** Gives the number of events that it claimed. */
  private async handle(ids: number[]): Promise<number> {
    await this.releaseInterrupted();
    const claims = await claimBatches(this.database, this.clock, ids);
    try {
      for (const claim of claims) if (claim.wasAbandoned) await this.recoverFromCrash(claim);
      await this.applyOrSplit(claims.filter(({ wasAbandoned }) => !wasAbandoned));
    } catch (error) {
      this.interrupted.push(...claims);
      // If the database is still down, the next job releases them.
      await this.releaseInterrupted().catch(() => {});
      throw error;
    }
    return sumOf(claims, ({ seqs }) => seqs.length);
  }

  private async releaseInterrupted(): Promise<void> {
    const claims = [...this.interrupted];
    const releases = claims.map((claim) => PENDING_BATCHES.postponed(claim));
    await PENDING_BATCHES.release(this.database, this.clock, releases);
    this.interrupted = this.interrupted.filter((claim) => !claims.includes(claim));
  }

  /** Any event of the job may have killed the worker, so a crash counts only for one that was alone. */
  private async recoverFromCrash(claim: ClaimedBatch): Promise<void> {
    const events = await loadPending(this.database, claim.seqs);
    if (events.length > 1 || !claim.isIsolated) return this.split([claim], events, 1);
    const { failures, retryInMs } = PENDING_BATCHES.failed(claim);
    await this.recordFailure(claim, failed(events[0]!, CRASHED, retryInMs), failures);
  }

  private async applyOrSplit(claims: ClaimedBatch[]): Promise<void> {
    if (claims.length === 0) return;
    const events = await this.load(claims);
    try {
      await this.apply(claims, events);
    } catch (error) {
      if (error instanceof DatabaseOutage) throw error;
      if (events.length > 1) return this.split(claims, events, Math.ceil(events.length / 2));
      await this.recordFailure(
        claims[0]!,
        failed(events[0]!, errorText(error)),
        claims[0]!.failures,
      );
    }
  }

  private async load(claims: ClaimedBatch[]): Promise<PendingEvent[]> {
    const kept = claims.map(({ receipt }) => this.readAhead.take(receipt));
    const others = claims.flatMap(({ seqs }, index) => (kept[index] ? [] : seqs));
    const loaded = await loadPending(this.database, others);
    return loaded.concat(...distinct(kept)).sort((a, b) => a.seq - b.seq);
  }

  private async apply(claims: ClaimedBatch[], events: PendingEvent[]): Promise<void> {
    const floods = floodsAmong(events, claims);
    const allPlans = await this.plan(events.filter((event) => !floods.has(event)));
    const conclusions = await this.database.transaction(async (tx) => {
      await takeLock(tx, 'apply');
      // Deleting them first locks the rows, so nobody takes a slow transaction for a crash.
      const ours = await deleteClaimed(tx, claims);
      const plans = allPlans.filter(({ event }) => ours.has(event.seq));
      const verdicts = await this.billing.apply(
        tx,
        flatMap(plans, (plan) => ('observations' in plan ? plan.observations : [])),
      );
      await this.fetches.request(tx, distinct(plans.map((plan) => plan.fetchRequest)));
      const ended = plans.map((plan) => {
        if ('conclusion' in plan) return plan.conclusion;
        const verdict = verdicts.get(plan.observations[0]!)!;
        return verdict.awaitsFetch ? awaitingFetch(plan.event) : processed(plan.event, verdict);
      });
      await conclude(tx, this.clock, ended);
      await insertBatches(tx, this.clock, deferred([...floods].filter(({ seq }) => ours.has(seq))));
      this.meter.concluded(tx, ended);
      return ended;
    });
    for (const conclusion of conclusions)
      if (conclusion.outcome === 'failed' || this.log.isDebugging) await this.report(conclusion);
  }

  private async plan(events: PendingEvent[]): Promise<EventPlan[]> {
    const unparsed = events.filter(({ contents }) => !contents).map(({ seq }) => seq);
    const payloads = await loadPayloads(this.database, this.keys, unparsed);
    const plans: EventPlan[] = [];
    for (const event of events) {
      const found = event.contents ?? payloads.get(event.seq)!;
      if ('observations' in found)
        plans.push({ event, observations: found.observations, fetchRequest: found.fetchRequest });
      else if (Buffer.isBuffer(found)) plans.push(planEvent(event, found, this.settings));
      else {
        const { attempts } = await this.stored(event);
        plans.push({ event, conclusion: concludeWithoutPayload(event, found, attempts) });
      }
    }
    return plans;
  }

  private async split(claims: ClaimedBatch[], events: PendingEvent[], size: number): Promise<void> {
    await this.database.transaction(async (tx) => {
      const ours = await deleteClaimed(tx, claims);
      await insertBatches(
        tx,
        this.clock,
        isolated(
          events.filter(({ seq }) => ours.has(seq)),
          size,
        ),
      );
    });
    this.jobs.enqueueDue(APPLY_ISOLATED_EVENTS);
  }

  private async recordFailure(
    claim: ClaimedBatch,
    failure: Conclusion,
    crashes: number,
  ): Promise<void> {
    const isRecorded = await this.database.transaction(async (tx) => {
      if ((await deleteClaimed(tx, [claim])).size === 0) return false;
      await conclude(tx, this.clock, [failure], { isIsolated: true, crashes });
      this.meter.concluded(tx, [failure]);
      return true;
    });
    if (isRecorded) await this.report(failure);
  }

  private async report({ event, state, outcome, reason }: Conclusion): Promise<void> {
    const { eventId } = await this.stored(event);
    if (outcome !== 'failed')
      return this.log.debug('An event was handled', { eventId, state, outcome });
    const message =
      state === 'dead' ? 'An event is dead' : 'An event failed and will be tried again';
    this.log.warn(message, { eventId, error: reason });
  }

  private stored({ seq }: PendingEvent): Promise<StoredEvent> {
    return this.database.repository(StoredEvent).findOneByOrFail({ id: seq });
  }
}
