import { distinct } from '@ledgerhook/platform';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import type { FetchKey, FetchRequest } from '../fetches/fetch-requests.js';
import { isReversal } from './payment-graph.js';
import { isSale } from './reversals.js';

/**
 * A refund or a dispute that leads to no invoice or checkout is kept, and the next link of the
 * chain is asked for. `settled` is what need not be asked for any more.
 */
export function linksToFind(related: MirroredObject[]): {
  fetchRequests: FetchRequest[];
  settled: FetchKey[];
} {
  if (!related.some(isReversal)) return { fetchRequests: [], settled: [] };
  const { account } = related[0]!;
  const intents = distinct(
    related.map(({ id, type, links }) => (type === 'payment_intent' ? id : links.paymentIntent)),
  );
  const [invoice] = distinct(related.map(({ links }) => links.invoice));
  const charges = distinct(
    related.map(({ id, type, links }) => (type === 'charge' ? id : links.charge)),
  );
  const reason = 'unlinked_payment' as const;
  if (related.some(isSale) || invoice) {
    const isMissing = invoice !== undefined && !related.some(({ id }) => id === invoice);
    return {
      fetchRequests: isMissing
        ? [{ objectId: invoice, type: 'invoice', account, reason: 'missing_link' }]
        : [],
      settled: [...intents, ...charges].map((objectId) => ({ objectId, reason })),
    };
  }
  const [intent] = intents;
  const [charge] = charges;
  const fetchRequests: FetchRequest[] = [];
  if (intent) {
    if (!related.some(({ links }) => links.salesListed))
      fetchRequests.push({ objectId: intent, type: 'payment_intent', account, reason });
  } else if (charge && !related.some(({ id }) => id === charge)) {
    fetchRequests.push({ objectId: charge, type: 'charge', account, reason });
  }
  return { fetchRequests, settled: [] };
}
