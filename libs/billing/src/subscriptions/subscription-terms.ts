import type { Term, TermItem } from '@ledgerhook/entitlements';
import { HOUR_SECONDS } from '@ledgerhook/platform';
import type { SubscriptionFacts } from '@ledgerhook/stripe';
import { factsBefore } from '../order/evidence.js';
import type { Step } from '../order/timeline.js';
import type { FailedDebit } from './failed-debits.js';
import { graceAt, nextGrace, type Grace } from './grace.js';
import { billOf, type Invoice } from './invoices.js';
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

export interface SubscriptionHistory {
  steps: SubscriptionStep[];
  /** False where `steps` are only the newest, and all of them untroubled. */
  whole: boolean;
  /** In order of creation. */
  invoices: Invoice[];
  failedDebits: FailedDebit[];
}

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
  private grace: Grace | null = null;
  private pausedAfter: Map<string, number> | null = null;
  private incompleteSince: number | null = null;

  constructor(private readonly history: SubscriptionHistory) {}

  write(): Term[] {
    const { steps, whole } = this.history;
    const starts = steps.map((step, index) => startOf(step, steps[index - 1], whole));
    steps.forEach((step, index) => {
      const { facts } = step;
      const term: Term = {
        ...starts[index]!,
        standing: 'subscribed',
        items: facts.items.map(termItem),
        stopsAt: facts.cancelAt,
      };
      const endsAt = starts[index + 1]?.startsAt ?? Infinity;
      if (!facts.collectionPaused) this.pausedAfter = null;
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

  private add(term: Term): void {
    this.terms.push(term);
  }

  private inGoodStanding(facts: SubscriptionFacts, term: Term, endsAt: number): void {
    this.grace = null;
    this.paidFor = null;
    const standing = standingOf(facts);
    if (standing === 'subscribed') this.activeBefore.push({ since: term.startsAt, facts });
    if (facts.collectionPaused) {
      this.pausedAfter ??= new Map(facts.items.map((item) => [item.id, item.periodEnd]));
    }
    const paused = this.pausedAfter;
    const items = facts.items.map((item): TermItem => ({
      ...termItem(item),
      through: standing === 'trial' ? (facts.trialEnd ?? item.periodEnd) : item.periodEnd,
      ...(paused && { pausedAfter: paused.get(item.id) ?? Math.max(...paused.values()) }),
    }));
    this.add({ ...term, standing, items });

    const debit = this.history.failedDebits.find(({ billed }) => items.some(billed));
    if (!debit || debit.failedAt >= endsAt || standing === 'trial') return;
    const startsAt = Math.max(term.startsAt, debit.failedAt);
    // The items that it did not bill are paid for, and so is what a change of interval replaced.
    const earlier = this.activeBefore.findLast(
      (state) => !state.facts.items.map(termItem).some(debit.billed),
    );
    const paid = [
      ...term.items.filter((item) => !debit.billed(item)),
      ...(earlier?.facts.items.map(termItem) ?? []),
    ];
    const { items: owed, replaced } = itemsWhileOverdue(term.items, paid, startsAt);
    // A void invoice cannot be paid, so there is no link to offer.
    const bill = { ...billOf(debit.invoice), payUrl: null };
    this.add({
      ...term,
      startsAt,
      standing: 'overdue',
      items: owed,
      overdue: { graceFrom: debit.failedAt, invoiced: false, replaced, bill },
    });
  }

  private overdue(
    step: SubscriptionStep,
    statusBefore: string | undefined,
    term: Term,
    endsAt: number,
  ): void {
    const { facts } = step;
    const { invoices } = this.history;
    const moment = Math.max(term.startsAt, step.second);
    if (this.activeBefore.length === 0) {
      const shown = step.evidence.map(factsBefore).filter(({ status }) => status === 'active');
      this.activeBefore.push(...shown.map((before) => ({ since: -Infinity, facts: before })));
    }
    this.paidFor ??= paidForAt(facts, this.activeBefore, invoices, moment);
    if (this.paidFor.every(({ through }) => through <= moment))
      this.paidFor = paidSince(facts, invoices, moment);
    const { items, replaced } = itemsWhileOverdue(term.items, this.paidFor, moment);
    const bill = billOf(
      invoices.findLast(
        (invoice) => invoice.facts.status === 'open' && invoice.facts.created < endsAt,
      ),
    );
    const add = (startsAt: number, graceFrom: number | null): void =>
      this.add({
        ...term,
        startsAt,
        standing: 'overdue',
        items,
        overdue: { graceFrom, invoiced: facts.invoiced, replaced, bill },
      });
    if (facts.status === 'unpaid') return add(term.startsAt, null);

    this.grace = graceAt(step, statusBefore, this.grace, invoices);
    add(term.startsAt, this.grace.from);
    for (let next; (next = nextGrace(this.grace, invoices)) && next.startsAt < endsAt;) {
      this.grace = next.grace;
      add(Math.max(term.startsAt, next.startsAt), this.grace.from);
    }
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
