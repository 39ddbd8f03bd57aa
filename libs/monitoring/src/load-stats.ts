import { countOpenAlerts } from '@ledgerhook/alerts';
import { loadDeliveryStats } from '@ledgerhook/outbox';
import type { Transaction } from '@ledgerhook/platform';
import { lastReconciledAt } from '@ledgerhook/reconciliation';
import { loadDifferenceStats } from '@ledgerhook/reporting';
import { installedAt } from '@ledgerhook/schema';
import { loadInboxStats } from '@ledgerhook/webhook';
import type { Stats } from './stats.js';

/** Each query reads only what is pending, dead or open, so none gets slower as the history grows. */
export async function loadStats(tx: Transaction): Promise<Stats> {
  return {
    inbox: await loadInboxStats(tx),
    outbox: await loadDeliveryStats(tx),
    differences: await loadDifferenceStats(tx),
    alerts: await countOpenAlerts(tx),
    installedAt: await installedAt(tx),
    lastReconciledAt: await lastReconciledAt(tx),
  };
}
