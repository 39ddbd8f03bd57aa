import { loadLookupKeys, type Policy } from '@ledgerhook/entitlements';
import { distinct, flatMap, groupBy, type Transaction } from '@ledgerhook/platform';
import type { SubscriptionFacts } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import { hasFailedOrIsVoid, failedMethodOf } from './coverage/payment-states.js';
import type { Invoice } from './coverage/invoices.js';
import type { SubscriptionStep } from './coverage/states.js';
import { isUntroubled, type SubscriptionHistory } from './coverage/subscription-coverage.js';
import { hasUnknownDirection } from './earnings/billed-periods.js';
import { loadHistories } from './mirror/history.store.js';
import {
  changesFacts,
  confirmationOf,
  is,
  metadataOf,
  type Change,
  type MirroredObject,
} from './mirror/mirrored-object.js';
import { loadOfSubscriptions, loadUncreditedInvoices } from './mirror/objects.store.js';
import type { WorkingSet } from './mirror/working-set.js';
import { timelineOf } from './order/timeline.js';
import { loadPayments } from './payments/load-payments.js';
import { isReversal, PaymentGraph } from './payments/payment-graph.js';
import { isSale } from './payments/reversals.js';
import type { Batch } from './batch.js';
import { mayHaveSetupFee, pricesOf } from './purchases/sold-items.js';

/** How much of a subscription a batch needs. Each level includes the ones before it. */
const NEEDS = ['recent states', 'invoice metadata', 'whole history'] as const;
type Need = (typeof NEEDS)[number];

/** Whether an invoice can change the phases of its subscription. An ordinary renewal's cannot. */
function bearsOnAccess(invoice: Invoice, subscription: MirroredObject | undefined): boolean {
  return (
    !subscription ||
    hasFailedOrIsVoid(invoice) ||
    invoice.facts.created <= (subscription.troubledUntil ?? -Infinity)
  );
}

/** What one changed object needs of the subscriptions that it touches. */
function needsOf(change: Change, objects: WorkingSet, graph: PaymentGraph): [string, Need][] {
  const { before, after, steps, replayedFrom, transitions } = change;
  const isChanged = changesFacts(change);
  if (after.type === 'subscription') {
    if (transitions.length === 0 && !isChanged) return [];
    const isQuiet = steps.every(({ facts }) => isUntroubled(facts as SubscriptionFacts));
    return [[after.id, replayedFrom !== null && isQuiet ? 'recent states' : 'whole history']];
  }
  if (!isChanged && !isReversal(after)) return [];

  const needs: [string, Need][] = [];
  const { subscription } = after.links;
  if (subscription && after.type === 'checkout.session')
    needs.push([subscription, 'recent states']);
  if (
    subscription &&
    after.type === 'invoice' &&
    !equal(metadataOf(before) ?? {}, metadataOf(after))
  )
    needs.push([subscription, 'invoice metadata']);

  const related = graph.relatedTo(after);
  const isReversed = related.some(isReversal) || (!!before && isReversal(before));
  // In new API versions, only an invoice payment ties a failed charge to its invoice.
  const tellsOfInvoice =
    after.type === 'invoice' ||
    failedMethodOf(after) !== null ||
    (after.type === 'invoice_payment' && after.facts.status !== 'paid');
  for (const invoice of isReversed || tellsOfInvoice ? related.filter(is('invoice')) : []) {
    const id = invoice.links.subscription;
    if (id && (isReversed || bearsOnAccess(invoice, objects.get(id))))
      needs.push([id, 'whole history']);
  }
  return needs;
}

