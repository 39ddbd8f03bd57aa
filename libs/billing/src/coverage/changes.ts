import { byId, sumOf } from '@ledgerhook/platform';
import type { SubscriptionItem } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import { EVENT_LAG_SECONDS } from '../order/evidence.js';
import { billedChanges, bills, itemsAround, type BilledChange } from './billed-changes.js';
import type { Invoice, ItemLine } from './invoices.js';
import { seenBy, type State, type SubscriptionStep } from './states.js';

/** An item got a new price, quantity or period. A renewal is a change too. */
export interface ItemChange {
  at: number;
  item: SubscriptionItem;
  /** The change before it. Null once all the time that earlier changes bought is over. */
  previous: ItemChange | null;
  startsPeriod: boolean;
  /** Null while it is not billed. We may know the invoice by its id alone. */
  invoiceId: string | null;
  /** The lines that charge for it. */
  lines: ItemLine[];
  /** Those lines, less the credit for what it replaced. */
  netAmount: number;
  /** The latest end of a period among this change and the earlier ones. */
  lastPeriodEnd: number;
}

export interface Changes {
  all: ItemChange[];
  /** The last change of each item, at the end of each step. */
  latestAt: Map<SubscriptionStep, ItemChange[]>;
}

/** For each item, the change that it follows: of the same price, the same id, or a removed item. */
function predecessors(items: SubscriptionItem[], latest: ItemChange[]): (ItemChange | undefined)[] {
  const left = [...latest];
  const found: (ItemChange | undefined)[] = [];
  const tests: ((a: SubscriptionItem, b: SubscriptionItem) => boolean)[] = [
    (a, b) => a.price === b.price,
    (a, b) => a.id === b.id,
    (a, b) => a.metered === b.metered,
  ];
  for (const matches of tests) {
    items.forEach((item, index) => {
      const place = found[index] ? -1 : left.findIndex((was) => matches(was.item, item));
      if (place >= 0) found[index] = left.splice(place, 1)[0];
    });
  }
  return found;
}

function startsPeriod(item: SubscriptionItem, was: SubscriptionItem): boolean {
  // A scheduled cancellation can move the end of a period without starting one.
  return (
    item.periodEnd !== was.periodEnd &&
    (item.periodStart > was.periodStart || item.price !== was.price)
  );
}

/** Whether the state was seen right after the billed change, and so is that change's result. */
function ledTo(
  { at, invoice, lines }: BilledChange,
  facts: State['facts'],
  step: SubscriptionStep,
): boolean {
  const isShown = (line: ItemLine): boolean =>
    facts.items.some((item) => bills(line, item) && item.quantity === line.quantity);
  return (
    invoice.id === facts.latestInvoice &&
    at >= step.second - EVENT_LAG_SECONDS &&
    lines.filter(({ amount }) => amount > 0).every(isShown)
  );
}

/** Follows each item through a subscription's states, and finds the invoice for each change. */
class ChangeWalk implements Changes {
  readonly all: ItemChange[] = [];
  readonly latestAt = new Map<SubscriptionStep, ItemChange[]>();
  private latest: ItemChange[] = [];
  /** What invoices bill and no change has been matched to yet, in order. */
  private unmatched: BilledChange[];
  private notBilled: ItemChange[] = [];
  private readonly invoicesById: Map<string, Invoice>;

  constructor(
    states: State[],
    private readonly invoices: Invoice[],
  ) {
    this.unmatched = billedChanges(invoices, states);
    this.invoicesById = byId(invoices);
    states.forEach((state, index) => this.visit(state, states[index - 1], states[index + 1]));
  }

  private visit(state: State, before: State | undefined, next: State | undefined): void {
    const { facts, step } = state;
    const since = (before?.step.second ?? -Infinity) - EVENT_LAG_SECONDS;
    this.unmatched = this.unmatched.filter((billed) => !this.isInTrial(billed, state));
    const isPausedTrial =
      facts.status === 'paused' && facts.items.every((item) => item.periodEnd === facts.trialEnd);
    if (facts.status === 'trialing' || isPausedTrial) {
      // Nothing is paid for a trial, so its units are never owed, and never kept when a later change goes unpaid.
      this.latest = [];
    } else {
      if (state.followsGap) this.fillGap(since, state, next);
      const used = this.moveTo(facts.items, step.second, (item) => this.billFor(item, state));
      this.unmatched = this.unmatched.flatMap((billed) => this.without(billed, used));
    }
    if (facts.latestInvoice !== (before?.facts.latestInvoice ?? null))
      this.billOnUnreadInvoice(facts.latestInvoice);
    this.latestAt.set(step, this.latest);
  }

  private isInTrial({ at, lines }: BilledChange, { facts, step }: State): boolean {
    return (
      at <= step.second &&
      lines.every(({ amount, periodEnd }) => amount === 0 && periodEnd <= (facts.trialEnd ?? 0))
    );
  }

