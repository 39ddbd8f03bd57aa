import { groupBy, type Queryable } from '@ledgerhook/platform';
import { rederived, sourcesByCustomer, underPolicy } from '../access/source.js';
import { loadPastPhases } from '../access/sources.store.js';
import type { Policies } from '../policy/policies.js';
import { CustomerView } from './customer-view.js';
import { loadAccess } from './lookups.store.js';

/** Recomputes windows that were stored under an older policy, so that a new policy applies at once. */
export async function loadViews(
  database: Queryable,
  policies: Policies,
  customers: readonly string[],
): Promise<CustomerView[]> {
  const stored = await loadAccess(database, customers);
  const policy = await policies.ofVersion(database, stored.policyVersion);
  const sources = (stored.sources ?? []).map((source) => underPolicy(source, policy));
  const versions = new Map(Object.entries(stored.versions ?? {}));
  const sourcesOf = sourcesByCustomer(sources);
  return customers.map(
    (id) => new CustomerView(id, versions.get(id) ?? 0, sourcesOf.get(id) ?? [], policy),
  );
}

/** Adds the older history that an ordinary lookup does not load: all of it, or the newest entries. */
export async function withPast(
  database: Queryable,
  { customer, version, sources, policy }: CustomerView,
  phasesMax?: number,
): Promise<CustomerView> {
  const pastOf = groupBy(
    await loadPastPhases(
      database,
      sources.map(({ id }) => id),
      phasesMax,
    ),
    (row) => row.sourceId,
  );
  const whole = sources.map((source) => {
    const past = pastOf.get(source.id)?.map((row) => row.phase) ?? [];
    const phases = [...past, ...source.phases].sort((a, b) => a.startsAt - b.startsAt);
    return rederived({ ...source, phases, completeFrom: null }, policy);
  });
  return new CustomerView(customer, version, whole, policy);
}
