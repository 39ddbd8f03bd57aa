import { HOUR } from '../shop.js';
import { periodReversal } from './payments.js';
import { planOf, rulesOf, secondsOf } from './plans.js';

const INCOMPLETE_FOR = 23 * HOUR;

const isOverdue = ({ status }) => status === 'past_due' || status === 'unpaid';
const isAddOn = ({ price }) => !!planOf(price)?.addOn;
const periodLines = ({ lines }) => lines.filter((line) => line.subscriptionItem && !line.proration);
const changeLines = ({ lines }) => lines.filter((line) => line.proration && line.amount > 0);
const fellDue = ({ dueAt, finalizedAt }) =>
  finalizedAt === null ? Infinity : (dueAt ?? finalizedAt);
const isPaidBy = ({ paidAt }, moment) => paidAt !== null && paidAt <= moment;
const isOwedAt = (invoice, moment) =>
  fellDue(invoice) <= moment && (invoice.paidAt ?? invoice.voidedAt ?? Infinity) > moment;

/** The first of the unbroken run of states at the end of `states` that all pass `test`. */
const startOfRun = (states, test) => states[states.findLastIndex((state) => !test(state)) + 1];

/** One subscription at one moment. */
class Standing {
  constructor(truth, subscription, moment) {
    Object.assign(this, { truth, subscription, moment });
    this.states = truth.states.get(subscription.id).filter(({ at }) => at <= moment);
    // Time has whole seconds, so a state that is left in its own second never held.
    this.held = this.states.filter(({ at }, index) => this.states[index + 1]?.at !== at);
    this.state = this.states.at(-1);
    this.invoices = subscription.invoices.filter(({ created }) => created <= moment);
  }

  /** The subscription just as this invoice was made. */
  billedBy(invoice) {
    return this.states.find((state) => state.invoice === invoice);
  }

  periodInvoiceOf({ price, period }) {
    const ending = (fits) => {
      const found = this.invoices.filter((invoice) =>
        periodLines(invoice).some((line) => line.period.end === period.end && fits(line)),
      );
      return found.findLast(({ paidAt }) => paidAt !== null) ?? found.at(-1);
    };
    return (
      ending((line) => line.price === price) ?? ending((line) => line.period.start <= period.start)
    );
  }

  /** When Stripe voided this invoice for a failed bank debit, with the subscription still active. */
  debitFailedAt(invoice, lines = invoice && periodLines(invoice)) {
    const charges = invoice?.payment?.intent.charges ?? [];
    const at = invoice?.voidedAt ?? Infinity;
    if (at > this.moment || charges.length === 0 || lines.length === 0) return null;
    if (charges.some(({ method }) => method === 'card')) return null;
    const around = [
      this.states.findLast((one) => one.at < at),
      ...this.states.filter((one) => one.at === at),
    ];
    return around.every(({ status }) => status === 'active' || status === 'trialing') ? at : null;
  }

  /** The fall into past_due; but once its invoice is paid, a later failure starts a new grace. */
  dunningSince() {
    const { invoices, moment } = this;
    let since = startOfRun(this.states, isOverdue).at;
    const owed = invoices.filter((invoice) => isOwedAt(invoice, since));
    const lastPaid = invoices.findLastIndex((invoice) => isPaidBy(invoice, since));
    let cause = owed.find((invoice) => invoices.indexOf(invoice) > lastPaid) ?? owed.at(-1);
    while (cause && isPaidBy(cause, moment)) {
      const { paidAt } = cause;
      cause = invoices
        .slice(invoices.indexOf(cause) + 1)
        .find(
          (later) => fellDue(later) <= moment && isOwedAt(later, Math.max(paidAt, fellDue(later))),
        );
      if (cause) since = fellDue(cause);
    }
    return since;
  }

  /** What it had at the last settled invoice before `owed`, as far as that still runs. */
  paidItems(owed, troubledSince) {
    const isSettled = (invoice) =>
      isPaidBy(invoice, this.moment) ||
      ((invoice.voidedAt ?? Infinity) <= troubledSince &&
        this.debitFailedAt(invoice, [...periodLines(invoice), ...changeLines(invoice)]) === null);
    const earlier = owed ? this.invoices.slice(0, this.invoices.indexOf(owed)) : this.invoices;
    const billed = this.billedBy(earlier.findLast(isSettled));
    if (!billed || billed.status === 'trialing') return [];
    return billed.items.filter((item) => {
      const invoice = this.periodInvoiceOf(item);
      return this.moment < item.period.end && (!invoice || isSettled(invoice));
    });
  }

