import { loadLookupKeys, type Policy } from '@ledgerhook/entitlements';
import type { Queryable } from '@ledgerhook/platform';
import { is } from '../mirror/mirrored-object.js';
import { loadWithActiveSchedules } from '../mirror/objects.store.js';
import { outlookOf, type Outlook } from './outlook.js';

/**
 * By subscription id, each as of its moment in `nowOf`. A subscription that is known only from its
 * invoice has none.
 */
export async function loadOutlooks(
  database: Queryable,
  nowOf: ReadonlyMap<string, number>,
  policy: Policy,
): Promise<Map<string, Outlook>> {
  if (nowOf.size === 0) return new Map();
  const objects = await loadWithActiveSchedules(database, [...nowOf.keys()]);
  // Stripe allows a subscription one active schedule. If we have two, the older one's end is on its way.
  const newestFirst = objects
    .filter(is('subscription_schedule'))
    .sort((a, b) => b.facts.created - a.facts.created || b.asOf - a.asOf);
  const planned = newestFirst.flatMap(({ facts }) => facts.phases).flatMap(({ items }) => items);
  const keys = await loadLookupKeys(
    database,
    planned.map(({ price }) => price),
  );
  return new Map(
    objects.filter(is('subscription')).map((subscription) => {
      const schedule = newestFirst.find(({ links }) => links.subscription === subscription.id);
      return [
        subscription.id,
        outlookOf(subscription, schedule, keys, policy, nowOf.get(subscription.id)!),
      ];
    }),
  );
}
