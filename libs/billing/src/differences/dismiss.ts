import type { AlertKind, Alerts } from '@ledgerhook/alerts';
import type { Transaction } from '@ledgerhook/platform';
import { Difference } from './difference.entity.js';

interface Dismissal {
  kind: string;
  subject: string;
  note: string;
  /** Keeps the alert from being raised again until its problem recurs. Only resolving an alert promises that. */
  byOperator: boolean;
}

/**
 * A difference and an alert of the same kind and subject are one problem. Whichever of them an
 * operator closes, both are closed here, so that nobody has to deal with it twice.
 */
export async function dismissProblem(
  tx: Transaction,
  alerts: Alerts,
  { kind, subject, note, byOperator }: Dismissal,
  now: Date,
): Promise<void> {
  const open = { kind, objectId: subject, state: 'open' } as const;
  await tx.repository(Difference).update(open, { state: 'dismissed', note, closedAt: now });
  await alerts.resolve(tx, [{ kind: kind as AlertKind, subject }], now, { byOperator });
}
