import { compareText, groupBy } from '@ledgerhook/platform';
import type { Facts, ObjectType } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import { factsBefore, type Evidence } from './evidence.js';
import { isFinal } from './lifecycles.js';
import { settleSecond, type Rule } from './tie.js';
import { filledFrom, isTruncated } from './truncation.js';

/** An object's state at the end of one second in which something was seen of it. */
export interface Step<F extends Facts = Facts> {
  second: number;
  facts: F;
  rule: Rule;
  /** All of that second's evidence. */
  evidence: Evidence<F>[];
  /** That part of it which shows the state that won. */
  decisive: Evidence<F>[];
  /** It and all later steps come out the same without any earlier evidence. */
  standsAlone: boolean;
}

const INDEPENDENT_RULES = new Set<Rule>(['later_second', 'snapshots_agree', 'one_way']);

/** An event inside a read's span is a tie with it, unless it shows where the read fits. */
function bySecond(evidence: readonly Evidence[]): [number, Evidence[]][] {
  const sorted = evidence.toSorted((a, b) => a.second - b.second || compareText(a.id, b.id));
  const events = sorted.filter((sighting) => !sighting.read);
  const seconds = groupBy(events, (event) => event.second);
  const reads = sorted
    .filter((sighting) => sighting.read)
    .sort((a, b) => a.read!.order - b.read!.order);
  let earliest = -Infinity;
  for (const read of reads) {
    const within = events.filter(
      ({ second }) => second >= read.second && second <= read.read!.through,
    );
    const second = Math.max(earliest, within.at(-1)?.second ?? read.second);
    const cameBefore = (event: Evidence): boolean =>
      event.second < second
        ? equal(event.facts, read.facts) || equal(factsBefore(event), read.facts)
        : !equal(event.facts, read.facts) && equal(factsBefore(event), read.facts);
    if (within.some(cameBefore)) continue;
    seconds.set(second, [...(seconds.get(second) ?? []).filter((other) => !other.read), read]);
    earliest = second;
  }
  return [...seconds].sort(([a], [b]) => a - b);
}

/** A cut list and a whole one that agree as far as the cut one goes are one state. */
function withWholeLists(evidence: Evidence[]): Evidence[] {
  return evidence.map((sighting) => {
    if (!isTruncated(sighting.facts)) return sighting;
    const whole = evidence.find(
      ({ facts }) =>
        !isTruncated(facts) &&
        equal({ ...filledFrom(sighting.facts, facts), truncated: false }, facts),
    );
    return whole ? { ...sighting, facts: whole.facts } : sighting;
  });
}

/**
 * The order rules, for every type of object: all that we have seen of one object, in any order,
 * into the states that it went through. The last step is its state now.
 */
export function timelineOf(type: ObjectType, evidence: readonly Evidence[]): Step[] {
  const seconds = bySecond(evidence);
  const reads = evidence.filter((sighting) => sighting.read);
  const steps: Step[] = [];
  seconds.forEach(([second, seen], index) => {
    const before = steps.at(-1)?.facts ?? null;
    const ended = before !== null && isFinal(type, before);
    // Stripe's own word, read just now, is never refused.
    const admitted = withWholeLists(
      seen.filter(({ facts, read }) => !ended || read || facts.status === before.status),
    );
    if (admitted.length === 0) {
      steps.push({
        second,
        facts: before!,
        rule: 'final_status',
        evidence: seen,
        decisive: [],
        standsAlone: false,
      });
      return;
    }
    const { facts, rule } = settleSecond(type, admitted, before, seconds[index + 1]?.[1] ?? []);
    const cut = isTruncated(facts);
    steps.push({
      second,
      facts: cut && before ? filledFrom(facts, before) : facts,
      rule,
      evidence: seen,
      decisive: admitted.filter((sighting) => equal(sighting.facts, facts)),
      standsAlone:
        (INDEPENDENT_RULES.has(rule) || (seen.length === 1 && rule === 'read')) &&
        !cut &&
        admitted.length === seen.length &&
        !reads.some(({ second: from, read }) => from < second && second <= read!.through),
    });
  });
  return steps;
}

/**
 * The second from which the evidence must be worked forward when more comes after it. It is not
 * the last step's, since a tie in that second is settled from the state before. The read that only
 * confirms the last state is not in the history, and does not count.
 */
export function replayPoint(
  steps: readonly Step[],
  confirmationId: string | undefined,
  notBefore = -Infinity,
): number | null {
  const stored = steps.filter(({ evidence }) => evidence.some(({ id }) => id !== confirmationId));
  const point = stored.slice(0, -1).findLast((step) => step.standsAlone);
  return point && point.second >= notBefore ? point.second : null;
}
