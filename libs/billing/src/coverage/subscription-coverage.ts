import type { OwnerHints } from '@ledgerhook/customers';
import type { Phase, SourceUpdate } from '@ledgerhook/entitlements';
import { compareText } from '@ledgerhook/platform';
import type { SubscriptionFacts } from '@ledgerhook/stripe';
import type { AlertChanges } from '@ledgerhook/alerts';
import type { MirroredObject } from '../mirror/mirrored-object.js';
import { replayPoint } from '../order/timeline.js';
import type { PaymentGraph } from '../payments/payment-graph.js';
import { lastReversalAt, reversalsOf } from '../payments/reversals.js';
import { walkChanges } from './changes.js';
import { itemLines, type Invoice } from './invoices.js';
import {
  hasFailedOrIsVoid,
  isOverdue,
  paymentStates,
  type InvoiceRecord,
  type PaymentState,
} from './payment-states.js';
import { inOrderOfCreation, statesOf, type SubscriptionStep } from './states.js';
import { statusPhases } from './status-phases.js';
import { subscriptionAlerts } from './subscription-alerts.js';
import { troubledPhases } from './troubled-phases.js';
import { unseenSubscriptionPhases } from './unseen-subscription.js';

const STILL_TROUBLED = Number.MAX_SAFE_INTEGER;

/** What is known of one subscription. */
export interface SubscriptionHistory {
  id: string;
  /** Missing where only its checkout or its invoices have been seen. */
  subscription: MirroredObject<'subscription'> | undefined;
  steps: SubscriptionStep[];
  /** When the loaded `steps` begin. No invoice is in trouble from then on. Null if they are the whole history. */
  from: number | null;
  checkouts: MirroredObject<'checkout.session'>[];
  /** All its invoices. Null where `from` is set and no invoice's metadata has changed. */
  invoices: Invoice[] | null;
}

export interface SubscriptionCoverage {
  update: SourceUpdate;
  /** Tells the next batch how much of the history it must load. */
  marks: Pick<MirroredObject, 'replayFrom' | 'troubledUntil'>;
  alerts: AlertChanges;
  /** Replaced prices that only an invoice has shown, and without their lookup keys. */
  unkeyed: { price: string; invoice: Invoice }[];
}

/** Whether a subscription's phase follows from this state alone, as long as no invoice is in trouble. */
export function isUntroubled({ status, collectionPaused, truncated }: SubscriptionFacts): boolean {
  return (status === 'active' || status === 'trialing') && !collectionPaused && !truncated;
}

/** The moment from which this invoice no longer affects new states of the subscription. */
function quietFrom({ invoice, troubles }: PaymentState): number {
  const billedUntil = invoice
    ? Math.max(invoice.facts.created + 1, ...itemLines(invoice).map(({ periodEnd }) => periodEnd))
    : -Infinity;
  // An open dispute flags the whole subscription, whichever period it is about.
  const ends = troubles.map(({ kind, until }) =>
    kind === 'dispute_open' ? until + 1 : Math.min(until + 1, billedUntil),
  );
  // A void invoice may yet turn out to be a failed debit, once we see the states around it.
  return Math.max(invoice?.facts.status === 'void' ? billedUntil : -Infinity, ...ends);
}

/** The second of the first step after which the invoices no longer matter; null if they never did. */
function troubledUntil(
  steps: SubscriptionStep[],
  phases: Phase[],
  payments: PaymentState[],
): number | null {
  const lastTroubled = phases.findLastIndex(({ items }) =>
    items.some(({ troubles, earlier }) => troubles ?? earlier),
  );
  const quiet = Math.max(
    lastTroubled < 0 ? -Infinity : (phases[lastTroubled + 1]?.startsAt ?? Infinity),
    ...payments.map(quietFrom),
  );
  const last = steps.findLastIndex(({ facts, second }) => !isUntroubled(facts) || second < quiet);
  return last < 0 ? null : (steps[last + 1]?.second ?? STILL_TROUBLED);
}