  /** The item less what payments that were taken back had bought, or why nothing is left of it. */
  afterReversals(item, named) {
    let [left, isInGrace, isReduced] = [item, false, false];
    for (const invoice of this.invoices.toReversed()) {
      const { plan, isOver } = left.price === item.price ? named : { plan: planOf(left.price) };
      if (!plan) break;
      const changes = changeLines(invoice).filter(
        ({ price, period }) => price === left.price && period.end === left.period.end,
      );
      const failedAt = this.debitFailedAt(invoice, changes);
      const refusal =
        failedAt === null
          ? invoice.paidAt !== null && periodReversal(this.truth, invoice, plan, this.moment)
          : 'payment_failed';
      if (!refusal) continue;
      const billed = this.billedBy(invoice);
      const bought = billed.items.find(
        ({ price, period }) => price === left.price && period.end === left.period.end,
      );
      const isPeriod = periodLines(invoice).some(
        ({ period }) => period.start <= left.period.start && period.end === left.period.end,
      );
      const isCharged = invoice.lines.some(
        ({ price, amount }) => price === left.price && amount > 0,
      );
      if (!isPeriod && !(bought && isCharged)) continue;
      const isChange = changes.length > 0;
      const kept = isChange ? this.keptSince(invoice, bought, left) : bought?.quantity;
      const had = isChange && this.itemsBefore(invoice).find(({ price }) => price === left.price);
      if (isChange && kept <= (had?.quantity ?? 0)) continue;
      if (failedAt !== null && !isOver && this.moment < failedAt + secondsOf(rulesOf(plan).grace)) {
        isInGrace = true;
        continue;
      }
      const isSwitch = invoice.lines.some(
        ({ amount, period }) => amount < 0 && period.start === invoice.created,
      );
      if (isPeriod && !(bought && isSwitch)) return { refusal };

      const before = this.itemsBefore(invoice).find((was) => isAddOn(was) === isAddOn(bought));
      isReduced = !before || before.price === left.price;
      if (!isReduced) isInGrace = false;
      if (!before && isChange && left.quantity > kept) {
        left = { ...left, quantity: left.quantity - kept };
        continue;
      }
      if (!before) return { refusal };
      const increase = Math.max(0, kept - before.quantity);
      left =
        before.price === left.price
          ? {
              ...left,
              quantity: Math.max(
                Math.min(left.quantity, before.quantity),
                left.quantity - increase,
              ),
            }
          : { ...before, id: item.id };
    }
    return { left, isInGrace: isInGrace && !isReduced };
  }

  /** The fewest that it has had of what a change bought, from then until it last had `item`. */
  keptSince(invoice, bought, item) {
    const since = this.states.slice(this.states.findLastIndex(({ at }) => at <= invoice.created));
    const quantities = since.map(
      ({ items }) => items.find(({ price }) => price === item.price)?.quantity ?? 0,
    );
    const last = since.findLastIndex(
      (state, index) => this.held.includes(state) && quantities[index] >= item.quantity,
    );
    return Math.min(bought.quantity, ...quantities.slice(0, last + 1));
  }

  /** What had been billed when the first of the changes on this invoice was made. */
  itemsBefore(invoice) {
    return this.billedBy(this.invoices[this.invoices.indexOf(invoice) - 1]).items;
  }

  /** Why nothing at all is held, if so. */
  refusalsOf(item, plan) {
    const { state, moment, subscription } = this;
    const refusals = [];
    if (state.status === 'canceled' || moment >= (state.cancelAt ?? Infinity))
      refusals.push('canceled');
    if (state.status === 'paused') refusals.push('paused');
    if (state.status.startsWith('incomplete')) {
      const mayYetPay =
        state.status === 'incomplete' && moment < subscription.created + INCOMPLETE_FOR;
      refusals.push(mayYetPay ? 'processing' : 'expired');
    }
    if (item && state.collectionPaused && rulesOf(plan).collectionPaused === 'paid_period') {
      const { items } = startOfRun(this.held, ({ collectionPaused }) => collectionPaused);
      const ends = items.find(({ id }) => id === item.id)?.period.end;
      if (moment >= (ends ?? Math.max(...items.map(({ period }) => period.end))))
        refusals.push('paused');
    }
    return refusals;
  }

