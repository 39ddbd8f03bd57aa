import type { AlertKind } from '@ledgerhook/alerts';
import type { DeliveryStats } from '@ledgerhook/outbox';
import { HOUR_SECONDS } from '@ledgerhook/platform';
import type { Settings } from '@ledgerhook/settings';
import type { DifferenceStats } from '@ledgerhook/reporting';
import type { InboxStats } from '@ledgerhook/webhook';
import { CronExpressionParser } from 'cron-parser';

/** A run may take this long before it counts as missed. */
const RUN_ALLOWANCE_MS = 6 * HOUR_SECONDS * 1000;

/** The state of the whole installation, for both the alerts and the metrics. */
export interface Stats {
  inbox: InboxStats;
  outbox: DeliveryStats[];
  differences: DifferenceStats;
  alerts: { kind: AlertKind; count: number }[];
  installedAt: Date;
  lastReconciledAt: Date | null;
}

/** Since when the latest scheduled run has been overdue. Null if a run has completed since it was due. */
export function missedRunAt(
  { installedAt, lastReconciledAt }: Stats,
  { stripeKey, reconciliation }: Pick<Settings, 'stripeKey' | 'reconciliation'>,
  now: Date,
): Date | null {
  if (stripeKey === null || reconciliation === null) return null;
  const currentDate = new Date(now.getTime() - RUN_ALLOWANCE_MS);
  const dueAt = CronExpressionParser.parse(reconciliation.cron, {
    currentDate,
    tz: reconciliation.timeZone,
  })
    .prev()
    .toDate();
  return (lastReconciledAt ?? installedAt) < dueAt
    ? new Date(dueAt.getTime() + RUN_ALLOWANCE_MS)
    : null;
}
