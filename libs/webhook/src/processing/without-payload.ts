import type { Database } from '@ledgerhook/platform';
import type { Unavailable } from '../payloads/payload-keys.js';
import { lastRuleOf } from '../payloads/payloads.store.js';
import { failed, ignored, processed, type Conclusion, type EventRef } from './conclusions.js';

/** A missing key is retried, since another process may have it. A removed payload changes nothing. */
export async function concludeWithoutPayload(
  database: Database,
  event: EventRef,
  { cause, reason }: Unavailable,
  now: Date,
): Promise<Conclusion> {
  if (cause !== 'removed') return failed(event, reason, now, Math.random());
  const rule = await lastRuleOf(database, event.seq);
  if (rule === null) return ignored(event, 'payload_removed', now);
  const caveat = `${reason} Its facts are in already; to read Stripe afresh, reconcile the customer.`;
  return processed(event, { outcome: 'repeated', rule, caveat }, now);
}
