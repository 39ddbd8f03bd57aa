import type { ReversalKind } from '@ledgerhook/entitlements';
import { distinct, sumOf } from '@ledgerhook/platform';
import type { ChargeFacts, Facts, MoneyFacts } from '@ledgerhook/stripe';
import { is, type MirroredObject } from '../mirror/mirrored-object.js';
import type { Step } from '../order/timeline.js';
import { isReversal } from './payment-graph.js';

export type Sale = MirroredObject<'invoice'> | MirroredObject<'checkout.session'>;
export type StepsOf = <F extends Facts>(object: { id: string; facts: F }) => Step<F>[];

/** A time during which a sale's payment was refunded in full, disputed or failing. */
export interface Reversal {
  kind: ReversalKind;
  from: number;
  /** Infinity while it lasts. */
  until: number;
  /** The invoice line that a credit note took back; null for all of the sale. */
  line: string | null;
}

/** One payment intent with its charges, or a charge that has none. */
interface Payment {
  members: MirroredObject[];
  amount: number | null;
  /** How much of it went to this sale, where it may have paid for several. */
  share: number | null;
}

const DISPUTE_OVER = new Set(['won', 'warning_closed', 'prevented']);
const REFUND_UNDONE = new Set(['failed', 'canceled']);

/** A first state that only a fetch shows has held since the object was made, and not before. */
function startOf(step: Step<MoneyFacts>, index: number): number {
  return index === 0 && step.decisive.every(({ read }) => read)
    ? (step.facts.created ?? step.second)
    : step.second;
}

/** In old API versions a refund's first event may be its failure. Until then it counts as succeeded. */
function sinceCreation(steps: Step<MoneyFacts>[]): Step<MoneyFacts>[] {
  const first = steps[0]!;
  const { created, status } = first.facts;
  if (created === null || created >= startOf(first, 0) || !REFUND_UNDONE.has(status)) return steps;
  return [{ ...first, second: created, facts: { ...first.facts, status: 'succeeded' } }, ...steps];
}

function stateAt<F extends MoneyFacts>(steps: Step<F>[], moment: number): F | undefined {
  return steps.findLast((step, index) => startOf(step, index) <= moment)?.facts;
}

export function paymentsOf(sale: Sale, related: MirroredObject[]): Payment[] {
  const ties = related.filter(
    (object) => object.id === sale.id || object.links.invoice === sale.id,
  );
  const intentOf = (charge: string | undefined): string | undefined =>
    related.find(
      ({ id, links }) => (id === charge || links.charge === charge) && links.paymentIntent,
    )?.links.paymentIntent ??
    related.find(({ type, links }) => type === 'payment_intent' && links.charge === charge)?.id;
  const paymentOf = ({ id, type, links }: MirroredObject): string | undefined => {
    if (type === 'payment_intent') return id;
    const charge = type === 'charge' ? id : links.charge;
    return links.paymentIntent ?? (charge && intentOf(charge)) ?? charge;
  };
  return distinct(ties.map(paymentOf)).map((id) => {
    const members = related.filter((object) => paymentOf(object) === id);
    const money = members.find(is('charge')) ?? members.find(is('payment_intent'));
    const allotment = members
      .filter(is('invoice_payment'))
      .find(({ links }) => links.invoice === sale.id);
    return { members, amount: money?.facts.amount ?? null, share: allotment?.facts.amount ?? null };
  });
}

/**
 * Refunds are summed by their ids. A charge's running total adds only what they do not explain,
 * since in some API versions it is all there is, and it may not fall when a refund fails.
 */
export function refundedAt({ members }: Payment, moment: number, stepsOf: StepsOf): number {
  const refunds = members.filter(is('refund')).flatMap((refund) => {
    const steps = sinceCreation(stepsOf(refund));
    const state = stateAt(steps, moment);
    const undoneAt = steps.find(({ facts }) => REFUND_UNDONE.has(facts.status))?.second ?? Infinity;
    return state
      ? [{ amount: state.amount ?? 0, stands: !REFUND_UNDONE.has(state.status), undoneAt }]
      : [];
  });
  const sum = (some: typeof refunds): number => sumOf(some, ({ amount }) => amount);
  const totalOf = (step: Step<ChargeFacts> | undefined): number => step?.facts.amountRefunded ?? 0;
  const unexplained = members
    .filter(is('charge'))
    .filter(isReversal)
    .map((charge) => {
      const steps = stepsOf(charge).filter(({ second }) => second <= moment);
      const raisedAt = steps.findLast(
        (step, index) =>
          totalOf(step) > totalOf(steps[index - 1]) ||
          step.evidence.some(({ kind }) => kind === 'charge.refunded'),
      )?.second;
      return (
        totalOf(steps.at(-1)) -
        sum(refunds.filter(({ stands, undoneAt }) => stands || undoneAt >= (raisedAt ?? Infinity)))
      );
    });
  return sum(refunds.filter(({ stands }) => stands)) + Math.max(0, ...unexplained);
}

