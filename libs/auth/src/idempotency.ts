import { applyDecorators, UnprocessableEntityException } from '@nestjs/common';
import { ApiHeader, ApiUnprocessableEntityResponse } from '@nestjs/swagger';
import { takeLock, validIdempotencyKey, type Transaction } from '@ledgerhook/platform';
import equal from 'fast-deep-equal';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { Action } from './audit-log.js';

@Entity('idempotency_keys')
class IdempotencyKey {
  @PrimaryColumn('text') key!: string;
  @PrimaryColumn('text') customer!: string;
  @PrimaryColumn('text') action!: Action;
  /** What the request made or acted on. */
  @Column('text') subject!: string;
  @Column('json') request!: object;
  /** Null for a key that release 0.1.0 stored. */
  @Column('json', { nullable: true }) reply!: object | null;
}

export interface KeyedRequest {
  action: Action;
  customer: string;
  /** Left out where the action creates its subject, since a new grant has no id yet. */
  subject?: string;
  /** All that a repeat must have in common with the first request. Notes may differ. */
  detail: object;
  requestKey: string | undefined;
}

export function TakesIdempotencyKey({ required }: { required: boolean }): MethodDecorator {
  return applyDecorators(
    ApiHeader({
      name: 'Idempotency-Key',
      required,
      description: 'A repeat with the same key is carried out only once.',
      schema: { type: 'string', minLength: 1, maxLength: 255 },
    }),
    ApiUnprocessableEntityResponse({ description: 'The key was used for another request.' }),
  );
}

export function keyReused(): Error {
  return new UnprocessableEntityException('This Idempotency-Key was used for another request.');
}

/** Does the work, unless a request with this key has done it. A repeat gets what the work gave then. */
export async function onceForKey<Reply extends object>(
  tx: Transaction,
  { action, customer, subject, detail, requestKey }: KeyedRequest,
  work: () => Promise<{ subject: string; reply: Reply }>,
): Promise<{ subject: string; reply: Reply | null }> {
  if (requestKey === undefined) return work();
  const identity = { key: validIdempotencyKey(requestKey), customer, action };
  // A repeat that arrives while the first request is still running waits for it here.
  await takeLock(tx, `request ${identity.key}`);
  const earlier = await tx.repository(IdempotencyKey).findOneBy(identity);
  if (!earlier) {
    const done = await work();
    await tx.repository(IdempotencyKey).insert({ ...identity, ...done, request: detail });
    return done;
  }
  const isSame =
    (subject ?? earlier.subject) === earlier.subject &&
    equal(JSON.parse(JSON.stringify(detail)), earlier.request);
  if (!isSame) throw keyReused();
  return { subject: earlier.subject, reply: earlier.reply as Reply | null };
}
