import { LATEST_GENERATION } from '@ledgerhook/entitlements';
import { distinct, type Transaction } from '@ledgerhook/platform';
import type { Mentions } from '@ledgerhook/stripe';

/** In one query, so that a batch pays nothing for erasure until someone has been erased. */
export async function loadGeneration(
  tx: Transaction,
): Promise<{ generation: number; hasErasures: boolean }> {
  const [row] = await tx.query<{ generation: number; hasErasures: boolean }>(
    `SELECT ${LATEST_GENERATION} AS generation, EXISTS (SELECT FROM ledgerhook.erased_ids) AS "hasErasures"`,
  );
  return row!;
}

export function idsIn({ customers, objects, owners }: Mentions): string[] {
  return [...customers, ...objects, ...owners];
}

/** Those that mention an erased id, and so are an erased customer's. */
export async function erasedAmong<T extends Mentions>(
  tx: Transaction,
  things: readonly T[],
): Promise<T[]> {
  if (things.length === 0) return [];
  const rows = await tx.query<{ id: string }>(
    'SELECT id FROM ledgerhook.erased_ids WHERE id = ANY($1)',
    [distinct(things.flatMap(idsIn))],
  );
  const erased = new Set(rows.map(({ id }) => id));
  return things.filter((thing) => idsIn(thing).some((id) => erased.has(id)));
}

/**
 * Needs the apply lock: what was stored before is then seen by the sweep, and what comes after is
 * withheld. An owner is never added, since its other payers are other people.
 */
export async function markErased(
  tx: Transaction,
  things: readonly Omit<Mentions, 'owners'>[],
): Promise<void> {
  if (things.length === 0) return;
  await tx.query(
    `INSERT INTO ledgerhook.erased_ids (id, is_customer)
     SELECT unnest($1::text[]), true UNION ALL SELECT unnest($2::text[]), false
     ON CONFLICT (id) DO NOTHING`,
    [
      distinct(things.flatMap(({ customers }) => customers)),
      distinct(things.flatMap(({ objects }) => objects)),
    ],
  );
}
