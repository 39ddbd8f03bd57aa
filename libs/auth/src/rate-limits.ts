import { takeLock, type Transaction } from '@ledgerhook/platform';
import { Column, Entity, LessThanOrEqual, PrimaryGeneratedColumn } from 'typeorm';

@Entity('rate_limited_calls')
export class RateLimitedCall {
  @PrimaryGeneratedColumn('identity', { type: 'bigint' }) id!: number;
  @Column('text') action!: string;
  @Column('text') subject!: string;
  @Column('timestamptz') at!: Date;
}

export interface RateLimit {
  action: string;
  windowMs: number;
  forOneSubject: number;
  inAll: number;
}

/** Counts a call, or says false if it is over the limit. The count holds over all processes. */
export async function isWithinLimit(
  tx: Transaction,
  { action, windowMs, forOneSubject, inAll }: RateLimit,
  subject: string,
  now: Date,
): Promise<boolean> {
  await takeLock(tx, `rate limit ${action}`);
  const calls = tx.repository(RateLimitedCall);
  await calls.delete({ action, at: LessThanOrEqual(new Date(now.getTime() - windowMs)) });
  const recent = await calls.findBy({ action });
  const ofSubject = recent.filter((call) => call.subject === subject);
  if (recent.length >= inAll || ofSubject.length >= forOneSubject) return false;
  await calls.insert({ action, subject, at: now });
  return true;
}
