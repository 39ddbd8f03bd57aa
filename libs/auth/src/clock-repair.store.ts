import type { Transaction } from '@ledgerhook/platform';
import { MoreThan } from 'typeorm';
import { SESSION_SECONDS, StoredSession } from './console-sessions.js';
import { RateLimitedCall } from './rate-limits.js';
import { SignInTries } from './sign-in-tries.store.js';

/** After a clock was ahead: tries from the future would never age, and sessions would last too long. */
export async function repairAuthTimes(tx: Transaction, now: Date): Promise<void> {
  const expiresAt = new Date(now.getTime() + SESSION_SECONDS * 1000);
  await tx.repository(RateLimitedCall).delete({ at: MoreThan(now) });
  await tx.repository(SignInTries).update({ firstAt: MoreThan(now) }, { firstAt: now });
  await tx.repository(StoredSession).update({ expiresAt: MoreThan(expiresAt) }, { expiresAt });
}
