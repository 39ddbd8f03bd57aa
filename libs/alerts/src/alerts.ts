import { Injectable } from '@nestjs/common';
import { groupBy, Log, type Transaction } from '@ledgerhook/platform';
import {
  closeAlerts,
  insertAlerts,
  findOpenAlerts,
  updateMessages,
  type Alert,
  type AlertKey,
  type StoredAlert,
} from './alerts.store.js';
import { isDigestDue, type Digest } from './digest.js';
import { ALERT_KINDS, destinationOf, type AlertKind } from './kinds.js';
import { nextVersion, Outbox, type MessageType } from '@ledgerhook/outbox';
import { loadGroups, takeSummary } from './digests.store.js';

/** A problem that exists now. Without `shouldRaise` it keeps an open alert open, but raises none. */
export type Condition = Alert & { lastEventAt: Date; shouldRaise: boolean };

@Injectable()
export class Alerts {
  constructor(
    private readonly outbox: Outbox,
    private readonly log: Log,
  ) {}

  async raise(tx: Transaction, alerts: readonly Alert[], now: Date): Promise<void> {
    if (alerts.length === 0) return;
    const raised = await insertAlerts(tx, alerts, now);
    const version = nextVersion(0, now);
    await this.announce(
      tx,
      'alert.raised',
      raised.map((alert) => ({ ...alert, version })),
      now,
    );
    tx.afterCommit(() =>
      raised.forEach(({ message, ...alert }) => this.log.warn(message, { alert })),
    );
  }

  async resolve(
    tx: Transaction,
    alerts: readonly AlertKey[],
    now: Date,
    { byOperator = false } = {},
  ): Promise<void> {
    if (alerts.length === 0) return;
    const resolved = await closeAlerts(tx, alerts, byOperator, now);
    const versioned = resolved.map(({ raisedAt, ...alert }) => ({
      ...alert,
      version: nextVersion(raisedAt.getTime(), now),
    }));
    await this.announce(tx, 'alert.resolved', versioned, now);
    tx.afterCommit(() => {
      for (const { id, kind, subject } of resolved)
        this.log.info('An alert is resolved', { alert: { id, kind, subject } });
    });
  }

  /** Raises, updates and resolves the alerts of these kinds to match `conditions`. Needs the `watch` lock. */
  async syncWith(
    tx: Transaction,
    kinds: readonly AlertKind[],
    conditions: readonly Condition[],
    now: Date,
  ): Promise<void> {
    const ended = (await findOpenAlerts(tx, kinds)).filter(
      (open) =>
        !conditions.some(({ kind, subject }) => kind === open.kind && subject === open.subject),
    );
    await this.resolve(tx, ended, now);
    await updateMessages(tx, conditions);
    await this.raise(
      tx,
      conditions.filter(({ shouldRaise }) => shouldRaise),
      now,
    );
  }

  /** One message for each kind that has changed, or is due a reminder. Needs the `watch` lock. */
  async sendDigests(tx: Transaction, now: Date): Promise<void> {
    for (const group of await loadGroups(tx)) {
      if (!isDigestDue(group, now)) continue;
      const { kind, subject, lastVersion } = group;
      const { title, advice } = ALERT_KINDS[kind];
      const version = nextVersion(lastVersion, now);
      const digest: Digest = {
        kind,
        title,
        advice,
        version,
        ...(await takeSummary(tx, group, version, now)),
      };
      const key = `${kind}:${subject}:${version}`;
      await this.outbox.write(
        tx,
        [{ type: 'alert.digest', key, data: digest }],
        now,
        destinationOf(group),
      );
      if (group.hasChanges) continue;
      tx.afterCommit(() =>
        this.log.warn(`Still open: ${title}`, { kind, open: digest.open, advice }),
      );
    }
  }

  private async announce(
    tx: Transaction,
    type: MessageType,
    alerts: (StoredAlert & { version: number })[],
    now: Date,
  ): Promise<void> {
    for (const same of groupBy(alerts, (alert) => destinationOf(alert) ?? 'none').values()) {
      const messages = same.map((data) => ({ type, key: String(data.id), data }));
      await this.outbox.write(tx, messages, now, destinationOf(same[0]!));
    }
  }
}
