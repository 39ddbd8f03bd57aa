import type { BilledDetail } from '@ledgerhook/billing';
import type { Source } from '@ledgerhook/entitlements';
import {
  isOwnBill,
  ownersOfBill,
  whyReturned,
  type OperationState,
} from '@ledgerhook/stripe-actions';
import { sumOf } from '@ledgerhook/platform';
import type { BilledRow } from './customer-detail.store.js';

/** A subscription, an invoice or a payment. */
export interface BilledObject extends Omit<BilledRow, 'operations'> {
  /** Of a payment: the total of its refunds, apart from those that failed. */
  amountRefunded: number | null;
  refunds: BilledDetail['refunds'];
  /** The application's ids that it may be for. There are several only where what it bought is unknown. */
  owners: string[];
  /** The subscriptions and purchases that it is, or pays for. */
  sourceIds: string[];
  /** Whether it may be canceled or refunded in this customer's name. */
  isOwn: boolean;
  /** The latest cancellation or refund of it that an operator asked for. */
  lastOperation: {
    id: string;
    state: OperationState;
    amount: number | null;
    operator: string;
  } | null;
}

/** An operator's refund counts at once, although the mirror has it only after a fetch. */
function totalRefunded(
  { operations }: BilledRow,
  { refunds, amountRefunded }: BilledDetail,
): number {
  const unmirrored = operations.filter(
    ({ state, resultId }) => state === 'succeeded' && !refunds.some(({ id }) => id === resultId),
  );
  const inForce = [...refunds.filter(({ status }) => !whyReturned(status)), ...unmirrored];
  return Math.max(
    amountRefunded,
    sumOf(inForce, ({ amount }) => amount ?? 0),
  );
}

function lastOperationOf(
  { operations }: BilledRow,
  { refunds }: BilledDetail,
): BilledObject['lastOperation'] {
  const last = operations.at(-1);
  if (!last) return null;
  const { resultId, ...operation } = last;
  const refund = refunds.find(({ id }) => id === resultId);
  return whyReturned(refund?.status) ? { ...operation, state: 'failed' } : operation;
}

/** Leaves out what the customer's payers bought for someone else. `sources` are all of those payers'. */
export function billedFor(
  customer: string,
  rows: BilledRow[],
  details: ReadonlyMap<string, BilledDetail>,
  sources: Source[],
): BilledObject[] {
  return rows.flatMap((row) => {
    const { operations: _, ...object } = row;
    const detail = details.get(row.id)!;
    const ofPayer = sources.filter(({ payer }) => payer === row.payer);
    const payerIds = [row.payer, ...ofPayer.map(({ ownerHints }) => ownerHints.payerAccount)];
    const owners = ownersOfBill(detail.purchaseIds, ofPayer);
    const isOwn = isOwnBill(
      customer,
      payerIds.flatMap((id) => id ?? []),
      owners,
    );
    if (!isOwn && owners.length > 0 && !owners.includes(customer)) return [];
    const isPayment = row.type === 'charge' || row.type === 'payment_intent';
    return {
      ...object,
      amountRefunded: isPayment ? totalRefunded(row, detail) : null,
      refunds: detail.refunds,
      owners,
      sourceIds: detail.purchaseIds.filter((id) => ofPayer.some((source) => source.id === id)),
      isOwn,
      lastOperation: lastOperationOf(row, detail),
    };
  });
}