/** Loads as little of each subscription's past as its phases depend on. */
async function loadSubscriptions(
  tx: Transaction,
  needs: [string, Need][],
  changes: Change[],
  objects: WorkingSet,
  graph: PaymentGraph,
): Promise<SubscriptionHistory[]> {
  if (needs.length === 0) return [];
  const greatest = new Map(needs.toSorted((a, b) => NEEDS.indexOf(a[1]) - NEEDS.indexOf(b[1])));
  const changeOf = new Map(changes.map((change) => [change.after.id, change]));
  const wanted = [...greatest].map(([id, need]) => {
    const subscription = objects.get(id) as MirroredObject<'subscription'> | undefined;
    const change = changeOf.get(id);
    const recent = change ? change.replayedFrom : (subscription?.replayFrom ?? null);
    const from = need === 'whole history' ? null : recent;
    const steps = change?.replayedFrom === from ? change.steps : null;
    return {
      id,
      subscription,
      from,
      steps,
      withInvoices: from === null || need !== 'recent states',
    };
  });

  const histories = await loadHistories(
    tx,
    wanted.filter(({ subscription, steps }) => subscription && !steps),
  );
  const withInvoices = wanted.filter(({ withInvoices }) => withInvoices).map(({ id }) => id);
  objects.adopt(await loadOfSubscriptions(tx, [...greatest.keys()], withInvoices));
  const ofSubscription = groupBy(objects.all(), ({ links }) => links.subscription ?? null);

  const loaded = wanted.map(({ id, subscription, from, steps, withInvoices }) => {
    const own = ofSubscription.get(id) ?? [];
    const evidence =
      subscription && !steps ? [...(histories.get(id) ?? []), ...confirmationOf(subscription)] : [];
    return {
      id,
      subscription,
      from,
      steps: (steps ?? timelineOf('subscription', evidence)) as SubscriptionStep[],
      checkouts: own.filter(is('checkout.session')),
      invoices: withInvoices ? own.filter(is('invoice')) : null,
    };
  });
  const replayed = flatMap(loaded, ({ from, invoices }) => (from === null ? invoices! : []));
  await loadPayments(tx, objects, graph, replayed);
  return loaded;
}

/** The credits of an invoice may have been waiting for an event of its subscription. */
async function uncreditedInvoices(
  tx: Transaction,
  touched: MirroredObject[],
  objects: WorkingSet,
  policy: Policy,
): Promise<MirroredObject[]> {
  const ids = touched.filter(is('subscription')).map(({ id }) => id);
  if (ids.length === 0 || policy.credits.size === 0) return [];
  const stored = await loadUncreditedInvoices(tx, ids);
  objects.adopt(stored);
  return stored.map(({ id }) => objects.get(id)!);
}

/** Loads all that `changes` touch. The stored objects in `again` are projected from their whole history. */
export async function loadBatch(
  tx: Transaction,
  changes: Change[],
  again: MirroredObject[],
  objects: WorkingSet,
  policy: Policy,
): Promise<Batch> {
  const graph = new PaymentGraph();
  const touched = [...changes.map(({ after }) => after), ...again];
  const seeds = [...touched, ...(await uncreditedInvoices(tx, touched, objects, policy))];
  await loadPayments(tx, objects, graph, seeds);
  const related = flatMap(distinct(seeds.map((seed) => graph.relatedTo(seed))), (group) => group);
  await objects.load(flatMap(related, ({ links }) => [links.subscription, links.customer]));

  const hasFee = (object: MirroredObject): boolean => mayHaveSetupFee(object, policy);
  const whole = distinct([
    ...again.map(({ id, type, links }) => (type === 'subscription' ? id : links.subscription)),
    ...related
      .filter((object) => hasFee(object) || hasUnknownDirection(object))
      .map(({ links }) => links.subscription),
  ]);
  const needs = [
    ...flatMap(changes, (change) => needsOf(change, objects, graph)),
    ...whole.map((id): [string, Need] => [id, 'whole history']),
  ];
  const subscriptions = await loadSubscriptions(tx, needs, changes, objects, graph);
  const withFees = flatMap(subscriptions, ({ from, invoices }) =>
    from === null ? invoices!.filter(hasFee) : [],
  );
  const sales = distinct([...related, ...withFees]).filter(isSale);

  const changed = flatMap(changes, ({ before, after }) => (before ? [before, after] : [after]));
  const prices = distinct(flatMap([...sales, ...changed], pricesOf)).filter((price) =>
    policy.needsLookupKey(price),
  );
  const lookupKeys = await loadLookupKeys(tx, prices);
  return { changes, objects, graph, subscriptions, sales, lookupKeys };
}
