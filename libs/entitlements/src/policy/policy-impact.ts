import { distinct, groupBy, type Queryable } from '@ledgerhook/platform';
import { LRUCache } from 'lru-cache';
import { pricesPaidFor } from '../access/derive.js';
import { extendedBy } from '../access/extensions.js';
import { customerOf, rederived, underPolicy, type Source } from '../access/source.js';
import { sourcesInPages } from '../access/sources.store.js';
import { windowsAt } from '../access/windows.js';
import type { Answer } from '../lookup/answers.js';
import { AccessTimeline } from '../lookup/access-timeline.js';
import { giftsOf, isAtLeast, type GiftSummary } from './gifts.js';
import { Policies } from './policies.js';
import type { PolicyDocument } from './policy-schema.js';
import { Policy } from './policy.js';

const IDS_AT_ONCE = 1000;
const SHAPES_MAX = 10_000;
const EXAMPLES_MAX = 10;

/** One kind of change, and the customers that it would affect. */
export interface Impact {
  change: string;
  /** Whether they would have less than now, or for a shorter time. */
  isLoss: boolean;
  count: number;
  examples: string[];
}

/** One customer's sources under one policy. */
interface Side {
  sources: Source[];
  policy: Policy;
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
function creditsOf({ sources, policy }: Side, at: number): GiftSummary[] {
  const held = sources.flatMap((source) => windowsAt(source, at)).map(({ plan }) => plan!);
  const replaced = policy.replacedBy(held);
  const plans = distinct([policy.defaultPlan, ...held.map((plan) => policy.plan(plan))]);
  const gifts = plans.filter(({ name }) => !replaced.has(name)).flatMap(giftsOf);
  return [...new Map(gifts.map((gift) => [gift.words, gift])).values()];
}

function changesBetween(before: Side, after: Side, at: number): Change[] {
  const answersOf = ({ sources, policy }: Side): Map<string, Answer> =>
    new Map(Object.entries(new AccessTimeline('', sources, policy).features(at)));
  const [was, would] = [answersOf(before), answersOf(after)];
  const [got, get] = [creditsOf(before, at), creditsOf(after, at)];
  const differ = (these: GiftSummary[], those: GiftSummary[]): GiftSummary[] =>
    these.filter(({ words }) => !those.some((other) => other.words === words));
  return [
    ...distinct([...was.keys(), ...would.keys()]).flatMap(
      (feature) => changeOf(feature, was.get(feature), would.get(feature)) ?? [],
    ),
    ...differ(got, get).map((old) => ({
      change: `no longer get ${old.words}`,
      isLoss: !get.some((gift) => isAtLeast(gift, old)),
    })),
    ...differ(get, got).map(({ words }) => noLoss(`get ${words}`)),
  ];
}

/**
 * All that `changesBetween` depends on: the windows that have not ended, with each time replaced by
 * its place among the others. Two customers who renew Pro on different days have the same shape.
 */
function shapeOf(sides: Source[][], at: number): string {
  const times: number[] = [];
  for (const { windows } of sides.flat())
    for (const { startsAt, endsAt } of windows) times.push(startsAt, endsAt ?? Infinity);
  const coming = distinct(times.filter((time) => time > at)).sort((a, b) => a - b);
  const places = new Map(coming.map((time, index) => [time, index + 1]));
  const placeOf = (time: number | null): number | null => time && (places.get(time) ?? 0);
  const ofSource = (source: Source, _: number, all: Source[]): unknown => {
    const extended = extendedBy(source);
    return [
      extended && (all.findIndex(({ id }) => id === extended) + 1 || extended),
      source.windows
        .filter(({ endsAt }) => (endsAt ?? Infinity) > at)
        .map((one) => ({ ...one, startsAt: placeOf(one.startsAt), endsAt: placeOf(one.endsAt) })),
    ];
  };
  return JSON.stringify(sides.map((sources) => sources.map(ofSource)));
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
  const changesOf = new LRUCache<string, Change[]>({ max: SHAPES_MAX });
  const compare = (customer: string, sources: Source[]): void => {
    const changed = sources.map((source) => rederived(source, proposed));
    const shape = shapeOf([sources, changed], at);
    const changes =
      changesOf.get(shape) ??
      changesBetween({ sources, policy: inForce }, { sources: changed, policy: proposed }, at);
    changesOf.set(shape, changes);
    for (const change of changes) note(change, customer);

    const moved = changed.find((source) => customerOf(source) !== customer);
    if (moved) note(loss('be known by another id'), `${customer} -> ${customerOf(moved)}`);
    const unnamed = changed
      .flatMap(({ phases }) => pricesPaidFor(phases))
      .filter((item) => !proposed.planFor(item));
    for (const price of distinct(unnamed.map((item) => item.price)))
      note(noLoss(`pay for ${price}, which no plan names`), customer);
  };

  compare('(everyone on the default plan alone)', []);
  let customers = 0;
  for await (const page of sourcesInPages(database, IDS_AT_ONCE)) {
    for (const [customer, sources] of groupBy(page, customerOf)) {
      customers++;
      compare(
        customer,
        sources.map((source) => underPolicy(source, inForce)),
      );
    }
  }
  return { customers, impacts: [...impacts.values()].sort((a, b) => b.count - a.count) };
}
