import { Processor } from '@nestjs/bullmq';
import type { OnModuleInit } from '@nestjs/common';
import { StripeFetches, type FetchRequest } from '@ledgerhook/billing';
import { Alerts } from '@ledgerhook/alerts';
import {
  awaitAll,
  Clock,
  Database,
  DatabaseOutage,
  DAY_SECONDS,
  errorText,
  Log,
  QueueProcessor,
  takeLock,
  WORKER_OPTIONS,
} from '@ledgerhook/platform';
import {
  cancelSubscription,
  createRefund,
  getSubscription,
  listRefunds,
  StripeApi,
  StripeOutage,
  StripeRefusal,
  type Payment,
} from '@ledgerhook/stripe';
import { KeyPermissions } from './availability.js';
import {
  cancelled,
  failure,
  findRefund,
  isCancelled,
  refunded,
  type StripeOutcome,
} from './outcomes.js';
import { alertSubjectOf, failureAlert } from './operation-alerts.js';
import {
  claimOperations,
  finishOperation,
  markSending,
  retryOperation,
  dueOperations,
  type ClaimedOperation,
  type StripeOperation,
} from './operations.store.js';

export const ACTIONS_QUEUE = 'stripe-actions';

const AT_ONCE = 4;
const KEY_LIFE_MS = DAY_SECONDS * 1000;

function paymentOf({ objectType, request, account }: StripeOperation): Payment {
  return { type: objectType as Payment['type'], id: request.objectId, account };
}

/**
 * Carries out refunds and cancellations, each exactly once. Every attempt first checks at Stripe
 * whether it is done already, because an idempotency key expires, or may replay a 500. The key
 * covers what that check cannot see: an earlier call that is still in flight.
 */
@Processor(ACTIONS_QUEUE, WORKER_OPTIONS)
export class ActionProcessor extends QueueProcessor implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly api: StripeApi,
    private readonly fetches: StripeFetches,
    private readonly permissions: KeyPermissions,
    private readonly alerts: Alerts,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    super();
  }

  onModuleInit(): void {
    if (!this.api.hasKey) return;
    this.jobs.register<number>({
      queue: ACTIONS_QUEUE,
      name: 'retry-stripe-actions',
      due: () => dueOperations(this.clock, AT_ONCE),
      handle: (ids) => this.attemptAll(ids),
    });
  }

  /** The first attempt is made in the operator's request, and later ones by a job. */
  async attempt(operation: ClaimedOperation): Promise<void> {
    try {
      const outcome = (await this.checkBeforeWriting(operation)) ?? (await this.write(operation));
      if (outcome) await this.finish(operation, outcome);
    } catch (error) {
      if (error instanceof DatabaseOutage) throw error;
      await this.retryLater(operation, error);
    }
  }

  private async attemptAll(ids: number[]): Promise<{ attempted: number }> {
    const due = await claimOperations(this.database, this.clock, ids);
    await awaitAll(due.map((operation) => this.attempt(operation)));
    return { attempted: due.length };
  }

  /** If Stripe refuses the check after a write was sent, that write may have worked, so we retry. */
  private checkBeforeWriting(operation: ClaimedOperation): Promise<StripeOutcome | null> {
    return this.check(operation).catch((error: unknown) => {
      if (error instanceof StripeRefusal && !operation.firstSentAt) return failure(error.message);
      throw error;
    });
  }

  private async check(operation: ClaimedOperation): Promise<StripeOutcome | null> {
    const { request, account } = operation;
    if (request.kind === 'refund') {
      return findRefund(operation, await listRefunds(this.api, paymentOf(operation)));
    }
    const subscription = await getSubscription(this.api, request.objectId, account);
    return isCancelled(subscription, request.when) ? cancelled(request.objectId) : null;
  }

  /** Returns null if a later attempt has taken over. */
  private async write(operation: ClaimedOperation): Promise<StripeOutcome | null> {
    const { request, account, idempotencyKey, firstSentAt } = operation;
    const isOurs = await this.database.transaction((tx) => markSending(tx, this.clock, operation));
    if (!isOurs) return null;
    try {
      if (request.kind === 'refund')
        return refunded(
          await createRefund(this.api, paymentOf(operation), request.amount, idempotencyKey),
        );
      await cancelSubscription(this.api, request.objectId, account, request.when, idempotencyKey);
      return cancelled(request.objectId);
    } catch (error) {
      if (!(error instanceof StripeRefusal)) throw error;
      if (error.status === 401 || error.status === 403) {
        this.permissions.forget();
        // Stripe sends these before it looks up the idempotency key, so an earlier call may have worked.
        if (firstSentAt && this.clock.nowMs() - firstSentAt.getTime() < KEY_LIFE_MS) throw error;
      }
      // The SDK repeats a call whose connection closed. The first may have worked, so check again.
      return (await this.check(operation)) ?? failure(error.message);
    }
  }

  /** The fetch requests commit with the outcome, so the mirror is updated even if this process dies. */
  private async finish(operation: ClaimedOperation, outcome: StripeOutcome): Promise<void> {
    const { request, account } = operation;
    const about = (
      type: FetchRequest['type'],
      objectId: string | null | undefined,
    ): FetchRequest[] => (objectId ? [{ type, objectId, account, reason: 'own_action' }] : []);
    const fetchRequests =
      request.kind === 'cancel'
        ? about('subscription', outcome.resultId)
        : [...about('refund', outcome.resultId), ...about('charge', outcome.charge)];
    await this.database.transaction(async (tx) => {
      await takeLock(tx, 'apply');
      await this.fetches.request(tx, fetchRequests);
      const now = this.clock.now();
      if (!(await finishOperation(tx, this.clock, operation, outcome))) return;
      const subject = alertSubjectOf(operation);
      if (outcome.error) await this.alerts.raise(tx, [failureAlert(operation, outcome.error)], now);
      else await this.alerts.resolve(tx, [{ kind: 'action_failed', subject }], now);
    });
  }

  private async retryLater(operation: ClaimedOperation, cause: unknown): Promise<void> {
    const error = errorText(cause);
    // Stripe replays a 500 for a day. A cancellation cannot happen twice, so it need not wait; a
    // refund keeps its key, since Stripe may yet complete the call that failed.
    const needsNewKey =
      operation.request.kind === 'cancel' && cause instanceof StripeOutage && cause.status === 500;
    await retryOperation(this.database, this.clock, operation, { error, needsNewKey });
    this.log.warn('An action at Stripe is still pending', { operationId: operation.id, error });
  }
}
