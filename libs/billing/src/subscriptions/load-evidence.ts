import { distinct, groupBy, type Transaction } from '@ledgerhook/platform';
import type { SubscriptionFacts } from '@ledgerhook/stripe';
import { loadHistories } from '../mirror/history.store.js';
import {
  changesFacts,
  confirmationOf,
  is,
  type Change,
  type MirroredObject,
} from '../mirror/mirrored-object.js';
import { loadOfInvoices, loadOfSubscriptions } from '../mirror/objects.store.js';
import type { WorkingSet } from '../mirror/working-set.js';
import { timelineOf, type Step } from '../order/timeline.js';
import { failedMethodOf } from './failed-debits.js';
import { bearsOnAccess, type SubscriptionEvidence } from './subscription-access.js';
import { isUntroubled } from './subscription-terms.js';

/** The subscriptions whose terms these changes may alter, and whether that takes the whole history. */
async function affectedBy(changes: Change[], objects: WorkingSet): Promise<Map<string, boolean>> {
  const changed = changes.filter(changesFacts).map((change) => change.after);
  const failedInvoiceIds = distinct(
    changed.filter(failedMethodOf).map(({ links }) => links.invoice),
  );
  await objects.load(failedInvoiceIds);
  const invoices = [...changed, ...failedInvoiceIds.map((id) => objects.get(id))].filter(
    is('invoice'),
  );
  await objects.load(invoices.map(({ links }) => links.subscription));

  const affected = new Map<string, boolean>();
  for (const { links } of changed.filter(is('checkout.session'))) {
    if (links.subscription) affected.set(links.subscription, false);
  }
  for (const { after, steps, replayedFrom, transitions } of changes) {
    if (after.type !== 'subscription' || transitions.length === 0) continue;
    const troubled = steps.some(({ facts }) => !isUntroubled(facts as SubscriptionFacts));
    affected.set(after.id, replayedFrom === null || troubled);
  }
  for (const invoice of invoices) {
    const id = invoice.links.subscription;
    if (id && bearsOnAccess(invoice, objects.get(id))) affected.set(id, true);
  }
  return affected;
}

/** Loads as little of each affected subscription's past as its terms depend on. */
export async function loadSubscriptionEvidence(
  tx: Transaction,
  changes: Change[],
  objects: WorkingSet,
): Promise<SubscriptionEvidence[]> {
  const affected = await affectedBy(changes, objects);
  if (affected.size === 0) return [];
  const changeOf = new Map(changes.map((change) => [change.after.id, change]));
  const wanted = [...affected].map(([id, whole]) => {
    const subscription = objects.get(id) as MirroredObject<'subscription'> | undefined;
    const change = changeOf.get(id);
    const from = whole ? null : change ? change.replayedFrom : (subscription?.replayFrom ?? null);
    return { id, subscription, from, steps: change?.replayedFrom === from ? change.steps : null };
  });

  const histories = await loadHistories(
    tx,
    wanted.filter(({ subscription, steps }) => subscription && !steps),
  );
  const withInvoices = wanted.filter(({ from }) => from === null).map(({ id }) => id);
  objects.adopt(await loadOfSubscriptions(tx, [...affected.keys()], withInvoices));
  const voided = objects
    .all()
    .filter((object) => object.type === 'invoice' && object.facts.status === 'void');
  objects.adopt(
    await loadOfInvoices(
      tx,
      voided.map(({ id }) => id),
    ),
  );
  const ofSubscription = groupBy(objects.all(), ({ links }) => links.subscription ?? null);
  const ofInvoice = groupBy(objects.all(), ({ links }) => links.invoice ?? null);

  return wanted.map(({ id, subscription, from, steps }) => {
    const related = (ofSubscription.get(id) ?? []).filter(
      ({ type }) => from === null || type !== 'invoice',
    );
    const evidence =
      subscription && !steps ? [...(histories.get(id) ?? []), ...confirmationOf(subscription)] : [];
    return {
      id,
      subscription,
      from,
      steps: (steps ?? timelineOf('subscription', evidence)) as Step<SubscriptionFacts>[],
      related,
      payments: related.flatMap((object) => ofInvoice.get(object.id) ?? []),
    };
  });
}
