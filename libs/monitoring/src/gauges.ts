import { ALERT_KINDS } from '@ledgerhook/alerts';
import { Gauge, Registry } from 'prom-client';
import { sumOf } from '@ledgerhook/platform';
import type { Stats } from './stats.js';

/** Without stats only `database_up` is reported, because a stale number or a zero would look healthy. */
export function gaugesOf(stats: Stats | null, isRunOverdue: boolean, now: Date): Registry {
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `ledgerhook_${name}`, help, labelNames, registers: [registry] });

  gauge('database_up', 'Whether the database answered in time.').set(Number(stats !== null));
  if (!stats) return registry;
  const { inbox, outbox, differences, alerts, lastReconciledAt } = stats;

  const queue = (
    name: string,
    things: string,
    parts: Pick<Stats['inbox'], 'pending' | 'dead' | 'waitingSince'>[],
  ): void => {
    const size = gauge(`${name}_${things}`, `The ${things} that are pending or dead.`, 'state');
    for (const state of ['pending', 'dead'] as const) {
      size.set(
        { state },
        sumOf(parts, (part) => part[state]),
      );
    }
    const ages = parts.map(({ waitingSince }) => now.getTime() - (waitingSince ?? now).getTime());
    gauge(
      `${name}_oldest_pending_age_seconds`,
      `The age of the oldest of the pending ${things}.`,
    ).set(Math.max(0, ...ages) / 1000);
  };
  queue('inbox', 'events', [inbox]);
  queue('outbox', 'deliveries', outbox);
  gauge('inbox_failing_events', 'Pending events that have failed more than once.').set(
    inbox.retrying,
  );
  gauge('open_differences', 'Differences from Stripe or the bank that are open.').set(
    differences.open,
  );
  gauge(
    'reconciliation_last_success_timestamp_seconds',
    'When the last whole run completed; 0 if none has.',
  ).set((lastReconciledAt?.getTime() ?? 0) / 1000);
  gauge(
    'reconciliation_overdue',
    "Whether a run of this process's schedule is over 6 hours late.",
  ).set(Number(isRunOverdue));
  const open = gauge('open_alerts', "Ledgerhook's own alerts that are open.", 'kind');
  for (const kind of Object.keys(ALERT_KINDS)) open.set({ kind }, 0);
  for (const { kind, count } of alerts) open.set({ kind }, count);
  return registry;
}
