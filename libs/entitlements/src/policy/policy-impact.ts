import { compareText, distinct, groupBy, type Queryable } from '@ledgerhook/platform';
import { pricesPaidFor } from '../access/derive.js';
import { rederived, underPolicy, type Source } from '../access/source.js';
import { loadSources, loadSourcesAfter } from '../access/sources.store.js';
import { windowsAt } from '../access/windows.js';
import type { Answer } from '../lookup/answers.js';
import { AccessTimeline } from '../lookup/access-timeline.js';
import { giftsOf, isAtLeast, type GiftSummary } from './gifts.js';
import { Policies } from './policies.js';
import type { PolicyDocument } from './policy-schema.js';
import { Policy } from './policy.js';

const PAYERS_AT_ONCE = 1000;
const EXAMPLES_MAX = 10;

/** One kind of change, and the customers that it would affect. */
export interface Impact {
  change: string;
  /** Whether they would have less than now, or for a shorter time. */
  isLoss: boolean;
  count: number;
  examples: string[];
}

type Change = Pick<Impact, 'change' | 'isLoss'>;

const loss = (change: string): Change => ({ change, isLoss: true });
const noLoss = (change: string): Change => ({ change, isLoss: false });

function changeOf(
  feature: string,
  before: Answer | undefined,
  after: Answer | undefined,
): Change | null {
  const limitOf = (answer: Answer): string => String(answer.limit ?? 'unlimited');
  if (!before?.allowed || !after?.allowed) {
    if (after?.allowed)
      return noLoss(`gain ${feature}${after.limit === null ? '' : ` (${after.limit})`}`);
    return before?.allowed ? loss(`lose ${feature}`) : null;
  }
  if (before.limit === after.limit) {
    if (before.endsAt === after.endsAt) return null;
    const isLoss = (after.endsAt ?? 'never') < (before.endsAt ?? 'never');
    return { change: `keep ${feature} for a ${isLoss ? 'shorter' : 'longer'} time`, isLoss };
  }
  const isLoss = (after.limit ?? Infinity) < (before.limit ?? Infinity);
  return {
    change: `${isLoss ? 'lose' : 'gain'} ${feature}: ${limitOf(before)} -> ${limitOf(after)}`,
    isLoss,
  };
}

/** What the plans held now give with each payment or interval. */
function creditsOf(sources: Source[], policy: Policy, at: number): GiftSummary[] {
  const held = sources.flatMap((source) => windowsAt(source, at)).map(({ plan }) => plan!);
  const replaced = policy.replacedBy(held);
  const plans = distinct([policy.defaultPlan, ...held.map((plan) => policy.plan(plan))]);
  const gifts = plans.filter(({ name }) => !replaced.has(name)).flatMap(giftsOf);
  return [...new Map(gifts.map((gift) => [gift.words, gift])).values()];
}

/** Each customer with all its sources, a page at a time. */
async function* everyCustomer(
  database: Queryable,
  policy: Policy,
): AsyncGenerator<[string, Source[]]> {
  const idOf = ({ owner, payer }: Source): string => owner ?? payer;
  for (
    let page, last = '';
    (page = await loadSourcesAfter(database, last, PAYERS_AT_ONCE)).length > 0;
    last = page.at(-1)!.payer
  ) {
    const ids = new Set(page.map(idOf));
    const inPage = new Set(page.map(({ id }) => id));
    for (const [id, sources] of groupBy(await loadSources(database, [...ids]), idOf)) {
      // An owner with several payers appears on several pages. Count it on that of its first source.
      const first = sources.map((source) => source.id).sort(compareText)[0]!;
      if (ids.has(id) && inPage.has(first))
        yield [id, sources.map((source) => underPolicy(source, policy))];
    }
  }
}

/** Who would gain or lose what right now if `document` were the policy. It writes nothing. */
export async function policyImpact(
  database: Queryable,
  document: PolicyDocument,
  at: number,
): Promise<{ customers: number; impacts: Impact[] }> {
  const inForce = await new Policies().inForce(database);
  const proposed = new Policy(inForce.generation + 1, document);
  const impacts = new Map<string, Impact>();
  const note = ({ change, isLoss }: Change, customer: string): void => {
    const impact = impacts.get(change) ?? { change, isLoss, count: 0, examples: [] };
    impacts.set(change, impact);
    if (impact.count++ < EXAMPLES_MAX) impact.examples.push(customer);
  };
  const compare = (customer: string, sources: Source[]): void => {
    const changed = sources.map((source) => rederived(source, proposed));
    const was = new Map(
      Object.entries(new AccessTimeline(customer, sources, inForce).features(at)),
    );
    const would = new Map(
      Object.entries(new AccessTimeline(customer, changed, proposed).features(at)),
    );
    for (const feature of distinct([...was.keys(), ...would.keys()])) {
      const change = changeOf(feature, was.get(feature), would.get(feature));
      if (change) note(change, customer);
    }
    const [got, get] = [creditsOf(sources, inForce, at), creditsOf(changed, proposed, at)];
    const differ = (these: GiftSummary[], those: GiftSummary[]): GiftSummary[] =>
      these.filter(({ words }) => !those.some((other) => other.words === words));
    for (const old of differ(got, get)) {
      const isLoss = !get.some((gift) => isAtLeast(gift, old));
      note({ change: `no longer get ${old.words}`, isLoss }, customer);
    }
    for (const { words } of differ(get, got)) note(noLoss(`get ${words}`), customer);

    const moved = changed.find(({ owner, payer }) => (owner ?? payer) !== customer);
    if (moved) note(loss('be known by another id'), `${customer} -> ${moved.owner ?? moved.payer}`);
    const unnamed = changed
      .flatMap(({ phases }) => pricesPaidFor(phases))
      .filter((item) => !proposed.planFor(item));
    for (const price of distinct(unnamed.map((item) => item.price)))
      note(noLoss(`pay for ${price}, which no plan names`), customer);
  };

  compare('(everyone on the default plan alone)', []);
  let customers = 0;
  for await (const [customer, sources] of everyCustomer(database, inForce)) {
    customers++;
    compare(customer, sources);
  }
  return { customers, impacts: [...impacts.values()].sort((a, b) => b.count - a.count) };
}
