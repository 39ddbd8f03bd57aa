import type { Facts, ObjectType } from '@ledgerhook/stripe';
import equal from 'fast-deep-equal';
import { factsBefore, showsChange, type Evidence } from './evidence.js';
import { settleSecond } from './tie.js';
import type { Step } from './timeline.js';

/** Ordering settles the tie once for each entry. With more entries, only the last state is placed. */
const ORDERED_MAX = 32;

const placeOf = ({ read, kind }: Evidence): number =>
  read ? 2 : kind.endsWith('.created') ? 0 : 1;

/**
 * A second's evidence in the order in which it happened. It works backwards: the rules that settle a
 * tie say which state came last, then which came last of the rest, and so on.
 */
export function orderWithinSecond(type: ObjectType, step: Step, before: Facts | null): Evidence[] {
  const isDecisive = ({ id }: Evidence): boolean =>
    step.decisive.some((winner) => winner.id === id);
  let left = step.evidence.toSorted(
    (a, b) => Number(isDecisive(a)) - Number(isDecisive(b)) || placeOf(a) - placeOf(b),
  );
  if (left.length > ORDERED_MAX || step.decisive.length === 0) return left;

  const ordered: Evidence[] = [];
  let endings = left.filter(isDecisive);
  for (;;) {
    const choices = endings.map((last) => {
      const rest = left.filter((other) => other !== last);
      const state = rest.length > 0 ? settleSecond(type, rest, before, [last]).facts : null;
      return { last, rest, state };
    });
    // With a→b, b→c and c→b, two events show b. The last is the one that starts where the rest end.
    const { last, rest, state } =
      choices.findLast(({ last, state }) =>
        equal(state, showsChange(last) ? factsBefore(last) : last.facts),
      ) ?? choices.at(-1)!;
    ordered.unshift(last);
    if (rest.length === 0) return ordered;
    left = rest;
    endings = rest.filter(({ facts }) => equal(facts, state));
  }
}
