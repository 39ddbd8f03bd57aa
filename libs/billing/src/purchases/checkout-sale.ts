import type { Phase, PhaseItem } from '@ledgerhook/entitlements';
import { distinct } from '@ledgerhook/platform';
import type { AlertChanges } from '@ledgerhook/alerts';
import { is, type Change, type MirroredObject } from '../mirror/mirrored-object.js';
import type { Step } from '../order/timeline.js';
import { withReversals } from '../payments/reversed-phases.js';
import { reversalsOf, lastReversalAt, type StepsOf } from '../payments/reversals.js';
import type { FetchRequest } from '../fetches/fetch-requests.js';
import { processingUntil } from '../coverage/unseen-subscription.js';
import { checkoutEarnings } from '../earnings/sale-earnings.js';
import type { SaleContext, SaleOutcome } from './sale-outcome.js';

type Checkout = MirroredObject<'checkout.session'>;

/** Where an invoice shows the purchase too, the invoice is its source, so that it counts once. */
function hasInvoice({ links }: Checkout): boolean {
  return links.invoice !== undefined;
}

export function lacksLineItems(object: MirroredObject): boolean {
  if (!is('checkout.session')(object)) return false;
  const { mode, status } = object.facts;
  return (
    mode === 'payment' && status === 'complete' && !hasInvoice(object) && !object.links.lineItems
  );
}

export const NEEDS_KEY =
  'No event shows what a checkout without an invoice sold, and reading it needs STRIPE_SECRET_KEY.';

export function missingKeyAlerts(changes: Change[], canFetch: boolean): AlertChanges {
  const kind = 'needs_stripe_key';
  const lacking = canFetch ? [] : changes.map(({ after }) => after).filter(lacksLineItems);
  const completed = changes.filter(
    ({ before, after }) => before && lacksLineItems(before) && !lacksLineItems(after),
  );
  return {
    raised: lacking.map(({ id, links }) => ({
      kind,
      subject: id,
      customer: links.customer ?? null,
      message: `${id} gives nothing yet. ${NEEDS_KEY}`,
    })),
    resolved: completed.map(({ after }) => ({ kind, subject: after.id })),
  };
}

function fetchesFor(checkout: Checkout, invoice: MirroredObject | undefined): FetchRequest[] {
  const { id, account, links } = checkout;
  if (invoice) return [];
  if (links.invoice)
    return [{ objectId: links.invoice, type: 'invoice', account, reason: 'missing_link' }];
  return lacksLineItems(checkout)
    ? [{ objectId: id, type: 'checkout.session', account, reason: 'line_items' }]
    : [];
}

function milestonesOf(
  checkout: Checkout,
  intent: MirroredObject<'payment_intent'> | undefined,
  stepsOf: StepsOf,
): { completedAt: number | undefined; paidAt: number | undefined; failedAt: number | null } {
  const isFetched = ({ decisive }: Step): boolean => decisive.every(({ read }) => read);
  const steps = stepsOf(checkout).filter(({ facts }) => facts.status === 'complete');
  const [first] = steps;
  if (!first) return { completedAt: undefined, paidAt: undefined, failedAt: null };
  // Where only a fetch shows it, the best guess for when it was completed is when it was begun.
  const completedAt = Math.min(
    first.second,
    (isFetched(first) && checkout.links.created) || Infinity,
  );
  const paid =
    checkout.facts.paymentStatus === 'unpaid'
      ? undefined
      : steps.find(({ facts }) => facts.paymentStatus !== 'unpaid');

  // Stripe sends no event of the session when a payment is captured by hand, so the intent tells.
  const captured = intent && stepsOf(intent).find(({ facts }) => facts.status === 'succeeded');
  const shownBy = paid && !isFetched(paid) ? paid : (captured ?? paid);
  const hasFailed =
    intent?.facts.status === 'canceled' ||
    (intent?.facts.failedMethod && intent.asOf > completedAt);
  return {
    completedAt,
    paidAt: paid === first ? completedAt : shownBy && Math.max(completedAt, shownBy.second),
    failedAt: checkout.failedAt ?? (hasFailed ? intent.asOf : null),
  };
}

/** A checkout of one-time prices. A delayed payment method completes it first and pays later. */
export function checkoutSale(checkout: Checkout, context: SaleContext): SaleOutcome {
  const { related, stepsOf, lookupKeys } = context;
  const { id, facts, links } = checkout;
  const intent = related.find(is('payment_intent'));
  const { completedAt, paidAt, failedAt } = milestonesOf(checkout, intent, stepsOf);
  const invoice = related.find(is('invoice'));
  const isInvoiced = invoice?.facts.status === 'paid';
  const lineItems = hasInvoice(checkout)
    ? []
    : (links.lineItems ?? []).filter(({ quantity }) => quantity > 0);
  const items = lineItems.map(({ id: line, ...item }): PhaseItem => ({
    ...item,
    lookupKey: lookupKeys.get(item.price) ?? item.lookupKey,
    line,
    through: paidAt ?? 0,
  }));
  const reversals = reversalsOf(checkout, related, stepsOf);

  const phases: Phase[] = [];
  const add = (
    startsAt: number,
    standing: Phase['standing'],
    stopsAt: number | null = null,
  ): void => void phases.push({ startsAt, estimated: false, standing, items, stopsAt });
  if (completedAt !== undefined && !isInvoiced) {
    add(completedAt, 'processing', processingUntil(checkout));
    if (paidAt === undefined && failedAt !== null)
      add(Math.max(completedAt, failedAt), 'payment_failed');
    if (paidAt !== undefined && items.length > 0) add(paidAt, 'purchase');
  }

  const boughtAt = phases.at(-1)?.standing === 'purchase' ? paidAt! : Infinity;
  return {
    id,
    purchase: {
      id,
      type: 'purchase',
      payer: links.customer ?? id,
      ownerHints: {
        aliases: distinct([links.paymentIntent]),
        checkout: facts.metadata,
        clientReference: facts.clientReference,
      },
      from: null,
      phases: withReversals(phases, reversals),
      keepFrom: null,
      lastEventAt: Math.max(checkout.asOf, paidAt ?? 0, lastReversalAt(related)),
    },
    ...checkoutEarnings(checkout, items, boughtAt, reversals, context),
    fetchRequests: fetchesFor(checkout, invoice),
  };
}