  /** An item under a price that no plan names keeps the plan that it last had, for a grace. */
  planAndQuantityOf(item) {
    if (planOf(item.price)) return { plan: planOf(item.price), quantity: item.quantity };
    const own = ({ items }) => items.find(({ id }) => id === item.id);
    const moved = startOfRun(this.held, (state) => own(state) && !planOf(own(state).price));
    const before = this.held[this.held.indexOf(moved) - 1];
    const last = before && !before.status.startsWith('incomplete') && own(before);
    if (!last) return {};
    const plan = planOf(last.price);
    const isOver = this.moment >= moved.at + secondsOf(rulesOf(plan).grace);
    return { plan, quantity: last.quantity, isKept: true, isOver };
  }

  holdings() {
    const { state, moment, subscription } = this;
    const failedAt = (item) =>
      state.status === 'active' ? this.debitFailedAt(this.periodInvoiceOf(item)) : null;
    const failed = state.items
      .filter((item) => failedAt(item) !== null)
      .sort((a, b) => failedAt(a) - failedAt(b));
    let paid = [];
    if (isOverdue(state)) {
      const owed = this.invoices.findLast((invoice) => isOwedAt(invoice, moment));
      paid = this.paidItems(owed, startOfRun(this.states, isOverdue).at);
    } else if (failed.length > 0) {
      paid = this.paidItems(this.periodInvoiceOf(failed.at(-1)), moment).filter(
        (was) => !state.items.some((item) => item.price === was.price && !failed.includes(item)),
      );
    }
    const covers = (was, item) =>
      isOverdue(state) && was.price === item.price && was.quantity >= item.quantity;

    const judge = (item, isPaid, isCurrent) => {
      const named = isCurrent
        ? this.planAndQuantityOf(item)
        : { plan: planOf(item.price), quantity: item.quantity };
      if (!named.plan) return { isHeld: false };
      const { left, refusal, isInGrace } = this.afterReversals(item, named);
      if (refusal) return { ...named, isHeld: false, reasons: [refusal] };
      const { plan, quantity, isKept, isOver } =
        left === item ? named : { plan: planOf(left.price), quantity: left.quantity };
      if (!plan) return { isHeld: false };

      const rules = rulesOf(plan);
      const refusals = this.refusalsOf(isCurrent && item, plan);
      let reason = state.status === 'trialing' ? 'trial' : 'subscribed';
      if (isPaid && moment < left.period.end) {
        // Runs to its end, whatever else is owed.
      } else if (!isCurrent) {
        refusals.push('payment_failed');
      } else if (isOverdue(state) || failed.includes(item)) {
        const grace =
          subscription.collectionMethod === 'send_invoice' ? rules.invoicedGrace : rules.grace;
        const since =
          state.status === 'past_due' ? this.dunningSince() : (failedAt(item) ?? -Infinity);
        reason = 'grace';
        if (moment >= since + secondsOf(grace)) refusals.push('payment_failed');
      } else if (moment >= left.period.end) {
        reason = 'renewing';
        if (moment >= left.period.end + secondsOf(rules.renewalLeeway)) refusals.push('expired');
      }
      if (isOver) refusals.push('not_entitled');
      const isHeld = refusals.length === 0;
      return {
        plan,
        quantity,
        isHeld,
        reasons: isHeld ? [isKept || isInGrace ? 'grace' : reason] : refusals,
      };
    };

    const current = state.items.map((item) => {
      const isPaid = paid.some((was) => covers(was, item));
      const isOwed = !isPaid && (isOverdue(state) || failed.includes(item));
      return { ...judge(item, isPaid, true), isOwed, named: this.planAndQuantityOf(item).plan };
    });
    // What was paid for and then replaced comes back when the grace of its replacement is over.
    const owed = current.filter(({ isOwed }) => isOwed);
    const returned = paid
      .filter((was) => !state.items.some((item) => covers(was, item)))
      .filter((was) => {
        const ofItsPlan = owed.filter(({ named }) => named === planOf(was.price));
        const rivals = ofItsPlan.length > 0 ? ofItsPlan : owed;
        return rivals.length === 0 || rivals.some(({ isHeld }) => !isHeld);
      })
      .map((was) => judge(was, true, false));
    return [...current, ...returned].filter(({ plan }) => plan);
  }
}

/** What a subscription gives or refuses at one moment: `{ plan, quantity, isHeld, reasons }` each. */
export function subscriptionAt(truth, subscription, moment) {
  return moment < subscription.created ? [] : new Standing(truth, subscription, moment).holdings();
}
