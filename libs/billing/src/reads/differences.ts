import type { Transaction } from '@ledgerhook/platform';
import { Column, Entity, PrimaryColumn } from 'typeorm';

export const DIFFERENCE_STATES = ['open', 'repaired', 'dismissed'] as const;

/** Where we cannot be sure that we hold what Stripe holds. */
@Entity('differences')
export class Difference {
  @PrimaryColumn('bigint') id!: number;
  @Column('text') kind!: string;
  @Column('text', { name: 'object_id' }) objectId!: string;
  @Column('json', { nullable: true }) local!: object | null;
  @Column('json', { nullable: true }) provider!: object | null;
  @Column('text') detail!: string;
  @Column('bigint', { name: 'reconciliation_id', nullable: true }) reconciliationId!: number | null;
  @Column('text') state!: (typeof DIFFERENCE_STATES)[number];
  @Column('timestamptz', { name: 'opened_at' }) openedAt!: Date;
  @Column('timestamptz', { name: 'closed_at', nullable: true }) closedAt!: Date | null;
}

export type NewDifference = Pick<Difference, 'kind' | 'objectId' | 'detail'> &
  Partial<Pick<Difference, 'provider' | 'reconciliationId'>>;

/** Commits with the repair, or not at all. */
export async function recordRepairs(
  tx: Transaction,
  repairs: readonly (NewDifference & Pick<Difference, 'local'>)[],
  now: Date,
): Promise<void> {
  if (repairs.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.differences (kind, object_id, detail, local, provider, reconciliation_id, state, opened_at, closed_at)
     SELECT *, 'repaired', $2, $2 FROM json_to_recordset($1)
       AS repair(kind text, "objectId" text, detail text, local json, provider json, "reconciliationId" bigint)`,
    [JSON.stringify(repairs), now],
  );
}

export async function openDifferences(
  tx: Transaction,
  differences: readonly NewDifference[],
  now: Date,
): Promise<void> {
  if (differences.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.differences (kind, object_id, detail, provider, reconciliation_id, local, state, opened_at)
     SELECT kind, "objectId", detail, provider, "reconciliationId",
       (SELECT facts FROM ledgerhook.stripe_objects WHERE id = "objectId"), 'open', $2
     FROM json_to_recordset($1) AS difference(kind text, "objectId" text, detail text,
       provider json, "reconciliationId" bigint)
     ON CONFLICT (object_id, kind) WHERE state = 'open' DO NOTHING`,
    [JSON.stringify(differences), now],
  );
}

export async function closeDifferences(
  tx: Transaction,
  settled: readonly { objectId: string; kind: string }[],
  now: Date,
): Promise<void> {
  if (settled.length === 0) return;
  await tx.query(
    `UPDATE ledgerhook.differences SET state = 'repaired', closed_at = $2
     FROM json_to_recordset($1) AS settled("objectId" text, kind text)
     WHERE state = 'open' AND object_id = settled."objectId"
       AND differences.kind = settled.kind`,
    [JSON.stringify(settled), now],
  );
}
