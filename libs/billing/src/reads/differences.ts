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
  @Column('text') state!: (typeof DIFFERENCE_STATES)[number];
  @Column('timestamptz', { name: 'opened_at' }) openedAt!: Date;
  @Column('timestamptz', { name: 'closed_at', nullable: true }) closedAt!: Date | null;
}

export async function openDifferences(
  tx: Transaction,
  differences: readonly Pick<Difference, 'kind' | 'objectId' | 'detail'>[],
  now: Date,
): Promise<void> {
  if (differences.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.differences (kind, object_id, detail, local, state, opened_at)
     SELECT kind, "objectId", detail,
       (SELECT facts FROM ledgerhook.stripe_objects WHERE id = "objectId"), 'open', $2
     FROM json_to_recordset($1) AS difference(kind text, "objectId" text, detail text)
     ON CONFLICT (object_id, kind) WHERE state = 'open' DO NOTHING`,
    [JSON.stringify(differences), now],
  );
}

/** A kind of null closes all of that object's. */
export async function closeDifferences(
  tx: Transaction,
  settled: readonly { objectId: string; kind: string | null }[],
  now: Date,
): Promise<void> {
  if (settled.length === 0) return;
  await tx.query(
    `UPDATE ledgerhook.differences SET state = 'repaired', closed_at = $2
     FROM json_to_recordset($1) AS settled("objectId" text, kind text)
     WHERE state = 'open' AND object_id = settled."objectId"
       AND differences.kind = coalesce(settled.kind, differences.kind)`,
    [JSON.stringify(settled), now],
  );
}
