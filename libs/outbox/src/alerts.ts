import { Injectable } from '@nestjs/common';
import { Log, type Transaction } from '@ledgerhook/platform';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import { nextVersion, writeMessages, type Message } from './outbox.store.js';

export type AlertKind =
  | 'unmapped_price'
  | 'unknown_status'
  | 'debit_failed'
  | 'paid_without_access'
  | 'needs_stripe_key'
  | 'payout_failed'
  | 'payout_missing'
  | 'payout_sum_mismatch'
  | 'access_repaired'
  | 'access_without_payment'
  | 'dispute_open'
  | 'missing_at_stripe';

/** Something that needs a person. One is open at a time for a kind and a subject. */
export interface Alert {
  kind: AlertKind;
  /** The id of the Stripe object that it is about. */
  subject: string;
  customer: string | null;
  message: string;
}

@Entity('alerts')
export class AlertRecord implements Alert {
  @PrimaryColumn('bigint') id!: number;
  @Column('text') kind!: AlertKind;
  @Column('text') subject!: string;
  @Column('text', { nullable: true }) customer!: string | null;
  @Column('text') message!: string;
  @Column('timestamptz', { name: 'raised_at' }) raisedAt!: Date;
  @Column('timestamptz', { name: 'resolved_at', nullable: true }) resolvedAt!: Date | null;
}

type StoredAlert = Alert & { id: number };

@Injectable()
export class Alerts {
  constructor(private readonly log: Log) {}

  async raise(tx: Transaction, alerts: readonly Alert[], now: Date): Promise<void> {
    if (alerts.length === 0) return;
    const raised = await tx.query<StoredAlert>(
      `INSERT INTO ledgerhook.alerts (kind, subject, customer, message, raised_at)
       SELECT kind, subject, customer, message, $2
       FROM json_to_recordset($1) AS alert(kind text, subject text, customer text, message text)
       ON CONFLICT (subject, kind) WHERE resolved_at IS NULL DO NOTHING
       RETURNING id, kind, subject, customer, message`,
      [JSON.stringify(alerts), now],
    );
    const version = nextVersion(0, now);
    const messages = raised.map((alert) => message('alert.raised', { ...alert, version }));
    await writeMessages(tx, messages, now);
    tx.afterCommit(() =>
      raised.forEach(({ message, ...alert }) => this.log.warn(message, { alert })),
    );
  }

  async resolve(
    tx: Transaction,
    alerts: readonly Pick<Alert, 'kind' | 'subject'>[],
    now: Date,
  ): Promise<void> {
    if (alerts.length === 0) return;
    const resolved = await tx.query<StoredAlert & { raisedAt: Date }>(
      `UPDATE ledgerhook.alerts SET resolved_at = $2
       FROM json_to_recordset($1) AS ended(kind text, subject text)
       WHERE alerts.subject = ended.subject AND alerts.kind = ended.kind AND resolved_at IS NULL
       RETURNING id, alerts.kind, alerts.subject, customer, message, raised_at AS "raisedAt"`,
      [JSON.stringify(alerts), now],
    );
    const messages = resolved.map(({ raisedAt, ...alert }) =>
      message('alert.resolved', { ...alert, version: nextVersion(raisedAt.getTime(), now) }),
    );
    await writeMessages(tx, messages, now);
  }
}

function message(type: Message['type'], data: StoredAlert & { version: number }): Message {
  return { type, key: String(data.id), data };
}
