import type { Transaction } from '@ledgerhook/platform';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { Group, Summary } from './digest.js';
import { DELIVERY_KINDS, type AlertKind } from './kinds.js';

const EXAMPLES = 5;

/** The last digest that was sent about a group of alerts. */
@Entity('alert_digests')
class LastDigest {
  @PrimaryColumn('text') kind!: AlertKind;
  @PrimaryColumn('text') subject!: string;
  @Column('timestamptz') sentAt!: Date;
  @Column('bigint') version!: number;
  @Column('integer') open!: number;
}

// Each destination is a group by itself, because it is not sent the digest about its own failure.
const GROUP_SUBJECT = `CASE WHEN kind IN ('${DELIVERY_KINDS.join("', '")}') THEN subject ELSE '' END`;
// The column `told` is what the digests have reported of an alert: nothing, raised or resolved.
const HAS_CHANGED = `(told = 'nothing' OR (told = 'raised' AND resolved_at IS NOT NULL))`;

/** The groups with an alert that is open, or that was resolved since their last digest. */
export function loadGroups(tx: Transaction): Promise<Group[]> {
  return tx.query(
    `SELECT groups.*, sent_at AS "sentAt", coalesce(last.open, 0) AS "openAtLastDigest",
       coalesce(last.version, 0) AS "lastVersion"
     FROM (
       SELECT kind, ${GROUP_SUBJECT} AS subject, bool_or(${HAS_CHANGED}) AS "hasChanges",
         count(*) FILTER (WHERE resolved_at IS NULL) AS open
       FROM ledgerhook.alerts WHERE told <> 'resolved' GROUP BY 1, 2
     ) groups LEFT JOIN ledgerhook.alert_digests last USING (kind, subject) ORDER BY 1, 2`,
  );
}

/**
 * Sums up a group's changes and marks them as reported. An alert that another transaction is closing
 * is left for the next digest, because waiting for it could deadlock with the event processor.
 */
export async function takeSummary(
  tx: Transaction,
  { kind, subject }: Group,
  version: number,
  now: Date,
): Promise<Summary> {
  const [summary] = await tx.query<Summary>(
    `WITH members AS NOT MATERIALIZED (
       SELECT * FROM ledgerhook.alerts WHERE told <> 'resolved' AND kind = $1 AND ${GROUP_SUBJECT} = $2
     ), changed AS MATERIALIZED (
       SELECT id, told, resolved_at FROM members WHERE ${HAS_CHANGED} FOR UPDATE SKIP LOCKED
     ), marked AS (
       UPDATE ledgerhook.alerts
       SET told = CASE WHEN changed.resolved_at IS NULL THEN 'raised' ELSE 'resolved' END
       FROM changed WHERE alerts.id = changed.id
     ), still AS (SELECT count(*) AS open FROM members WHERE resolved_at IS NULL)
     SELECT (SELECT open FROM still), count(*) FILTER (WHERE told = 'nothing') AS raised,
       count(resolved_at) AS resolved,
       (SELECT coalesce(json_agg(example), '[]') FROM (
         SELECT id, subject, customer, message FROM members
         WHERE (resolved_at IS NULL) = (SELECT open > 0 FROM still) ORDER BY id DESC LIMIT ${EXAMPLES}
       ) example) AS examples
     FROM changed`,
    [kind, subject],
  );
  const digest = { kind, subject, version, sentAt: now, open: summary!.open };
  await tx.repository(LastDigest).upsert(digest, ['kind', 'subject']);
  return summary!;
}
