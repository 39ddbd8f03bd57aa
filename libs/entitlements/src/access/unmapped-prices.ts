import type { Alert, AlertChanges } from '@ledgerhook/alerts';
import type { Policy } from '../policy/policy.js';
import type { SourceChange } from './decide.js';
import { pricesPaidFor } from './derive.js';
import { customerOf, type Source } from './source.js';

/**
 * The subject of the one alert that all unnamed one-time prices share. Stripe makes a new price for
 * each ad hoc invoice item, so an alert for each price would bury the others.
 */
export const ONE_TIME_PRICES = 'one_time_prices';

/** Whether a source gives a plan that it did not give before. */
function gainsPlan(before: Source, after: Source): boolean {
  return after.windows.some(
    ({ plan }) => plan && !before.windows.some((window) => window.plan === plan),
  );
}

/** The alerts about prices that customers pay for and that no plan names. */
export function unmappedPriceAlerts(
  changes: readonly SourceChange[],
  policy: Policy,
): AlertChanges {
  const kind = 'unmapped_price';
  const raised = new Map<string, Alert>();
  const resolved = new Set<string>();
  for (const { before, after } of changes) {
    const isOneTime = after.type === 'purchase';
    const isNewPolicy = before !== undefined && before.generation !== after.generation;
    for (const item of pricesPaidFor(after.phases)) {
      const subject = isOneTime ? ONE_TIME_PRICES : item.price;
      const wasUnmapped = ({ phases }: Source): boolean =>
        pricesPaidFor(phases).some((was) => was.price === item.price && !policy.planFor(was));
      if (!policy.planFor(item)) {
        const message = `No plan names ${item.price}, which ${after.id} pays for.`;
        raised.set(subject, {
          kind,
          subject,
          customer: isOneTime ? null : customerOf(after),
          message: isOneTime ? `${message} Other one-time prices share this alert.` : message,
        });
      } else if (
        isOneTime
          ? isNewPolicy && gainsPlan(before, after)
          : isNewPolicy || (before && wasUnmapped(before))
      ) {
        resolved.add(subject);
      }
    }
  }
  return {
    raised: [...raised.values()],
    resolved: [...resolved].map((subject) => ({ kind, subject })),
  };
}
