import { distinct, groupBy, type Queryable } from '@ledgerhook/platform';
import { pricesPaidFor } from '../access/derive.js';
import { rederived, underPolicy } from '../access/source.js';
import { loadSourcesAfter } from '../access/sources.store.js';
import type { Answer } from '../lookup/answers.js';
import { Holdings } from '../lookup/holdings.js';
import { Policies } from './policies.js';
import type { PolicyDocument } from './policy-schema.js';
import { Policy } from './policy.js';

const PAYERS_AT_ONCE = 1000;
const EXAMPLES_MAX = 10;

/** One kind of change, and whom it would befall. */
export interface Impact {
  change: string;
  count: number;
  examples: string[];
}

function changeOf(
  feature: string,
  before: Answer | undefined,
  after: Answer | undefined,
): string | null {
  const limitOf = (answer: Answer): string => String(answer.limit ?? 'unlimited');
  if (!before?.allowed || !after?.allowed) {
    if (after?.allowed) return `gain ${feature}${after.limit === null ? '' : ` (${after.limit})`}`;
    return before?.allowed ? `lose ${feature}` : null;
  }
  if (before.limit === after.limit) return null;
  const gains = (after.limit ?? Infinity) > (before.limit ?? Infinity);
  return `${gains ? 'gain' : 'lose'} ${feature}: ${limitOf(before)} -> ${limitOf(after)}`;
}

/** Who would gain or lose what at this moment, were `document` in force. Writes nothing. */
export async function policyImpact(
  database: Queryable,
  document: PolicyDocument,
  at: number,
): Promise<{ customers: number; impacts: Impact[] }> {
  const inForce = await new Policies().inForce(database);
  const proposed = new Policy(inForce.generation + 1, document);
  const impacts = new Map<string, Impact>();
  const note = (change: string, customer: string): void => {
    const impact = impacts.get(change) ?? { change, count: 0, examples: [] };
    impacts.set(change, impact);
    if (impact.count++ < EXAMPLES_MAX) impact.examples.push(customer);
  };
  const compare = (customer: string, before: Holdings, after: Holdings): void => {
    const [was, would] = [before.features(at), after.features(at)].map(
      (all) => new Map(Object.entries(all)),
    );
    for (const feature of distinct([...was!.keys(), ...would!.keys()])) {
      const change = changeOf(feature, was!.get(feature), would!.get(feature));
      if (change) note(change, customer);
    }
  };
  compare(
    '(everyone on the default plan alone)',
    new Holdings('', [], inForce),
    new Holdings('', [], proposed),
  );

  let customers = 0;
  for (
    let page, last = '';
    (page = await loadSourcesAfter(database, last, PAYERS_AT_ONCE)).length > 0;
    last = page.at(-1)!.payer
  ) {
    const current = page.map((source) => underPolicy(source, inForce));
    for (const [customer, sources] of groupBy(current, ({ owner, payer }) => owner ?? payer)) {
      customers++;
      const changed = sources.map((source) => rederived(source, proposed));
      compare(
        customer,
        new Holdings(customer, sources, inForce),
        new Holdings(customer, changed, proposed),
      );
      const moved = changed.find(({ owner, payer }) => (owner ?? payer) !== customer);
      if (moved) note('be known by another id', `${customer} -> ${moved.owner ?? moved.payer}`);
      const unnamed = sources
        .flatMap(({ terms }) => pricesPaidFor(terms))
        .filter((item) => !proposed.planFor(item));
      for (const price of distinct(unnamed.map((item) => item.price)))
        note(`pay for ${price}, which no plan names`, customer);
    }
  }
  return { customers, impacts: [...impacts.values()].sort((a, b) => b.count - a.count) };
}
