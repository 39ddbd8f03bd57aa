import type { Phase, PhaseItem, Trouble } from '@ledgerhook/entitlements';
import { distinct } from '@ledgerhook/platform';
import { inForceAt, momentsOf } from '../payments/reversals.js';
import type { Changes, ItemChange } from './changes.js';
import { graceAt, graceBy, type Grace } from './grace.js';
import { billOf, fellDue, type Invoice } from './invoices.js';
import type { PaymentState } from './payment-states.js';
import { seenBy } from './states.js';
import { phaseItem, type StatusPhase } from './status-phases.js';

export interface InvoiceHistory {
  /** In order of creation. */
  invoices: Invoice[];
  payments: Map<string, PaymentState>;
  changes: Changes;
}

/** While a subscription is overdue, each change from `since` on has this trouble unless it is settled. */
interface Dunning {
  since: number;
  trouble: Trouble;
}

function unpaid(graceFrom: number | null, invoiced: boolean | undefined): Trouble {
  return {
    kind: 'unpaid',
    ...(graceFrom !== null && { graceFrom }),
    ...(invoiced && { invoiced }),
  };
}

function isFailingAt({ troubles }: PaymentState, moment: number): boolean {
  return inForceAt(troubles, moment).some(({ kind }) => kind === 'unpaid');
}

/** When the oldest failing invoice was made. If we know of none, the last change not settled is to blame. */
function dunnedSince({ payments }: InvoiceHistory, latest: ItemChange[], moment: number): number {
  const failing = [...payments.values()].filter(
    (payment) => !payment.isFailedDebit && isFailingAt(payment, moment),
  );
  if (failing.length > 0)
    return Math.min(moment, ...failing.map(({ invoice }) => invoice?.facts.created ?? moment));
  const unsettled = latest
    .flatMap(chainOf)
    .filter(({ invoiceId }) => (payments.get(invoiceId ?? '')?.settledAt ?? Infinity) > moment);
  return unsettled.length > 0 ? Math.max(...unsettled.map(({ at }) => at)) : moment;
}

function chainOf(last: ItemChange): ItemChange[] {
  const chain: ItemChange[] = [];
  for (let change: ItemChange | null = last; change; change = change.previous) chain.push(change);
  return chain.reverse();
}

/** A metered item is paid in arrears, so it goes by the latest invoice for it that was paid or failed. */
function inArrears(
  change: ItemChange,
  { invoices, payments }: InvoiceHistory,
  moment: number,
): ItemChange {
  const invoice = invoices.findLast(({ id, facts }) => {
    const payment = payments.get(id)!;
    return (
      facts.lines.some(({ price }) => price === change.item.price) &&
      (payment.settledAt <= moment || isFailingAt(payment, moment))
    );
  });
  const lines = invoice?.facts.lines.filter(({ price }) => price === change.item.price);
  const billed = invoice && { invoiceId: invoice.id, lines: lines as ItemChange['lines'] };
  return { ...change, ...billed, previous: null };
}

/** A change, with the state of its invoice at one moment. */
function changeAt(
  moment: number,
  change: ItemChange,
  { payments }: InvoiceHistory,
  dunning: Dunning | null,
): PhaseItem {
  const payment = payments.get(change.invoiceId ?? '');
  const troubles = inForceAt(payment?.troubles ?? [], moment)
    .filter(({ line }) => line === null || change.lines.some(({ id }) => id === line))
    .map(({ kind, from }): Trouble => {
      const invoiced = payment!.invoice?.facts.invoiced ?? dunning?.trouble.invoiced;
      return kind === 'unpaid' ? unpaid(from, invoiced) : { kind };
    });
  const isSettled = (payment?.settledAt ?? Infinity) <= moment;
  if (
    dunning &&
    !isSettled &&
    (change.at >= dunning.since || (payment && isFailingAt(payment, moment)))
  )
    troubles.push(dunning.trouble);
  return {
    ...phaseItem(change.item),
    ...(change.startsPeriod && { startsPeriod: true }),
    ...(isSettled && change.netAmount > 0 && { paidExtra: true }),
    ...(troubles.length > 0 && { troubles }),
  };
}

