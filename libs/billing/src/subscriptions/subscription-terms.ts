import type { Term, TermItem } from '@ledgerhook/entitlements';
import { distinct, HOUR_SECONDS } from '@ledgerhook/platform';
import type { SubscriptionFacts } from '@ledgerhook/stripe';
import { factsBefore } from '../order/evidence.js';
import type { Step } from '../order/timeline.js';
import { Accounts, type SubscriptionHistory } from './accounts.js';
import type { FailedDebit } from './failed-debits.js';
import { graceAt, nextGrace, showsFall, type Grace } from './grace.js';
import { billOf, fellDue, paidAt } from './invoices.js';
import {
  itemsWhileOverdue,
  paidForAt,
  paidSince,
  termItem,
  type ActiveState,
} from './paid-items.js';

// After this, Stripe gives up on a first payment.
const INCOMPLETE_SECONDS = 23 * HOUR_SECONDS;

type SubscriptionStep = Step<SubscriptionFacts>;

/** Its terms follow from this state alone, with no look at earlier ones or at invoices. */
export function isUntroubled({ status, collectionPaused, truncated }: SubscriptionFacts): boolean {
  return (status === 'active' || status === 'trialing') && !collectionPaused && !truncated;
}

/** A change holds from its event. A first snapshot, and a new period that only a read shows, from the period's start. */
function startOf(
  step: SubscriptionStep,
  before: SubscriptionStep | undefined,
  whole: boolean,
): Pick<Term, 'startsAt' | 'estimated'> {
  const periodStarts = step.facts.items.map((item) => item.periodStart);
  if (!before)
    return {
      startsAt: whole ? Math.min(step.second, ...periodStarts) : step.second,
      estimated: false,
    };
  if (!step.decisive.every((evidence) => evidence.read))
    return { startsAt: step.second, estimated: false };
  const renewedAt = Math.max(...periodStarts);
  return {
    startsAt: renewedAt > before.second && renewedAt < step.second ? renewedAt : step.second,
    estimated: true,
  };
}

function standingOf({ status, trialEnd, items }: SubscriptionFacts): 'trial' | 'subscribed' {
  const endedInTrial = status === 'canceled' && items.every((item) => item.periodEnd === trialEnd);
  return status === 'trialing' || endedInTrial ? 'trial' : 'subscribed';
}

/** Walks a subscription's states in order, and carries what one state means for the next. */
class TermWriter {
  readonly terms: Term[] = [];
  private readonly activeBefore: ActiveState[] = [];
  /** Settled as a run of overdue states begins: what changes during it has not been paid for. */
  private paidFor: TermItem[] | null = null;
  private overdueSince: number | null = null;
  private grace: Grace | null = null;
  private pausedAfter: Map<string, number> | null = null;
  private incompleteSince: number | null = null;
  private knownAccounts: Accounts | undefined;

  constructor(private readonly history: SubscriptionHistory) {}

  write(): Term[] {
    const { steps, whole } = this.history;
    const starts = steps.map((step, index) => startOf(step, steps[index - 1], whole));
    steps.forEach((step, index) => {
      const { facts } = step;
      const term: Term = {
        startsAt: starts[index]!.startsAt,
        estimated: starts[index]!.estimated,
        standing: 'subscribed',
        items: this.itemsOf(facts),
        stopsAt: facts.cancelAt,
      };
      const endsAt = starts[index + 1]?.startsAt ?? Infinity;
      switch (facts.status) {
        case 'trialing':
        case 'active':
          return this.inGoodStanding(facts, term, endsAt);
        case 'past_due':
        case 'unpaid':
          return this.overdue(step, steps[index - 1]?.facts.status, term, endsAt);
        case 'incomplete':
          this.incompleteSince ??= step.second;
          return this.add({
            ...term,
            standing: 'processing',
            stopsAt: this.incompleteSince + INCOMPLETE_SECONDS,
          });
        case 'incomplete_expired':
          return this.add({ ...term, standing: 'expired', stopsAt: null });
        case 'paused':
          return this.add({ ...term, standing: 'paused' });
        case 'canceled':
          return this.canceled(step, term, index === 0);
        default:
        // A status that we do not know starts no term: what was given runs to its end.
      }
    });
    return this.terms;
  }

  /** An untroubled subscription never needs them. */
  private get accounts(): Accounts {
    return (this.knownAccounts ??= new Accounts(this.history));
  }

  private add(term: Term): void {
    this.terms.push(term);
  }

  private itemsOf(facts: SubscriptionFacts): TermItem[] {
    if (!facts.collectionPaused) {
      this.pausedAfter = null;
      return facts.items.map(termItem);
    }
    const ends = (this.pausedAfter ??= new Map(
      facts.items.map((item) => [item.id, item.periodEnd]),
    ));
    return facts.items.map((item) => ({
      ...termItem(item),
      pausedAfter: ends.get(item.id) ?? Math.max(...ends.values()),
    }));
  }

