import type { ContactSighting } from '@ledgerhook/customers';
import { flatMap } from '@ledgerhook/platform';
import type { Observation } from './order/evidence.js';

/**
 * What search should know after these observations. A customer's own newest snapshot counts. An
 * invoice or a checkout stands in only for a guest, or a customer that Stripe has never shown.
 */
export function contactsIn(
  observations: readonly Observation[],
  isMirrored: (customer: string) => boolean,
): ContactSighting[] {
  return flatMap(observations, ({ type, objectId, contact, evidence: { links, second, kind } }) => {
    if (!contact) return [];
    const customer = links.customer ?? objectId;
    if (type !== 'customer')
      return contact.length === 0 || isMirrored(customer)
        ? []
        : [{ customer, objectId, contact, rank: 0 }];
    // Within one second, an update comes after the creation.
    const rank = 2 * second + (kind === 'customer.created' ? 0 : 1);
    return [{ customer, objectId, contact, rank }];
  });
}
