import type { Earning, EndedSubscription } from '@ledgerhook/credits';
import type { CustomerUpdate, Policy } from '@ledgerhook/entitlements';
import { nextVersion } from '@ledgerhook/outbox';
import { byId, distinct, flatMap } from '@ledgerhook/platform';
import type { AlertChanges } from '@ledgerhook/alerts';
import type { Batch } from './batch.js';
import { subscriptionCoverage } from './coverage/subscription-coverage.js';
import { customerUpdates } from './customer-updates.js';
import {
  fetchesNeededAfter,
  fetchesSettledBy,
  statusAlerts,
  type FetchKey,
  type FetchRequest,
} from './fetches/fetch-requests.js';
import { isHistory } from './history.js';
import { changedMessage, onceOnlyMessages, type Draft } from './messages.js';
import type { Change, MirroredObject, MirrorRecord } from './mirror/mirrored-object.js';
import { failedRefundAlerts } from './payments/refund-alerts.js';
import { linksToFind } from './payments/unlinked.js';
import { checkoutSale, missingKeyAlerts } from './purchases/checkout-sale.js';
import { invoiceSale } from './purchases/invoice-sale.js';
import type { SaleOutcome } from './purchases/sale-outcome.js';
import { priceFetches } from './schedules/price-fetches.js';

export interface Circumstances {
  policy: Policy;
  now: Date;
  /** We have a key for Stripe's API. */
  canFetch: boolean;
  /** What happened before this second sends no message and gives no credits. */
  historyBefore: number;
}

/** All that must be saved for a batch. */
export interface Projection {
  /** What to note on mirrored objects, by id. */
  marks: [string, Partial<MirrorRecord>][];
  customers: CustomerUpdate[];
  earnings: Earning[];
  /** A refunded period loses its credits when its subscription ends early. */
  endedSubscriptions: EndedSubscription[];
  messages: Draft[];
  alerts: AlertChanges;
  fetchRequests: FetchRequest[];
  settledFetches: FetchKey[];
  /** The changes that are not an import of old objects. */
  recent: Change[];
}

function projectSales(
  batch: Batch,
  { policy, canFetch, historyBefore }: Circumstances,
): SaleOutcome[] {
  const { objects, graph, lookupKeys } = batch;
  const histories = byId(batch.subscriptions.filter(({ from }) => from === null));
  return flatMap(batch.sales, (sale) => {
    const { subscription: id } = sale.links;
    const context = {
      policy,
      canFetch,
      historyBefore,
      related: graph.relatedTo(sale),
      stepsOf: graph.stepsOf,
      subscription: objects.get(id) as MirroredObject<'subscription'> | undefined,
      subscriptionSteps: histories.get(id ?? '')?.steps ?? [],
      lookupKeys,
    };
    if (sale.type === 'invoice') return [invoiceSale(sale, context)];
    return sale.facts.mode === 'payment' ? [checkoutSale(sale, context)] : [];
  });
}

/** Decides what a batch means for access, credits, messages, alerts and fetches. It reads and writes nothing. */
export function project(batch: Batch, circumstances: Circumstances): Projection {
  const { changes, objects, graph, lookupKeys } = batch;
  const { policy, now, canFetch, historyBefore } = circumstances;
  const subscriptions = distinct(
    batch.subscriptions.map((history) => subscriptionCoverage(history, graph)),
  );
  const sales = projectSales(batch, circumstances);
  const marks: Projection['marks'] = subscriptions.map(({ update, marks }) => [update.id, marks]);
  for (const { id, credited } of sales)
    if (credited !== objects.get(id)!.credited) marks.push([id, { credited }]);

  const imported = new Set(changes.filter((change) => isHistory(change, historyBefore)));
  const recent = changes.filter((change) => !imported.has(change));
  const messages = flatMap(recent, (change) => {
    const version = nextVersion(change.after.version, now);
    const changed = changedMessage(change, policy, lookupKeys, version);
    const onceOnly = onceOnlyMessages(change, historyBefore);
    if (!changed) return onceOnly;
    marks.push([changed.objectId, { version }]);
    return [changed, ...onceOnly];
  });

  const updates = distinct([
    ...subscriptions.map(({ update }) => update),
    ...sales.map(({ purchase }) => purchase),
  ]);
  const recentPayers = new Set(recent.map(({ after }) => graph.payerOf(after)));
  const alerts = [
    statusAlerts(changes),
    missingKeyAlerts(changes, canFetch),
    { raised: failedRefundAlerts(recent, graph), resolved: [] },
    ...subscriptions.map(({ update, alerts }) =>
      recentPayers.has(update.payer) ? alerts : { ...alerts, raised: [] },
    ),
  ];
  const keyFetches = flatMap(subscriptions, ({ unkeyed }) => unkeyed)
    .filter(({ price }) => canFetch && policy.needsLookupKey(price) && !lookupKeys.has(price))
    .map(({ invoice: { id, type, account } }): FetchRequest => ({
      objectId: id,
      type,
      account,
      reason: 'lookup_keys',
    }));
  const links = distinct(changes.map(({ after }) => graph.relatedTo(after))).map(linksToFind);
  return {
    marks,
    customers: customerUpdates(batch, updates, messages, imported),
    earnings: flatMap(sales, ({ earnings }) => earnings),
    endedSubscriptions: flatMap(changes, ({ after }) =>
      after.type === 'subscription' && after.facts.endedAt !== null
        ? [{ id: after.id, endedAt: after.facts.endedAt }]
        : [],
    ),
    messages,
    alerts: {
      raised: flatMap(alerts, ({ raised }) => raised),
      resolved: flatMap(alerts, ({ resolved }) => resolved),
    },
    fetchRequests: [
      ...keyFetches,
      ...(canFetch ? flatMap(changes, ({ after }) => priceFetches(after, policy)) : []),
      ...flatMap(changes, (change) => fetchesNeededAfter(change, (id) => !!objects.get(id))),
      ...flatMap([...sales, ...links], ({ fetchRequests }) => fetchRequests),
    ],
    settledFetches: [
      ...flatMap(changes, fetchesSettledBy),
      ...flatMap(links, ({ settled }) => settled),
    ],
    recent,
  };
}