/** The item with its changes since just before the first that is in trouble. Unchanged if none is. */
function withChanges(item: PhaseItem, changes: PhaseItem[]): PhaseItem {
  const first = changes.findIndex(({ troubles }) => troubles);
  if (first < 0) return item;
  const earlier = changes.slice(Math.max(0, first - 1), -1);
  return { ...changes.at(-1)!, ...item, ...(earlier.length > 0 && { earlier }) };
}

/** The invoice of a period whose bank debit failed, which is shown as the bill that is overdue. */
function failedPeriodOf(
  latest: ItemChange[],
  history: InvoiceHistory,
  moment: number,
): Invoice | undefined {
  return latest
    .map((last) => chainOf(last).findLast(({ startsPeriod }) => startsPeriod)?.invoiceId)
    .map((id) => history.payments.get(id ?? ''))
    .find((payment) => payment?.isFailedDebit && isFailingAt(payment, moment))?.invoice;
}

/** Splits the phases wherever an invoice changes state, and notes on each item what is in trouble. */
export function troubledPhases(statuses: StatusPhase[], history: InvoiceHistory): Phase[] {
  const { invoices, payments, changes } = history;
  const troubles = [...payments.values()].flatMap((payment) => payment.troubles);
  const moments = distinct([
    ...momentsOf(troubles),
    ...invoices.map(fellDue),
    ...[...payments.values()].map(({ settledAt }) => settledAt),
  ]).sort((a, b) => a - b);
  let grace: Grace | null = null;
  let since: number | null = null;

  return statuses.flatMap(({ phase, step }, index) => {
    const endsAt = statuses[index + 1]?.phase.startsAt ?? Infinity;
    const latest = changes.latestAt.get(step!) ?? [];
    const { standing } = phase;
    const isPastDue = step?.facts.status === 'past_due';
    if (standing === 'trial' || standing === 'subscribed') grace = since = null;
    if (standing === 'overdue') since ??= dunnedSince(history, latest, seenBy(step!));
    if (isPastDue) grace = graceAt(step, statuses[index - 1]?.step, grace, invoices, payments);

    const later = moments.filter((moment) => phase.startsAt < moment && moment < endsAt);
    return [phase.startsAt, ...later].map((startsAt): Phase => {
      const split = { ...phase, startsAt };
      const inForce = inForceAt(troubles, startsAt);
      if (inForce.some(({ kind }) => kind === 'dispute_open')) split.underReview = true;
      if (standing !== 'overdue' && (standing !== 'subscribed' || inForce.length === 0))
        return split;

      // An overdue phase may start before the fetch that showed it, and is judged as of that fetch.
      const moment = standing === 'overdue' ? Math.max(startsAt, step!.second) : startsAt;
      let dunning: Dunning | null = null;
      if (standing === 'overdue') {
        if (isPastDue) grace = graceBy(startsAt, grace!, invoices, payments);
        const [graceFrom, invoiced] = [isPastDue ? grace!.from : null, step!.facts.invoiced];
        const open = invoices.findLast(
          ({ facts }) => ['open', 'uncollectible'].includes(facts.status) && facts.created < endsAt,
        );
        split.overdue = { graceFrom, invoiced, bill: billOf(open) };
        dunning = { since: since!, trouble: unpaid(graceFrom, invoiced) };
      } else {
        const failed = failedPeriodOf(latest, history, moment);
        if (failed) split.overdue = { graceFrom: null, invoiced: false, bill: billOf(failed) };
      }
      split.items = phase.items.map((item) => {
        const last = latest.find((change) => change.item.price === item.price);
        const chain = last ? chainOf(item.metered ? inArrears(last, history, moment) : last) : [];
        return withChanges(
          item,
          chain.map((change) => changeAt(moment, change, history, dunning)),
        );
      });
      return split;
    });
  });
}
