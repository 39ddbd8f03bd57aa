import type { Phase, PhaseItem } from '@ledgerhook/entitlements';
import { HOUR_SECONDS } from '@ledgerhook/platform';
import type { SubscriptionFacts, SubscriptionItem } from '@ledgerhook/stripe';
import { seenBy, type SubscriptionStep } from './states.js';

// After this, Stripe gives up on a first payment.
const INCOMPLETE_SECONDS = 23 * HOUR_SECONDS;

/** A phase, with the step that it comes from, if there is one. */
export interface StatusPhase {
  phase: Phase;
  step?: SubscriptionStep;
}

export function phaseItem(item: SubscriptionItem): PhaseItem {
  const { price, product, lookupKey, quantity, periodEnd, metered } = item;
  const own: PhaseItem = { price, product, lookupKey, quantity, through: periodEnd };
  if (metered) own.metered = metered;
  return own;
}

/**
 * A change holds from its event. The first snapshot holds from the start of its period, and so
 * does a new period that only a fetch shows.
 */
function startOf(
  step: SubscriptionStep,
  before: SubscriptionStep | undefined,
  isWholeHistory: boolean,
): Pick<Phase, 'startsAt' | 'estimated'> {
  const periodStarts = step.facts.items.map((item) => item.periodStart);
  if (!before && isWholeHistory)
    return { startsAt: Math.min(step.second, ...periodStarts), estimated: false };
  if (!before || !step.decisive.every((evidence) => evidence.read))
    return { startsAt: step.second, estimated: false };
  const renewedAt = Math.max(...periodStarts);
  const hasRenewed =
    renewedAt > Math.max(before.second, ...before.facts.items.map((item) => item.periodStart));
  return {
    startsAt: hasRenewed ? Math.min(renewedAt, step.second) : step.second,
    estimated: true,
  };
}

function trialOrSubscribed({ status, trialEnd, items }: SubscriptionFacts): Phase['standing'] {
  const endedInTrial = status === 'canceled' && items.every((item) => item.periodEnd === trialEnd);
  return status === 'trialing' || endedInTrial ? 'trial' : 'subscribed';
}

function canceledPhases(step: SubscriptionStep, phase: Phase, isFirst: boolean): Phase[] {
  const { facts, second } = step;
  // Under a test clock, `ended_at` is in the future. The status holds from its event at the latest.
  const endedAt = Math.min(facts.endedAt ?? second, seenBy(step));
  const canceled: Phase = {
    ...phase,
    startsAt: endedAt,
    estimated: phase.estimated && facts.endedAt === null,
    standing: 'canceled',
    stopsAt: null,
  };
  // With nothing earlier to go by, it ran until it ended, unless it ended for lack of payment.
  return isFirst && facts.cancelReason !== 'payment_failed'
    ? [{ ...phase, standing: trialOrSubscribed(facts), stopsAt: endedAt }, canceled]
    : [canceled];
}

/** Which items a subscription has at each moment, and in which status. Invoices play no part. */
export function statusPhases(steps: SubscriptionStep[], isWholeHistory: boolean): StatusPhase[] {
  const phases: StatusPhase[] = [];
  let incompleteSince: number | undefined;
  /** The items as collection was paused, while it is. */
  let pausedItems: SubscriptionItem[] | undefined;

  steps.forEach((step, index) => {
    const { facts } = step;
    const paused = (pausedItems = facts.collectionPaused
      ? (pausedItems ?? facts.items)
      : undefined);
    const items = facts.items
      .filter(({ quantity }) => quantity > 0)
      .map((item) => {
        const own = phaseItem(item);
        if (facts.status === 'trialing') own.through = facts.trialEnd ?? own.through;
        if (paused)
          own.pausedAfter =
            paused.find(({ id }) => id === item.id)?.periodEnd ??
            Math.max(...paused.map(({ periodEnd }) => periodEnd));
        return own;
      });
    const { startsAt, estimated } = startOf(step, steps[index - 1], isWholeHistory);
    const add = (standing: Phase['standing'], stopsAt = facts.cancelAt): void =>
      void phases.push({ step, phase: { startsAt, estimated, standing, items, stopsAt } });

    switch (facts.status) {
      case 'trialing':
        return add('trial');
      case 'active':
        return add('subscribed');
      case 'past_due':
      case 'unpaid':
        return add('overdue');
      case 'incomplete':
        return add('processing', (incompleteSince ??= step.second) + INCOMPLETE_SECONDS);
      case 'incomplete_expired':
        return add('expired', null);
      case 'paused':
        return add('paused');
      case 'canceled': {
        if (phases.at(-1)?.phase.standing === 'canceled') return;
        const base: Phase = { startsAt, estimated, standing: 'canceled', items, stopsAt: null };
        for (const phase of canceledPhases(step, base, index === 0)) phases.push({ step, phase });
        return;
      }
      default:
      // A status that we do not know starts no phase: what was given runs to its end.
    }
  });
  return phases;
}
