import type { Plan, Policy } from '../policy/policy.js';
import { courseOf, cutShort, reasonToTakeBack, type Course } from './courses.js';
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

function isRecurring({ standing }: Term): boolean {
  return standing === 'trial' || standing === 'subscribed' || standing === 'overdue';
}

/**
 * The holding of each item. A price with no plan gives nothing, unless it took the place of one
 * that had a plan: then that plan is kept for its grace, once, however many moves follow.
 */
function holdingsOf(term: Term, policy: Policy, before: Map<string, Holding>): (Holding | null)[] {
  const plans = term.items.map((item) => policy.planFor(item));
  const dropped = [...before]
    .filter(
      ([price, { plan }]) =>
        !term.items.some((item) => item.price === price) && !plans.includes(plan),
    )
    .map(([, holding]) => holding);
  return term.items.map(({ price, quantity }, index) => {
    const plan = plans[index];
    if (plan) return { plan, quantity, until: Infinity };
    const last = before.get(price) ?? dropped.shift();
    if (!last) return null;
    return { ...last, until: Math.min(last.until, term.startsAt + last.plan.access.grace) };
  });
}

function holdingOf(item: TermItem | null, policy: Policy): Holding | null {
  const plan = item && policy.planFor(item);
  return plan && { plan, quantity: item.quantity, until: Infinity };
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
  for (const { kind, instead } of item.reversals ?? []) {
    const reason = reasonToTakeBack(kind, plan, isRecurring(term));
    if (!reason) continue;
    const left = instead
      ? spansOfItem(term, instead, holdingOf(instead, policy), policy, from, to)
      : [];
    return [...spansOf([[reason, Infinity]], plan.name, quantity, from, to), ...left];
  }
  let course = courseOf(term, item, plan);
  if (until < Infinity) {
    course = course.map(([reason, end]) => [isWindow({ reason }) ? 'grace' : reason, end]);
    course = cutShort(course, until, 'not_entitled');
  }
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
    const graceEnds = ofItems
      .filter((_, index) => items[index]!.paidThrough === undefined)
      .flatMap((own) => own.findLast(isWindow)?.endsAt ?? []);
    const returnsAt = graceEnds.length > 0 ? Math.min(...graceEnds) : startsAt;
    const graceless = { ...term, overdue: { ...overdue, graceFrom: null } };
    for (const item of overdue.replaced) {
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
  let before = new Map<string, Holding>();
  terms.forEach((term, index) => {
    const endsAt = terms[index + 1]?.startsAt ?? Infinity;
    const holdings = holdingsOf(term, policy, before);
    if (from === null || endsAt > from) spans.push(...spansOfTerm(term, endsAt, holdings, policy));
    before = new Map();
    if (!isRecurring(term)) return;
    holdings.forEach((holding, item) => holding && before.set(term.items[item]!.price, holding));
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