  /** Invoice lines stand in for the states that we never saw. */
  private fillGap(since: number, { facts, step }: State, next: State | undefined): void {
    // Lines can be dated before their change took effect, so those of the next update are left for it.
    const upcoming = (next && !next.followsGap ? next.facts.items : [])
      .filter((item) => !facts.items.some((had) => equal(had, item)))
      .map((item) => this.billFor(item, next!));
    const latestInvoice = this.invoices.findIndex(({ id }) => id === facts.latestInvoice);
    const isInGap = ({ at, invoice }: BilledChange): boolean =>
      since <= at &&
      (at < step.second - EVENT_LAG_SECONDS ||
        (at <= seenBy(step) && this.invoices.indexOf(invoice) <= latestInvoice));
    const missed = this.unmatched.filter((billed) => isInGap(billed) && !upcoming.includes(billed));
    for (const billed of missed) {
      const { before, after } = itemsAround(
        billed,
        this.latest.map(({ item }) => item),
      );
      this.moveTo(before, billed.at, () => undefined);
      // Lines do not say which item took the place of which, or that an item went with no credit.
      this.moveTo(ledTo(billed, facts, step) ? facts.items : after, billed.at, () => billed);
    }
    this.unmatched = this.unmatched.filter((billed) => !missed.includes(billed));
  }

  /** Of the lines that fit a change which a state shows, those closest to it in time. */
  private billFor(item: SubscriptionItem, { facts, step }: State): BilledChange | undefined {
    const fits = ({ at, invoice, lines }: BilledChange): boolean => {
      const own = lines.filter((line) => bills(line, item));
      const quantities = own.map(({ quantity }) => quantity);
      quantities.push(sumOf(own, ({ quantity }) => quantity));
      return (
        own.length > 0 &&
        (quantities.includes(item.quantity) || own.some(({ proration }) => !proration)) &&
        (at <= step.second + EVENT_LAG_SECONDS || invoice.id === facts.latestInvoice)
      );
    };
    const fitting = this.unmatched.filter(fits);
    const distance = ({ at }: BilledChange): number => Math.abs(at - step.second);
    return (
      fitting.findLast(({ invoice }) => invoice.id === facts.latestInvoice) ??
      fitting.sort((a, b) => distance(a) - distance(b))[0]
    );
  }

  /** Records a change for each item that differs from before, and returns the lines that it used. */
  private moveTo(
    items: SubscriptionItem[],
    seenAt: number,
    billFor: (item: SubscriptionItem) => BilledChange | undefined,
  ): ItemLine[] {
    const earlier = predecessors(items, this.latest);
    const used: ItemLine[] = [];
    this.latest = items.map((item, index) => {
      const was = earlier[index];
      const isSame = (key: 'price' | 'quantity' | 'periodEnd'): boolean =>
        was?.item[key] === item[key];
      if (was && isSame('price') && isSame('quantity') && isSame('periodEnd'))
        return Object.assign(was, { item });

      const billed = billFor(item);
      const charges = billed?.lines.filter((line) => bills(line, item)) ?? [];
      const exact = charges.find(({ quantity }) => quantity === item.quantity);
      const lines = exact?.proration ? [exact] : charges;
      const credit = billed?.lines.find(
        (line) =>
          line.proration &&
          line.amount <= 0 &&
          line.price === was?.item.price &&
          line.quantity === was.item.quantity,
      );
      const counted = credit ? [...lines, credit] : lines;
      const isNewPeriod = was ? startsPeriod(item, was.item) : this.latest.length === 0;
      const previous = was && was.lastPeriodEnd > item.periodStart ? was : null;
      const change = {
        at: isNewPeriod ? item.periodStart : seenAt,
        item,
        previous,
        startsPeriod: isNewPeriod,
        invoiceId: lines.length > 0 ? billed!.invoice.id : null,
        lines,
        netAmount: sumOf(counted, ({ amount }) => amount),
        lastPeriodEnd: Math.max(item.periodEnd, previous?.lastPeriodEnd ?? 0),
      };
      used.push(...counted);
      this.all.push(change);
      if (change.invoiceId === null) this.notBilled.push(change);
      return change;
    });
    return used;
  }

  private without(billed: BilledChange, used: ItemLine[]): BilledChange[] {
    const lines = billed.lines.filter((line) => !used.includes(line));
    if (lines.length === billed.lines.length) return [billed];
    return lines.some(({ amount }) => amount >= 0) ? [{ ...billed, lines }] : [];
  }

  /** Assigns the unbilled changes to the next invoice, unless we have its lines, which already say what it bills. */
  private billOnUnreadInvoice(id: string | null): void {
    const facts = this.invoicesById.get(id ?? '')?.facts;
    if (!facts || facts.truncated || facts.lines.length === 0)
      for (const change of this.notBilled) change.invoiceId = id;
    this.notBilled = [];
  }
}

/** `invoices` are in order of creation. */
export function walkChanges(states: State[], invoices: Invoice[]): Changes {
  return new ChangeWalk(states, invoices);
}
