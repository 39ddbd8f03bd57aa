import equal from 'fast-deep-equal';
import type { Change } from './mirror/mirrored-object.js';
import type { Difference, NewDifference } from './reads/differences.js';

export const REPAIR_KINDS = ['missed_event', 'missing', 'drift'] as const;

/**
 * What a reconciliation brought that no webhook had. An event that is older than our state
 * changes no facts, and counts only where it changed the customer's windows.
 */
export function repairBy(
  { before, after, observations, verdicts }: Change,
  changedAccess: boolean,
): (NewDifference & Pick<Difference, 'local'>) | null {
  // Stripe has an event for an invoice's payment only once it is paid, so none was missed.
  if (after.type === 'invoice_payment' && after.facts.status !== 'paid') return null;
  const isNew = !equal(before?.facts, after.facts);
  const found = observations.findLast(({ foundBy, evidence }, index) => {
    const { outcome } = verdicts[index]!;
    return (
      foundBy?.isDifference &&
      (outcome === 'applied' ? isNew : outcome === 'stale' && changedAccess && !evidence.read)
    );
  });
  if (!found) return null;
  const { id, kind, read, facts } = found.evidence;
  const keys = Object.entries(facts).filter(
    ([key, value]) => !equal(value, (before?.facts as Record<string, unknown> | undefined)?.[key]),
  );
  const [what, detail] = !read
    ? ['missed_event', `No webhook brought ${id} (${kind}).`]
    : before
      ? [
          'drift',
          `Stripe has another ${keys.map(([key]) => key).join(', ')}, and no event told of it.`,
        ]
      : ['missing', `Stripe has this ${after.type}, and no event told of it.`];
  return {
    kind: what,
    objectId: after.id,
    detail,
    local: before?.facts ?? null,
    provider: isNew ? after.facts : facts,
    reconciliationId: found.foundBy!.reconciliationId,
  };
}
