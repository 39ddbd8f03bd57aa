import {
  pageOf,
  type Database,
  type Page,
  type PageQuery,
  type Queryable,
  type Transaction,
} from '@ledgerhook/platform';
import { Column, Entity, In, IsNull, PrimaryColumn } from 'typeorm';
import { URGENT_KINDS, type AlertKind } from './kinds.js';

/** Something that needs a person. One is open at a time for a kind and a subject. */
export interface Alert {
  kind: AlertKind;
  /** The id of the Stripe object that it is about, or the name of a part of the service. */
  subject: string;
  customer: string | null;
  message: string;
  /** When the problem last occurred. If set, it decides whether a resolved alert is raised again. */
  lastEventAt?: Date;
}

export type AlertKey = Pick<Alert, 'kind' | 'subject'>;
export interface AlertChanges {
  raised: Alert[];
  resolved: AlertKey[];
}

export type StoredAlert = Alert & { id: number };

@Entity('alerts')
export class AlertRecord implements Alert {
  @PrimaryColumn('bigint') id!: number;
  @Column('text') kind!: AlertKind;
  @Column('text') subject!: string;
  @Column('text', { nullable: true }) customer!: string | null;
  @Column('text') message!: string;
  @Column('timestamptz') raisedAt!: Date;
  @Column('timestamptz', { nullable: true }) resolvedAt!: Date | null;
}

/**
 * Skips an alert that an operator has resolved, unless the problem has occurred since or its message
 * differs. Otherwise the next event about the same object would raise it again.
 */
export function insertAlerts(
  tx: Transaction,
  alerts: readonly Alert[],
  now: Date,
): Promise<StoredAlert[]> {
  return tx.query(
    `INSERT INTO ledgerhook.alerts (kind, subject, customer, message, raised_at)
     SELECT kind, subject, customer, message, $2 FROM json_to_recordset($1)
       AS alert(kind text, subject text, customer text, message text, "lastEventAt" timestamptz)
     WHERE NOT EXISTS (SELECT FROM ledgerhook.alerts closed
       WHERE closed.by_operator AND closed.subject = alert.subject AND closed.kind = alert.kind
         AND coalesce(closed.resolved_at >= "lastEventAt", closed.message = alert.message))
     ON CONFLICT (subject, kind) WHERE resolved_at IS NULL DO NOTHING
     RETURNING id, kind, subject, customer, message`,
    [JSON.stringify(alerts), now],
  );
}

export async function updateMessages(tx: Transaction, alerts: readonly Alert[]): Promise<void> {
  if (alerts.length === 0) return;
  await tx.query(
    `UPDATE ledgerhook.alerts SET message = fresh.message
     FROM json_to_recordset($1) AS fresh(kind text, subject text, message text)
     WHERE alerts.subject = fresh.subject AND alerts.kind = fresh.kind AND resolved_at IS NULL
       AND alerts.message <> fresh.message`,
    [JSON.stringify(alerts)],
  );
}

export function closeAlerts(
  tx: Transaction,
  alerts: readonly AlertKey[],
  byOperator: boolean,
  now: Date,
): Promise<(StoredAlert & { raisedAt: Date })[]> {
  return tx.query(
    `UPDATE ledgerhook.alerts SET resolved_at = $2, by_operator = $3
     FROM json_to_recordset($1) AS ended(kind text, subject text)
     WHERE alerts.subject = ended.subject AND alerts.kind = ended.kind AND resolved_at IS NULL
     RETURNING id, alerts.kind, alerts.subject, customer, message, raised_at AS "raisedAt"`,
    [JSON.stringify(alerts), now, byOperator],
  );
}

export function findOpenAlerts(database: Queryable, kinds: readonly AlertKind[]): Promise<Alert[]> {
  return database.repository(AlertRecord).find({
    select: { kind: true, subject: true, customer: true, message: true },
    where: { kind: In(kinds), resolvedAt: IsNull() },
    order: { subject: 'ASC' },
  });
}

// An alert's rank is its id, plus this if it is urgent. So one number serves as the cursor.
const URGENT_RANK = 1e14;

/** The urgent ones first, and then the others, each newest first. */
export async function pageOfOpenAlerts(
  database: Database,
  { cursor, limit }: PageQuery,
): Promise<Page<AlertRecord>> {
  const rows = await database.query<AlertRecord & { rank: number }>(
    `SELECT id, kind, subject, customer, message, raised_at AS "raisedAt", resolved_at AS "resolvedAt", rank
     FROM ledgerhook.alerts, LATERAL (SELECT id + CASE WHEN kind = ANY($1) THEN ${URGENT_RANK} ELSE 0 END AS rank) ranked
     WHERE resolved_at IS NULL AND rank < $2 ORDER BY rank DESC LIMIT $3`,
    [URGENT_KINDS, cursor ?? Number.MAX_SAFE_INTEGER, limit + 1],
  );
  const { data, nextCursor } = pageOf(rows, limit, ({ rank }) => rank);
  return { data: data.map(({ rank: _, ...alert }) => alert), nextCursor };
}

export function findAlert(tx: Transaction, id: number): Promise<AlertRecord | null> {
  return tx.repository(AlertRecord).findOneBy({ id });
}

export function countOpenAlerts(
  database: Queryable,
): Promise<{ kind: AlertKind; count: number }[]> {
  return database.query(
    'SELECT kind, count(*) FROM ledgerhook.alerts WHERE resolved_at IS NULL GROUP BY 1',
  );
}
