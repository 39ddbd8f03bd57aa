import { planOf } from './judge/plans.js';

/** Its access hangs on when a state began, or on what came before it, which no read shows. */
const hangsOnItsPast = ({ status, collectionPaused, items, endedAt }) =>
  endedAt === null &&
  (['past_due', 'unpaid'].includes(status) ||
    collectionPaused ||
    items.some(({ price }) => !planOf(price)));

/**
 * All that is not compared. `lost` are the events that were never delivered, and that no
 * reconciliation came in time to list; with none, nothing is excluded.
 */
export function exclusionsOf({ account, events }, lost) {
  const objects = lost.map(({ objectId }) => account.state.find(objectId));
  return {
    parts: {
      'access at other moments': objects.some(({ kind }) => kind !== 'payout'),
      'present access': objects.some((one) => one.kind === 'subscription' && hangsOnItsPast(one)),
      // A deleted customer reads back without its metadata.
      'own ids': lost.some(({ type }) => type === 'customer.deleted'),
    },
    // No list shows a deleted customer, so only an event could have told of it.
    isBeyondReach: (id) =>
      account.state.find(id).deleted === true &&
      events.every((event) => event.objectId !== id || lost.includes(event)),
    wasLost: (event) =>
      lost.some((one) => Object.entries(event).every(([key, value]) => one[key] === value)),
  };
}