function isRefundedAt(sale: Sale, payments: Payment[], moment: number, stepsOf: StepsOf): boolean {
  const paid = 'amountPaid' in sale.facts ? sale.facts.amountPaid : null;
  const parts = payments.map((payment) => ({
    ...payment,
    refunded: refundedAt(payment, moment, stepsOf),
  }));
  if (!paid || parts.length === 1) {
    const price = paid ?? ('amount' in sale.facts ? sale.facts.amount : null);
    // The payment's own amount is in the currency of its refunds, which the sale's may not be.
    return parts.some(
      ({ refunded, amount, share }) =>
        refunded > 0 &&
        refunded >= (amount ?? price ?? Infinity) &&
        (share ?? Infinity) >= (paid ?? 0),
    );
  }
  const back = sumOf(parts, ({ refunded, amount, share }) =>
    amount !== null && share !== null && amount > share
      ? refunded >= amount
        ? share
        : 0
      : refunded,
  );
  return back >= paid;
}

/** The lines that credit notes have taken back whole; null stands for the entire invoice. */
function creditedAt(
  sale: Sale,
  notes: MirroredObject<'credit_note'>[],
  moment: number,
  stepsOf: StepsOf,
): (string | null)[] {
  if (!('lines' in sale.facts)) return [];
  const issued = notes
    .filter((note) => stateAt(stepsOf(note), moment)?.status === 'issued')
    .map(({ facts }) => facts);
  const total = sumOf(issued, ({ amount }) => amount ?? 0);
  if (total > 0 && total >= (sale.facts.total ?? Infinity)) return [null];
  const credits = issued.flatMap(({ lines }) => lines);
  return sale.facts.lines
    .filter(({ id, amount, quantity }) => {
      const own = credits.filter(({ invoiceLine }) => invoiceLine === id);
      const sum = (of: 'amount' | 'quantity'): number => sumOf(own, (credit) => credit[of] ?? 0);
      return own.length > 0 && (sum('amount') >= amount || sum('quantity') >= quantity);
    })
    .map(({ id }) => id);
}

/** What became of the money for one invoice or checkout. `related` is all that is linked to it. */
export function reversalsOf(sale: Sale, related: MirroredObject[], stepsOf: StepsOf): Reversal[] {
  const returned = related.filter(isReversal) as MirroredObject<'refund'>[];
  if (returned.length === 0) return [];
  const payments = paymentsOf(sale, related);
  const disputes = payments.flatMap(({ members }) => members.filter(is('dispute')));
  const notes = related.filter(is('credit_note')).filter(({ links }) => links.invoice === sale.id);
  const moments = distinct(
    returned.flatMap((reversal) =>
      sinceCreation(stepsOf(reversal)).flatMap((step, index) => [
        startOf(step, index),
        step.second,
      ]),
    ),
  );

  const reversals: Reversal[] = [];
  for (const moment of moments.sort((a, b) => a - b)) {
    const states = distinct(disputes.map((dispute) => stateAt(stepsOf(dispute), moment)));
    const statuses = states.map(({ status, moneyReturned }) => (moneyReturned ? 'lost' : status));
    const inForce: Pick<Reversal, 'kind' | 'line'>[] = creditedAt(sale, notes, moment, stepsOf).map(
      (line) => ({ kind: 'refund', line }),
    );
    if (isRefundedAt(sale, payments, moment, stepsOf)) inForce.push({ kind: 'refund', line: null });
    if (statuses.includes('lost')) inForce.push({ kind: 'dispute_lost', line: null });
    if (statuses.some((status) => status !== 'lost' && !DISPUTE_OVER.has(status)))
      inForce.push({ kind: 'dispute_open', line: null });

    const same =
      (a: (typeof inForce)[0]) =>
      (b: (typeof inForce)[0]): boolean =>
        a.kind === b.kind && a.line === b.line;
    for (const reversal of reversals)
      if (reversal.until === Infinity && !inForce.some(same(reversal))) reversal.until = moment;
    for (const reversal of inForce) {
      if (!reversals.filter(({ until }) => until === Infinity).some(same(reversal)))
        reversals.push({ ...reversal, from: moment, until: Infinity });
    }
  }
  return reversals;
}

export function isSale(object: MirroredObject): object is Sale {
  return object.type === 'invoice' || object.type === 'checkout.session';
}

export function inForceAt(reversals: Reversal[], moment: number): Reversal[] {
  return reversals.filter(({ from, until }) => from <= moment && moment < until);
}

/** When each begins and ends. */
export function momentsOf(reversals: Reversal[]): number[] {
  return reversals.flatMap(({ from, until }) => [from, until]).filter(Number.isFinite);
}

export function lastReversalAt(related: MirroredObject[]): number {
  return Math.max(0, ...related.filter(isReversal).map(({ asOf }) => asOf));
}