  private inGoodStanding(facts: SubscriptionFacts, term: Term, endsAt: number): void {
    this.grace = null;
    this.paidFor = null;
    this.overdueSince = null;
    if (standingOf(facts) === 'trial') {
      const items = term.items.map((item) => ({
        ...item,
        through: facts.trialEnd ?? item.through,
      }));
      return this.add({ ...term, standing: 'trial', items });
    }
    this.activeBefore.push({ since: term.startsAt, facts });
    this.add(term);
    if (this.history.failedDebits.length > 0) this.afterFailedDebits(term, endsAt);
  }

  /** Each item goes by the debit for its own period. */
  private afterFailedDebits(term: Term, endsAt: number): void {
    const debitOf = (item: TermItem): FailedDebit | undefined => this.accounts.failedDebitOf(item);
    const debits = term.items.map(debitOf);
    for (const { invoice, failedAt } of distinct(debits).sort((a, b) => a.failedAt - b.failedAt)) {
      if (failedAt >= endsAt) return;
      const startsAt = Math.max(term.startsAt, failedAt);
      const items = term.items.map((item, index): TermItem => {
        const own = debits[index]?.failedAt ?? Infinity;
        return { ...item, debitFailedAt: own <= startsAt ? own : null };
      });
      // What a change of interval replaced was paid for.
      const earlier = this.activeBefore
        .findLast((state) => !state.facts.items.map(termItem).some(debitOf))
        ?.facts.items.map(termItem);
      const replaced = this.accounts
        .paidItems(invoice.id, startsAt, startsAt, earlier ?? [])
        .filter(
          (was) => !items.some((item) => item.price === was.price && item.debitFailedAt === null),
        );
      // A void invoice cannot be paid, so there is no link to offer.
      const bill = { ...billOf(invoice), payUrl: null };
      const overdue = { graceFrom: failedAt, invoiced: false, replaced, bill };
      this.add({ ...term, startsAt, standing: 'overdue', items, overdue });
    }
  }

  private overdue(
    step: SubscriptionStep,
    statusBefore: string | undefined,
    term: Term,
    endsAt: number,
  ): void {
    const { facts } = step;
    const { invoices } = this.history;
    const seenAt = Math.max(term.startsAt, step.second);
    if (this.overdueSince === null || showsFall(step, statusBefore)) this.overdueSince = seenAt;
    if (this.activeBefore.length === 0) {
      const shown = step.evidence.map(factsBefore).filter(({ status }) => status === 'active');
      this.activeBefore.push(...shown.map((before) => ({ since: -Infinity, facts: before })));
    }
    this.paidFor ??= paidForAt(facts, this.activeBefore, invoices, seenAt);
    if (this.paidFor.every(({ through }) => through <= seenAt))
      this.paidFor = paidSince(facts, invoices, seenAt);
    const bill = billOf(
      invoices.findLast(
        (invoice) => invoice.facts.status === 'open' && invoice.facts.created < endsAt,
      ),
    );
    if (facts.status === 'past_due') this.grace = graceAt(step, statusBefore, this.grace, invoices);

    // An invoice can fall due or be settled with no event of the subscription to show it.
    const later = invoices
      .flatMap((invoice) => [fellDue(invoice), paidAt(invoice), invoice.facts.voidedAt ?? 0])
      .filter((moment) => term.startsAt < moment && moment < endsAt);
    for (const startsAt of distinct([term.startsAt, ...later]).sort((a, b) => a - b)) {
      const moment = Math.max(startsAt, seenAt);
      const paid = this.accounts.paidItems(
        facts.latestInvoice,
        moment,
        this.overdueSince,
        this.paidFor,
      );
      const { items, replaced } = itemsWhileOverdue(term.items, paid, moment);
      const graceFrom = facts.status === 'past_due' ? this.graceFrom(startsAt) : null;
      const overdue = { graceFrom, invoiced: facts.invoiced, replaced, bill };
      this.add({ ...term, startsAt, standing: 'overdue', items, overdue });
    }
  }

  private graceFrom(moment: number): number {
    const { invoices } = this.history;
    for (let next; (next = nextGrace(this.grace!, invoices)) && next.startsAt <= moment;)
      this.grace = next.grace;
    return this.grace!.from;
  }

  private canceled({ facts, second }: SubscriptionStep, term: Term, isFirst: boolean): void {
    if (this.terms.at(-1)?.standing === 'canceled') return;
    const endedAt = facts.endedAt ?? second;
    // With nothing earlier to go by, it ran until it ended, unless it ended for want of payment.
    if (isFirst && facts.cancelReason !== 'payment_failed') {
      this.add({ ...term, standing: standingOf(facts), stopsAt: endedAt });
    }
    this.add({
      ...term,
      startsAt: endedAt,
      estimated: term.estimated && facts.endedAt === null,
      standing: 'canceled',
      stopsAt: null,
    });
  }
}

/** A later term that starts no later than an earlier one takes its place. */
export function subscriptionTerms(history: SubscriptionHistory): Term[] {
  return new TermWriter(history).write();
}
