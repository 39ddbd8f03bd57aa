import { ERASED_NOTE } from '@ledgerhook/auth';
import {
  byId,
  WorkTable,
  type Claim,
  type Clock,
  type Queryable,
  type Transaction,
} from '@ledgerhook/platform';
import type { CancelWhen } from '@ledgerhook/stripe';
import { Column, Entity, In, IsNull, PrimaryColumn } from 'typeorm';
import type { StripeOutcome } from './outcomes.js';

export type OperationState = 'pending' | 'succeeded' | 'failed';

/** What an operator asked for. A repeated Idempotency-Key must come with the same request. */
export type OperationRequest = { objectId: string; note: string } & (
  { kind: 'cancel'; when: CancelWhen } | { kind: 'refund'; amount: number | null }
);

/** A write at Stripe. It is committed, with its idempotency key, before any call is made. */
@Entity('stripe_operations')
export class StripeOperation {
  @PrimaryColumn('bigint') id!: number;
  @Column('text') requestKey!: string;
  @Column('json') request!: OperationRequest;
  @Column('text') objectType!: 'subscription' | 'charge' | 'payment_intent';
  /** A payment, or a subscription and when to cancel it. A target has one pending operation at most. */
  @Column('text') target!: string;
  @Column('text') account!: string;
  @Column('text', { nullable: true }) customer!: string | null;
  @Column('bigint', { nullable: true }) amount!: number | null;
  @Column('text', { nullable: true }) currency!: string | null;
  @Column('text') operator!: string;
  @Column('uuid') idempotencyKey!: string;
  @Column('text') state!: OperationState;
  /** From this time on, Stripe may have carried it out. */
  @Column('timestamptz', { nullable: true }) firstSentAt!: Date | null;
  @Column('text', { nullable: true }) resultId!: string | null;
  @Column('text', { nullable: true }) error!: string | null;
  @Column('timestamptz') requestedAt!: Date;
  @Column('timestamptz', { nullable: true }) finishedAt!: Date | null;
}

export type NewOperation = Pick<
  StripeOperation,
  | 'request'
  | 'target'
  | 'objectType'
  | 'account'
  | 'customer'
  | 'amount'
  | 'currency'
  | 'operator'
  | 'requestKey'
>;

export type ClaimedOperation = StripeOperation &
  Claim<number> & {
    /** Set only in the operator's own request. Whatever a job claims may have been tried before. */
    isFirstAttempt?: true;
  };

const OPERATIONS = new WorkTable<number>({
  table: 'ledgerhook.stripe_operations',
  id: { column: 'id', type: 'bigint' },
  dueAt: 'due_at',
  failures: 'attempts',
  leaseMs: 20_000,
  // `attempts` starts at 1, so the first wait is twice `firstMs`. An operation is never given up.
  retry: { firstMs: 500, mostMs: 900_000 },
});

export function dueOperations(clock: Clock, limit: number): string {
  return OPERATIONS.due(clock, limit, { where: `state = 'pending'` });
}

export async function claimOperations(
  database: Queryable,
  clock: Clock,
  ids: readonly number[],
): Promise<ClaimedOperation[]> {
  const claims = byId(await OPERATIONS.claim(database, clock, ids));
  const operations = await database
    .repository(StripeOperation)
    .findBy({ id: In([...claims.keys()]), state: 'pending' });
  return operations.map((operation) => Object.assign(operation, claims.get(operation.id)!));
}

/** Stores it, claimed for its first attempt. Returns nothing if its key or its target is taken. */
export async function insertOperation(
  tx: Transaction,
  clock: Clock,
  operation: NewOperation,
): Promise<ClaimedOperation | undefined> {
  const [row] = await tx.query<{ id: number }>(
    `INSERT INTO ledgerhook.stripe_operations (request_key, target, request, object_type, account,
       customer, amount, currency, operator, requested_at, due_at)
     SELECT *, $2, '-infinity' FROM json_to_record($1) AS new("requestKey" text, target text, request json,
       "objectType" text, account text, customer text, amount bigint, currency text, operator text)
     ON CONFLICT DO NOTHING RETURNING id`,
    [JSON.stringify(operation), clock.now()],
  );
  if (!row) return undefined;
  const [claimed] = await claimOperations(tx, clock, [row.id]);
  return Object.assign(claimed!, { isFirstAttempt: true as const });
}

export function findOperation(
  database: Queryable,
  where: { id: number } | { requestKey: string },
): Promise<StripeOperation | null> {
  return database.repository(StripeOperation).findOneBy(where);
}

/** Oldest first. */
export function loadPendingOperations(tx: Transaction): Promise<StripeOperation[]> {
  return tx.repository(StripeOperation).find({
    where: { state: 'pending' },
    order: { requestedAt: 'ASC', id: 'ASC' },
  });
}

/** False if a later attempt has taken over, in which case what this one saw at Stripe is stale. */
export async function markSending(
  tx: Transaction,
  clock: Clock,
  operation: ClaimedOperation,
): Promise<boolean> {
  if (!(await OPERATIONS.renew(tx, clock, operation))) return false;
  await tx
    .repository(StripeOperation)
    .update({ id: operation.id, firstSentAt: IsNull() }, { firstSentAt: clock.now() });
  return true;
}

export async function retryOperation(
  database: Queryable,
  clock: Clock,
  operation: ClaimedOperation,
  failure: { error: string; needsNewKey: boolean },
): Promise<void> {
  await OPERATIONS.release(database, clock, [{ ...OPERATIONS.failed(operation), ...failure }], {
    fields: 'error text, "needsNewKey" boolean',
    set: `error = released.error,
      idempotency_key = CASE WHEN "needsNewKey" THEN gen_random_uuid() ELSE idempotency_key END`,
  });
}

/**
 * Any attempt may record a success. Only the latest may record a failure, because a later attempt
 * may be calling Stripe just now. Returns whether the outcome was recorded.
 */
export async function finishOperation(
  tx: Transaction,
  clock: Clock,
  operation: ClaimedOperation,
  outcome: StripeOutcome,
): Promise<boolean> {
  const release = { ...OPERATIONS.done(operation), ...outcome, at: clock.now() };
  const finished = await OPERATIONS.release(tx, clock, [release], {
    fields: 'state text, "resultId" text, error text, amount bigint, at timestamptz',
    set: `state = released.state, result_id = "resultId", error = released.error,
      amount = coalesce(released.amount, work.amount), finished_at = released.at`,
    countsWithoutLease: `released.state = 'succeeded' AND work.state <> 'succeeded'`,
  });
  return finished.length > 0;
}

/** Erases the notes of the operations about these customers or Stripe objects. */
export async function eraseFromStripeActions(
  tx: Transaction,
  ids: readonly string[],
  kept: readonly string[],
): Promise<void> {
  await tx.query(
    `UPDATE ledgerhook.stripe_operations SET request = jsonb_set(request::jsonb, '{note}', to_jsonb($2::text))::json
     WHERE (customer = ANY($1) OR request ->> 'objectId' = ANY($1)) AND request ->> 'note' <> $2
       AND request ->> 'objectId' <> ALL($3)`,
    [ids, ERASED_NOTE, kept],
  );
}
