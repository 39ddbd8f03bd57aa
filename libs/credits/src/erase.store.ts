import { ERASED_NOTE } from '@ledgerhook/auth';
import type { Queryable, Transaction } from '@ledgerhook/platform';
import { Any, Not } from 'typeorm';
import { holderOf } from './balance/ownership.js';
import { CreditEntry } from './ledger/ledger.store.js';

/** Removes operators' notes from these customers' adjustments. Only an erasure's transaction may. */
export async function eraseCreditNotes(tx: Transaction, ids: readonly string[]): Promise<void> {
  await tx.repository(CreditEntry).update(
    {
      holder: Any([...ids, ...ids.map(holderOf)]),
      kind: 'adjusted',
      reference: Not(ERASED_NOTE),
    },
    { reference: ERASED_NOTE },
  );
}

export function hasCreditEntries(database: Queryable, id: string): Promise<boolean> {
  return database.repository(CreditEntry).existsBy({ holder: holderOf(id) });
}
