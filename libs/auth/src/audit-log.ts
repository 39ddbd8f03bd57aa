import type { Transaction } from '@ledgerhook/platform';
import { Column, Entity, PrimaryColumn } from 'typeorm';

export type Action =
  | 'grant'
  | 'revoke'
  | 'suspend'
  | 'lift'
  | 'link'
  | 'merge'
  | 'adjust_credits'
  | 'start_trial'
  | 'sync_checkout'
  | 'dismiss_difference'
  | 'resolve_alert'
  | 'match_payout'
  | 'unmatch_payout'
  | 'reject_match'
  | 'delete_statement'
  | 'cancel_subscription'
  | 'refund_payment'
  | 'erase'
  | 'sign_in'
  | 'sign_out'
  | 'replay_event'
  | 'replay_events'
  | 'discard_event'
  | 'discard_events'
  | 'replay_delivery'
  | 'send_deliveries'
  | 'replay_deliveries'
  | 'discard_deliveries'
  | 'reconcile'
  | 'install_policy'
  | 'cancel_reconciliation'
  | 'import_statement';

/** Something that a person or an application did. It is written with its effect, and never changed. */
@Entity('audit_log')
export class AuditEntry {
  @PrimaryColumn('bigint') id!: number;
  @Column('timestamptz') at!: Date;
  @Column('text', { nullable: true }) operator!: string | null;
  @Column('text') action!: Action;
  @Column('text') subject!: string;
  @Column('text', { nullable: true }) customer!: string | null;
  @Column('text', { nullable: true }) note!: string | null;
  @Column('json') detail!: object;
}

export type NewAuditEntry = Pick<AuditEntry, 'action' | 'subject'> &
  Partial<Pick<AuditEntry, 'customer' | 'note' | 'detail'>>;

/** A bulk link writes 10,000 entries, which is more than TypeORM's insert has parameters for. */
export async function audit(
  tx: Transaction,
  operator: string,
  entries: NewAuditEntry | NewAuditEntry[],
  now: Date,
): Promise<void> {
  await tx.query(
    `INSERT INTO ledgerhook.audit_log (action, subject, customer, note, detail, at, operator)
     SELECT action, subject, customer, note, coalesce(detail, '{}'), $2, $3
     FROM json_to_recordset($1) AS entry(action text, subject text, customer text, note text, detail json)`,
    [JSON.stringify([entries].flat()), now, operator],
  );
}

/** Erases only the notes. It spares the erasure's own note, and the notes about an id in `kept`. */
export async function eraseAuditNotes(
  tx: Transaction,
  ids: readonly string[],
  kept: readonly string[],
): Promise<void> {
  await tx.query(
    `UPDATE ledgerhook.audit_log SET note = $2
     WHERE (customer = ANY($1) OR subject = ANY($1)) AND note <> $2 AND action <> 'erase'
       AND NOT ARRAY[customer, subject] && $3::text[]`,
    [ids, ERASED_NOTE, kept],
  );
}

/** What stands in place of an operator's note once its customer is erased. */
export const ERASED_NOTE = '[erased]';
