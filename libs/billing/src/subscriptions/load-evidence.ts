import { groupBy, type Transaction } from '@ledgerhook/platform';
import type { SubscriptionFacts } from '@ledgerhook/stripe';
import { loadHistories } from '../mirror/history.store.js';
import {
  changesFacts,
  confirmationOf,
  is,
  type Change,
  type MirroredObject,
} from '../mirror/mirrored-object.js';
import { loadOfSubscriptions } from '../mirror/objects.store.js';
import type { WorkingSet } from '../mirror/working-set.js';
import { timelineOf, type Step } from '../order/timeline.js';
import { claimsOn, newestReversal } from '../payments/claims.js';
import { isReversal, type PaymentWeb } from '../payments/payment-web.js';
import { failedMethodOf } from './failed-debits.js';
import type { Invoice } from './invoices.js';
import { reversedInvoice, type ReversedInvoice } from './reversed-periods.js';
import { bearsOnAccess, type SubscriptionEvidence } from './subscription-access.js';
import { isUntroubled } from './subscription-terms.js';

/** The subscriptions whose terms these changes may alter, and whether that takes the whole history. */
function affectedBy(changes: Change[], objects: WorkingSet, web: PaymentWeb): Map<string, boolean> {
  const changed = new Set(changes.filter(changesFacts).map((change) => change.after));
  const affected = new Map<string, boolean>();
  for (const { links } of [...changed].filter(is('checkout.session'))) {
    if (links.subscription) affected.set(links.subscription, false);
  }
  for (const { after, steps, replayedFrom, transitions } of changes) {
    if (after.type !== 'subscription' || transitions.length === 0) continue;
    const troubled = steps.some(({ facts }) => !isUntroubled(facts as SubscriptionFacts));
    affected.set(after.id, replayedFrom === null || troubled);
  }
  for (const { after: object, before } of changes) {
    if (!changed.has(object) && !isReversal(object)) continue;
    const circle = web.circleOf(object);
    const isReversed = circle.some(isReversal) || (!!before && isReversal(before));
    // In new API versions, only an invoice payment ties a failed charge to its invoice.
    const tellsOfFailure =
      failedMethodOf(object) !== null ||
      (object.type === 'invoice_payment' && object.facts.status !== 'paid');
    const isNews = changed.has(object) && (object.type === 'invoice' || tellsOfFailure);
    for (const invoice of isReversed || isNews ? circle.filter(is('invoice')) : []) {
      const id = invoice.links.subscription;
      if (id && (isReversed || bearsOnAccess(invoice, objects.get(id)))) affected.set(id, true);
    }
  }
  return affected;
}

function reversedInvoices(
  invoices: Invoice[],
  steps: Step<SubscriptionFacts>[],
  web: PaymentWeb,
): ReversedInvoice[] {
  return invoices.flatMap((invoice) => {
    const circle = web.circleOf(invoice);
    const claims = claimsOn(invoice, circle, web.stepsOf);
    return reversedInvoice(invoice, claims, newestReversal(circle), steps) ?? [];
  });
}

/** Loads as little of each affected subscription's past as its terms depend on. */
export async function loadSubscriptionEvidence(
  tx: Transaction,
  changes: Change[],
  objects: WorkingSet,
  web: PaymentWeb,
): Promise<SubscriptionEvidence[]> {
  const affected = affectedBy(changes, objects, web);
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
  const ofSubscription = groupBy(objects.all(), ({ links }) => links.subscription ?? null);
  await web.follow(
    withInvoices.flatMap((id) => ofSubscription.get(id)?.filter(is('invoice')) ?? []),
  );

  return wanted.map(({ id, subscription, from, ...known }) => {
    const related = (ofSubscription.get(id) ?? []).filter(
      ({ type }) => from === null || type !== 'invoice',
    );
    const invoices = related.filter(is('invoice'));
    const evidence =
      subscription && !known.steps
        ? [...(histories.get(id) ?? []), ...confirmationOf(subscription)]
        : [];
    const steps = (known.steps ??
      timelineOf('subscription', evidence)) as Step<SubscriptionFacts>[];
    return {
      id,
      subscription,
      from,
      steps,
      related,
      paymentsOf: (invoice) => web.circleOf(invoice),
      reversed: reversedInvoices(invoices, steps, web),
    };
  });
}
