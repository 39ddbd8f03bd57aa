import type { Plan, Policy } from '../policy/policy.js';
import type { Term, TermItem } from './terms.js';

export const YES_REASONS = [
  'default',
  'trial',
  'subscribed',
  'renewing',
  'grace',
  'purchase',
  'grant',
] as const;
export const NO_REASONS = [
  'not_entitled',
  'processing',
  'expired',
  'canceled',
  'payment_failed',
  'paused',
  'refunded',
  'disputed',
  'suspended',
  'over_limit',
] as const;
export type Reason = (typeof YES_REASONS)[number] | (typeof NO_REASONS)[number];

/** A plan is held from `startsAt` up to `endsAt` (a window), or is not, and `reason` says why. */
export interface Span {
  /** Null while a payment is under way for something that we have not seen yet. */
  plan: string | null;
  quantity: number;
  startsAt: number;
  endsAt: number | null;
  reason: Reason;
  estimated?: true;
}

const YES = new Set<Reason>(YES_REASONS);

export function isWindow({ reason }: { reason: Reason }): boolean {
  return YES.has(reason);
}

/** Each reason holds until its moment, from where the one before it left off. */
type Course = [reason: Reason, until: number][];

/** The plan that an item gives. `until` is finite for a plan that is only kept for a grace. */
interface Holding {
  plan: Plan;
  quantity: number;
  until: number;
}

function courseOf(term: Term, item: TermItem, { access }: Plan): Course {
  const { standing, overdue } = term;
  if (standing === 'processing')
    return [
      ['processing', term.stopsAt ?? Infinity],
      ['expired', Infinity],
    ];
  if (overdue) {
    const grace = overdue.invoiced ? access.invoicedGrace : access.grace;
    return [
      ['subscribed', item.paidThrough ?? -Infinity],
      ['grace', (overdue.graceFrom ?? -Infinity) + grace],
      ['payment_failed', Infinity],
    ];
  }
  if (standing !== 'trial' && standing !== 'subscribed') return [[standing as Reason, Infinity]];
  if (item.pausedAfter !== undefined && access.collectionPaused === 'paid_period') {
    return [
      [standing, item.pausedAfter],
      ['paused', Infinity],
    ];
  }
  return [
    [standing, item.through],
    ['renewing', item.through + access.renewalLeeway],
    ['expired', Infinity],
  ];
}

function cutShort(course: Course, at: number, reason: Reason): Course {
  if (at === Infinity) return course;
  return [
    ...course.map(([held, until]): Course[0] => [held, Math.min(until, at)]),
    [reason, Infinity],
  ];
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

function isPaying({ standing }: Term): boolean {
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

function spansOfTerm(
  term: Term,
  endsAt: number,
  holdings: (Holding | null)[],
  policy: Policy,
): Span[] {
  const stopsAt = term.standing === 'processing' ? Infinity : (term.stopsAt ?? Infinity);
  const spans: Span[] = [];
  const graceEnds: number[] = [];
  term.items.forEach((item, index) => {
    const holding = holdings[index];
    if (!holding) return;
    let course = courseOf(term, item, holding.plan);
    if (holding.until < Infinity) {
      course = course.map(([reason, until]) => [isWindow({ reason }) ? 'grace' : reason, until]);
      course = cutShort(course, holding.until, 'not_entitled');
    }
    course = cutShort(course, stopsAt, 'canceled');
    const own = spansOf(course, holding.plan.name, holding.quantity, term.startsAt, endsAt);
    const grace = own.findLast(isWindow);
    if (grace && item.paidThrough === undefined) graceEnds.push(grace.endsAt ?? Infinity);
    spans.push(...own);
  });

  // What was replaced waits for the grace to end, or its seats would be counted twice.
  const returnsAt = graceEnds.length > 0 ? Math.min(...graceEnds) : term.startsAt;
  for (const item of term.overdue?.replaced ?? []) {
    const plan = policy.planFor(item);
    const course = cutShort(
      [
        ['subscribed', item.through],
        ['payment_failed', Infinity],
      ],
      stopsAt,
      'canceled',
    );
    if (plan) spans.push(...spansOf(course, plan.name, item.quantity, returnsAt, endsAt));
  }
  if (term.standing === 'processing' && term.items.length === 0) {
    spans.push(
      ...spansOf([['processing', term.stopsAt ?? Infinity]], null, 0, term.startsAt, endsAt),
    );
  }
  if (term.estimated) {
    for (const span of spans) if (span.startsAt === term.startsAt) span.estimated = true;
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
    if (!isPaying(term)) return;
    holdings.forEach((holding, item) => holding && before.set(term.items[item]!.price, holding));
  });
  return spans;
}

/** The prices that the source is being paid for now. */
export function pricesPaidFor(terms: readonly Term[]): TermItem[] {
  const last = terms.at(-1);
  return last && isPaying(last) && !last.provisional ? last.items : [];
}
