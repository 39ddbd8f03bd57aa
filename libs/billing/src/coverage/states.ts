import { compareText } from '@ledgerhook/platform';
import type { SubscriptionFacts } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import { factsBefore, showsChange, type Evidence } from '../order/evidence.js';
import type { Step } from '../order/timeline.js';
import type { Invoice } from './invoices.js';

export type SubscriptionStep = Step<SubscriptionFacts>;
type SubscriptionEvidence = Evidence<SubscriptionFacts>;

/** One state of a subscription. A step is the last state of its second, and this may be an earlier one. */
export interface State {
  facts: SubscriptionFacts;
  step: SubscriptionStep;
  /** Other states may lie between the one before and this one. */
  followsGap: boolean;
  /** Only the `previous_attributes` of a later event show it. */
  isInferred: boolean;
}

// Ordering is quadratic. Past this many events in a second, invoice lines fill in the states.
const EVENTS_ORDERED_MAX = 64;

/** A fetch is dated by the earliest second in which it can have happened. This is the latest. */
export function seenBy({ second, evidence }: SubscriptionStep): number {
  return Math.min(...evidence.map(({ read }) => read?.through ?? second));
}

/** The updates of one second, each after the one that led to its `previous_attributes`. */
function updatesInOrder(
  step: SubscriptionStep,
  start: SubscriptionFacts | undefined,
): SubscriptionEvidence[] {
  const left = step.evidence.filter((event) => showsChange(event) && !event.facts.truncated);
  if (left.length > EVENTS_ORDERED_MAX) return [];
  const isFinal = ({ facts }: SubscriptionEvidence): number => Number(equal(facts, step.facts));
  left.sort((a, b) => isFinal(a) - isFinal(b));
  const ordered: SubscriptionEvidence[] = [];
  while (left.length > 0) {
    const current = ordered.at(-1)?.facts ?? start;
    const next =
      left.find((event) => equal(factsBefore(event), current)) ??
      left.find((event) => !left.some(({ facts }) => equal(facts, factsBefore(event)))) ??
      left[0]!;
    ordered.push(...left.splice(left.indexOf(next), 1));
  }
  return ordered;
}

/** Every state that the evidence shows, in order. */
export function statesOf(steps: SubscriptionStep[]): State[] {
  const states: State[] = [];
  for (const step of steps) {
    const add = (facts: SubscriptionFacts, followsGap: boolean, isInferred = false): void =>
      void states.push({ facts, step, followsGap, isInferred });
    const creation = step.evidence.find(({ kind }) => kind.endsWith('.created'));
    if (creation && states.length === 0) add(creation.facts, true);
    for (const update of step.decisive.length > 0
      ? updatesInOrder(step, states.at(-1)?.facts)
      : []) {
      const before = factsBefore(update);
      if (!equal(before, states.at(-1)?.facts)) add(before, true, true);
      add(update.facts, false);
    }
    const last = states.at(-1);
    if (last?.step !== step || !equal(last.facts, step.facts)) add(step.facts, true);
  }
  return states;
}

/** Ids do not follow time, so within a second `latest_invoice` gives the order. */
export function inOrderOfCreation(invoices: Invoice[], states: State[]): Invoice[] {
  const places = new Map(states.map(({ facts }, index) => [facts.latestInvoice, index]));
  const placeOf = ({ id, facts }: Invoice): number =>
    facts.billingReason === 'subscription_create' ? -2 : (places.get(id) ?? -1);
  return invoices.toSorted(
    (a, b) =>
      a.facts.created - b.facts.created || placeOf(a) - placeOf(b) || compareText(a.id, b.id),
  );
}
