import type { Transaction } from '@ledgerhook/platform';
import { Column, Entity, PrimaryColumn } from 'typeorm';

/** How far the import of an existing Stripe account has come. There is no row until a cutoff is set. */
@Entity('import_state')
class ImportState {
  @PrimaryColumn('boolean') onlyRow!: boolean;
  /** What was paid before this second sends no message and gives no credits. */
  @Column('bigint') cutoff!: number;
  /** The first import is under way, so an object that we lack may only not have come yet. */
  @Column('boolean') importing!: boolean;
}

/** Needs the apply lock. Every process's cache notices the change at its next poll. */
export async function saveImportState(
  tx: Transaction,
  state: Omit<ImportState, 'onlyRow'>,
): Promise<void> {
  await tx.repository(ImportState).upsert({ onlyRow: true, ...state }, ['onlyRow']);
}
