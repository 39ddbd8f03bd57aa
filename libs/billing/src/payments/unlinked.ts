import { distinct } from '@ledgerhook/platform';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import type { Doubt } from '../reads/doubts.js';
import { isReversal } from './payment-web.js';

function isSale({ type }: MirroredObject): boolean {
  return type === 'invoice' || type === 'checkout.session';
}

/**
 * A refund or a dispute that leads to no invoice or checkout is kept, and the next link of the
 * chain is asked for. `settled` is what need not be asked for any more.
 */
export function linksToFind(circle: MirroredObject[]): {
  doubts: Doubt[];
  settled: Pick<Doubt, 'objectId' | 'reason'>[];
} {
  if (!circle.some(isReversal)) return { doubts: [], settled: [] };
  const { account } = circle[0]!;
  const intents = distinct(
    circle.map(({ id, type, links }) => (type === 'payment_intent' ? id : links.paymentIntent)),
  );
  const [invoice] = distinct(circle.map(({ links }) => links.invoice));
  const charges = distinct(
    circle.map(({ id, type, links }) => (type === 'charge' ? id : links.charge)),
  );
  const reason = 'unlinked_payment' as const;
  if (circle.some(isSale) || invoice) {
    const isMissing = invoice !== undefined && !circle.some(({ id }) => id === invoice);
    return {
      doubts: isMissing
        ? [{ objectId: invoice, type: 'invoice', account, reason: 'missing_link' }]
        : [],
      settled: [...intents, ...charges].map((objectId) => ({ objectId, reason })),
    };
  }
  const [intent] = intents;
  const [charge] = charges;
  const doubts: Doubt[] = [];
  if (intent) {
    if (!circle.some(({ links }) => links.salesListed))
      doubts.push({ objectId: intent, type: 'payment_intent', account, reason });
  } else if (charge && !circle.some(({ id }) => id === charge)) {
    doubts.push({ objectId: charge, type: 'charge', account, reason });
  }
  return { doubts, settled: [] };
}
