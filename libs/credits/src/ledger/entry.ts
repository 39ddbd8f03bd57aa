export type EntryKind =
  | 'earned'
  | 'taken_back'
  | 'returned'
  | 'transferred'
  | 'written_off'
  | 'expired'
  | 'adjusted'
  | 'spent'
  | 'allowance_spent'
  | 'overage';

/** One line of the ledger. A lot's entries add up to what remains of it. */
export interface Entry {
  holder: string;
  name: string;
  kind: EntryKind;
  /** Null for an allowance and for overage. */
  lot: string | null;
  amount: number;
  /** A spend's idempotency key, an operator's note, or the other lot of a transfer. */
  reference: string | null;
}

export function lotEntry(
  { holder, name, key }: { holder: string; name: string; key: string },
  kind: EntryKind,
  amount: number,
  reference: string | null = null,
): Entry {
  return { holder, name, kind, lot: key, amount, reference };
}
