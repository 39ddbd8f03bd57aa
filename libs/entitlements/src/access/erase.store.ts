import { distinct, type Queryable, type Transaction } from '@ledgerhook/platform';
import type { OwnerHints } from '@ledgerhook/customers';
import type { Phase } from './phases.js';
import { loadPastPhases, loadSources } from './sources.store.js';

export async function sourceIdsOwnedBy(database: Queryable, owners: string[]): Promise<string[]> {
  const rows = await database.query<{ id: string }>(
    'SELECT id FROM ledgerhook.access_sources WHERE owner = ANY($1)',
    [owners],
  );
  return rows.map(({ id }) => id);
}

type EraseMetadata = (metadata: Record<string, string>) => Record<string, string>;

function erasedHints(hints: OwnerHints, erase: EraseMetadata): OwnerHints {
  const copy = { ...hints };
  for (const holder of ['subscription', 'checkout', 'invoice', 'payer'] as const)
    if (copy[holder]) copy[holder] = erase(copy[holder]);
  return copy;
}

// The page where an invoice is paid shows the customer's name and address to anyone with the link.
function withoutPayUrl(phase: Phase): Phase {
  const { overdue } = phase;
  return overdue
    ? { ...phase, overdue: { ...overdue, bill: { ...overdue.bill, payUrl: null } } }
    : phase;
}

/**
 * Removes metadata and links to invoices from these customers' access. Needs the apply lock.
 * Gives every id under which that access is known, both Stripe's and the application's.
 */
export async function eraseFromAccess(
  tx: Transaction,
  customers: string[],
  eraseMetadata: EraseMetadata,
): Promise<string[]> {
  const sources = await loadSources(tx, customers);
  const ids = sources.map(({ id }) => id);
  const erased = sources.map(({ id, ownerHints, phases }) => ({
    id,
    hints: erasedHints(ownerHints, eraseMetadata),
    phases: phases.map(withoutPayUrl),
  }));
  const past = (await loadPastPhases(tx, ids))
    .filter(({ phase }) => phase.overdue)
    .map(({ sourceId, phase }) => ({
      id: sourceId,
      start: phase.startsAt,
      phase: withoutPayUrl(phase),
    }));
  const known = distinct(sources.flatMap(({ payer, owner }) => [payer, owner]));
  // The new stamp makes every process drop the answers that it has cached.
  await tx.query(
    `WITH sources AS (
       UPDATE ledgerhook.access_sources source SET owner_hints = new.hints, terms = new.phases
       FROM json_to_recordset($2) AS new(id text, hints json, phases json)
       WHERE source.id = ANY($1) AND source.id = new.id
     ), past AS (
       UPDATE ledgerhook.past_terms SET term = new.phase
       FROM json_to_recordset($3) AS new(id text, start bigint, phase json)
       WHERE source_id = ANY($1) AND source_id = new.id AND starts_at = new.start
     )
     UPDATE ledgerhook.customer_access SET stamp = DEFAULT WHERE customer = ANY($4)`,
    [ids, JSON.stringify(erased), JSON.stringify(past), known],
  );
  return known;
}
