import type { Plan, Policy } from '../policy/policy.js';
import { courseOf, cutShort, isRecurring, reversalsAt, type Course } from './courses.js';
import { isWindow, type Span } from './spans.js';
import type { Term, TermItem } from './terms.js';

/** The plan that an item gives. `until` is finite for a plan that is only kept for a grace. */
interface Holding {
  plan: Plan;
  quantity: number;
  until: number;
}

function spansOf(
  course: Course,
  plan: string | null,
  quantity: number,
  from: number,
  to: number,
): Span[] {
  const spans: Span[] = [];
  let startsAt = from;
  for (const [reason, until] of course) {
    const endsAt = Math.min(until, to);
    if (endsAt <= startsAt) continue;
    spans.push({ plan, quantity, startsAt, endsAt: endsAt === Infinity ? null : endsAt, reason });
    startsAt = endsAt;
  }
  return spans;
}

/**
 * The holding of each item. A price with no plan gives nothing, unless it took the place of one
 * that had a plan: then that plan is kept for its grace, once, however many moves follow.
 */
function holdingsOf(
  term: Term,
  policy: Policy,
  before: Map<string, Holding | null>,
): (Holding | null)[] {
  const plans = term.items.map((item) => policy.planFor(item));
  // A new price takes the place of a base plan before that of another unnamed price or an add-on.
  const rank = (holding: Holding | null): number => (!holding ? 1 : holding.plan.addOn ? 2 : 0);
  const dropped = [...before]
    .filter(
      ([price, holding]) =>
        !term.items.some((item) => item.price === price) &&
        !(holding && plans.includes(holding.plan)),
    )
    .map(([, holding]) => holding)
    .sort((a, b) => rank(a) - rank(b));
  return term.items.map(({ price, quantity }, index) => {
    const plan = plans[index];
    if (plan) return { plan, quantity, until: Infinity };
    const last = before.has(price) ? before.get(price) : dropped.shift();
    if (!last) return null;
    return { ...last, until: Math.min(last.until, term.startsAt + last.plan.access.grace) };
  });
}

function holdingOf(item: TermItem | null, policy: Policy): Holding | null {
  const plan = item && policy.planFor(item);
  return plan && { plan, quantity: item.quantity, until: Infinity };
}

/** The first reversal counts. Those that each take some seats add up. */
function leftAfter(item: TermItem, upheld: { instead: TermItem | null }[]): TermItem | null {
  const { instead: left } = upheld[0]!;
  const isPaid = left && item.paidThrough !== undefined;
  const hardest = isPaid ? { ...left, paidThrough: left.through } : left;
  if (hardest?.price !== item.price) return hardest;
  const lost = upheld.reduce((sum, { instead }) => sum + item.quantity - instead!.quantity, 0);
  return { ...hardest, quantity: Math.max(0, item.quantity - lost) };
}

function spansOfItem(
  term: Term,
  item: TermItem,
  holding: Holding | null,
  policy: Policy,
  from: number,
  to: number,
): Span[] {
  if (!holding) return [];
  const { plan, quantity, until } = holding;
  const { upheld, graceEndsAt } = reversalsAt(from, term, item, holding);
  if (graceEndsAt < to) {
    return [
      ...spansOfItem(term, item, holding, policy, from, graceEndsAt),
      ...spansOfItem(term, item, holding, policy, graceEndsAt, to),
    ];
  }
  if (upheld[0]) {
    const instead = leftAfter(item, upheld);
    const left = instead
      ? spansOfItem(term, instead, holdingOf(instead, policy), policy, from, to)
      : [];
    return [...spansOf([[upheld[0].reason, Infinity]], plan.name, quantity, from, to), ...left];
  }
  let course = courseOf(term, item, plan);
  if (Math.min(until, graceEndsAt) < Infinity)
    course = course.map(([reason, end]) => [isWindow({ reason }) ? 'grace' : reason, end]);
  course = cutShort(course, until, 'not_entitled');
  if (term.standing !== 'processing')
    course = cutShort(course, term.stopsAt ?? Infinity, 'canceled');
  return spansOf(course, plan.name, quantity, from, to);
}

function spansOfTerm(
  term: Term,
  endsAt: number,
  holdings: (Holding | null)[],
  policy: Policy,
): Span[] {
  const { startsAt, standing, items, overdue } = term;
  const ofItems = items.map((item, index) =>
    spansOfItem(term, item, holdings[index]!, policy, startsAt, endsAt),
  );
  const spans = ofItems.flat();

  if (overdue) {
    // What was replaced waits for the grace to end, or its seats would be counted twice.
    const owed = items.flatMap((item, index) =>
      item.paidThrough === undefined && item.debitFailedAt !== null
        ? { plan: holdings[index]?.plan, endsAt: ofItems[index]!.findLast(isWindow)?.endsAt }
        : [],
    );
    const graceless = { ...term, overdue: { ...overdue, graceFrom: null } };
    for (const item of overdue.replaced) {
      const ofItsPlan = owed.filter(({ plan }) => plan === policy.planFor(item));
      const graceEnds = (ofItsPlan.length > 0 ? ofItsPlan : owed).map(
        (rival) => rival.endsAt ?? startsAt,
      );
      const returnsAt = graceEnds.length > 0 ? Math.min(...graceEnds) : startsAt;
      const paid = { ...item, paidThrough: item.through };
      spans.push(
        ...spansOfItem(graceless, paid, holdingOf(item, policy), policy, returnsAt, endsAt),
      );
    }
  }
  if (standing === 'processing' && items.length === 0) {
    spans.push(...spansOf([['processing', term.stopsAt ?? Infinity]], null, 0, startsAt, endsAt));
  }
  for (const span of spans) {
    if (term.estimated && span.startsAt === startsAt) span.estimated = true;
    if (term.underReview) span.underReview = true;
  }
  return spans;
}

/** What a source's terms give under a policy, leaving out what ended by `from`. */
export function deriveSpans(terms: readonly Term[], policy: Policy, from: number | null): Span[] {
  const spans: Span[] = [];
  let before = new Map<string, Holding | null>();
  terms.forEach((term, index) => {
    const endsAt = terms[index + 1]?.startsAt ?? Infinity;
    const holdings = holdingsOf(term, policy, before);
    if (from === null || endsAt > from) spans.push(...spansOfTerm(term, endsAt, holdings, policy));
    before = new Map();
    if (!isRecurring(term) && term.standing !== 'paused') return;
    holdings.forEach((holding, item) => before.set(term.items[item]!.price, holding));
  });
  return spans;
}

/** The prices that the source is paid for now. */
export function pricesPaidFor(terms: readonly Term[]): TermItem[] {
  const last = terms.at(-1);
  return last && !last.provisional && (isRecurring(last) || last.standing === 'purchase')
    ? last.items
    : [];
}
