import { compareText, groupBy } from '@ledgerhook/platform';
import type { Facts, ObjectType } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import { EVENT_LAG_SECONDS, factsBefore, type Evidence } from './evidence.js';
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
  /** The part of that evidence which shows `facts`. */
  decisive: Evidence<F>[];
  /** This step and all later ones would be the same without any earlier evidence. */
  standsAlone: boolean;
}

const INDEPENDENT_RULES = new Set<Rule>(['later_second', 'snapshots_agree', 'one_way']);

/** The events that a fetch may have come before or after. It can see a change before its event is stamped. */
function eventsAround({ second: from, facts, read }: Evidence, events: Evidence[]): Evidence[] {
  const { through } = read!;
  const near = events.filter(
    ({ second }) => from <= second && second <= through + EVENT_LAG_SECONDS,
  );
  const reportedAt = near.find((event) => equal(event.facts, facts))?.second ?? through;
  return near.filter(({ second }) => second <= Math.max(through, reportedAt));
}

/**
 * Groups evidence by second. A fetch happened at some moment within a few seconds. It is dropped if an
 * event in those seconds shows that it came earlier, and otherwise joins the last such event in a tie.
 */
function bySecond(evidence: readonly Evidence[]): [number, Evidence[]][] {
  const sorted = evidence.toSorted((a, b) => a.second - b.second || compareText(a.id, b.id));
  const events = sorted.filter((snapshot) => !snapshot.read);
  const seconds = groupBy(events, (event) => event.second);
  const reads = sorted
    .filter((snapshot) => snapshot.read)
    .sort((a, b) => a.read!.order - b.read!.order);
  let earliest = -Infinity;
  for (const read of reads) {
    const within = eventsAround(read, events);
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

/** A truncated list and a whole one count as one state if they agree on the entries that both show. */
function withWholeLists(evidence: Evidence[]): Evidence[] {
  return evidence.map((snapshot) => {
    if (!isTruncated(snapshot.facts)) return snapshot;
    const whole = evidence.find(
      ({ facts }) =>
        !isTruncated(facts) &&
        equal({ ...filledFrom(snapshot.facts, facts), truncated: false }, facts),
    );
    return whole ? { ...snapshot, facts: whole.facts } : snapshot;
  });
}

/**
 * Turns all evidence about one object, in any order, into the states that the object went through.
 * The last step is its present state. The rules are the same for every type of object.
 */
export function timelineOf(type: ObjectType, evidence: readonly Evidence[]): Step[] {
  const seconds = bySecond(evidence);
  const reads = evidence.filter((snapshot) => snapshot.read);
  const steps: Step[] = [];
  seconds.forEach(([second, seen], index) => {
    const before = steps.at(-1)?.facts ?? null;
    const ended = before !== null && isFinal(type, before);
    // An event cannot undo a final status. A fetch can, since it shows what Stripe holds now.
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
      decisive: admitted.filter((snapshot) => equal(snapshot.facts, facts)),
      standsAlone:
        (INDEPENDENT_RULES.has(rule) || (seen.length === 1 && rule === 'read')) &&
        !cut &&
        admitted.length === seen.length &&
        !reads.some(
          ({ second: from, read }) => from < second && second <= read!.through + EVENT_LAG_SECONDS,
        ),
    });
  });
  return steps;
}

/** The index of the first evidence after this second, in a list that is in order of seconds. */
export function indexAfter(sorted: readonly Evidence[], second: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle]!.second > second) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The step of one event's second, from as little of a long history as decides it. */
export function stepAt(type: ObjectType, sorted: readonly Evidence[], at: number): Step {
  const end = indexAfter(sorted, sorted[indexAfter(sorted, at)]?.second ?? at);
  const place = indexAfter(sorted, at - 1);
  for (let back = 1; ; back *= 2) {
    const start = indexAfter(sorted, sorted[Math.max(0, place - back)]!.second - 1);
    const steps = timelineOf(type, sorted.slice(start, end));
    if (start === 0 || steps.some(({ second, standsAlone }) => second <= at && standsAlone))
      return steps.find(({ second }) => second === at)!;
  }
}

/**
 * The second from which the history must be loaded when newer evidence comes. It is never the last
 * step's second, because a tie in that second is settled from the state before it. The fetch that only
 * confirms the last state is not stored in the history, so it does not count.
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