function ownerHints({ subscription, checkouts, invoices }: SubscriptionHistory): OwnerHints {
  const checkout = checkouts.toSorted((a, b) => compareText(a.id, b.id))[0];
  const ordered = invoices && inOrderOfCreation(invoices, []);
  return {
    subscription: subscription?.facts.metadata ?? ordered?.at(-1)?.links.subscriptionMetadata ?? {},
    aliases: checkout ? [checkout.id] : [],
    checkout: checkout?.facts.metadata ?? {},
    clientReference: checkout?.facts.clientReference ?? null,
    ...(ordered && {
      invoice: Object.fromEntries(ordered.flatMap(({ facts }) => Object.entries(facts.metadata))),
    }),
  };
}

function unkeyedPrices(
  phases: Phase[],
  { steps, invoices }: SubscriptionHistory,
): SubscriptionCoverage['unkeyed'] {
  const replaced = phases.at(-1)?.items.flatMap(({ earlier = [] }) => earlier) ?? [];
  return replaced.flatMap(({ price }) => {
    const invoice = invoices?.find(({ facts }) => facts.lines.some((line) => line.price === price));
    const isShown =
      invoice?.links.lookupKeys?.[price] !== undefined ||
      steps.some(({ facts }) => facts.items.some((item) => item.price === price));
    return invoice && !isShown ? { price, invoice } : [];
  });
}

function phasesOf(
  { subscription, steps, from, checkouts }: SubscriptionHistory,
  records: InvoiceRecord[],
): {
  phases: Phase[];
  troubled: number | null;
  alerts: AlertChanges;
} {
  const noAlerts = { raised: [], resolved: [] };
  const statuses = statusPhases(steps, from === null);
  const untroubled = statuses.map(({ phase }) => phase);
  if (from !== null)
    return { phases: untroubled, troubled: subscription!.troubledUntil, alerts: noAlerts };

  // Most subscriptions have never had a problem, and need no walk through their states.
  const isQuiet =
    !steps.some(isOverdue) &&
    records.every(
      ({ invoice, reversals }) => reversals.length === 0 && !hasFailedOrIsVoid(invoice),
    );
  const states = isQuiet ? [] : statesOf(steps);
  const invoices = inOrderOfCreation(
    records.map(({ invoice }) => invoice),
    states,
  );
  const recordOf = new Map(records.map((record) => [record.invoice, record]));
  const ordered = invoices.map((invoice) => recordOf.get(invoice)!);
  if (!subscription)
    return {
      phases: unseenSubscriptionPhases(ordered, checkouts),
      troubled: null,
      alerts: noAlerts,
    };

  const payments = paymentStates(ordered, steps, states);
  const all = [...payments.values()];
  const hasTrouble =
    all.some(({ troubles }) => troubles.length > 0) ||
    untroubled.some(({ standing }) => standing === 'overdue');
  const changes = hasTrouble ? walkChanges(states, invoices) : null;
  const phases = changes ? troubledPhases(statuses, { invoices, payments, changes }) : untroubled;
  return {
    phases,
    troubled: troubledUntil(steps, phases, all),
    alerts: subscriptionAlerts(subscription, all, changes?.all ?? []),
  };
}

/** All that follows for access from one subscription. Null while we do not know its customer. */
export function subscriptionCoverage(
  history: SubscriptionHistory,
  graph: PaymentGraph,
): SubscriptionCoverage | null {
  const { id, subscription, steps, from, checkouts, invoices } = history;
  const records = (from === null ? invoices! : []).map((invoice) => {
    const related = graph.relatedTo(invoice);
    return { invoice, related, reversals: reversalsOf(invoice, related, graph.stepsOf) };
  });
  const seen = subscription
    ? [subscription]
    : [...checkouts, ...records.map(({ invoice }) => invoice)];
  const payer = seen.find(({ links }) => links.customer)?.links.customer;
  if (payer === undefined) return null;

  const { phases, troubled, alerts } = phasesOf(history, records);
  const replayFrom =
    replayPoint(steps, subscription?.confirmation?.id, troubled ?? -Infinity) ?? from;
  const lastEventAt = Math.max(
    ...seen.map(({ asOf }) => asOf),
    ...records.map(({ related, reversals }) =>
      reversals.length > 0 ? lastReversalAt(related) : 0,
    ),
  );
  return {
    update: {
      id,
      type: 'subscription',
      payer,
      ownerHints: ownerHints(history),
      from,
      phases,
      keepFrom: replayFrom,
      lastEventAt,
    },
    marks: { replayFrom, troubledUntil: troubled },
    alerts,
    unkeyed: unkeyedPrices(phases, history),
  };
}
