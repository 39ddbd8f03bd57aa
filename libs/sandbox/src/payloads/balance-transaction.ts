import type { BalanceTransaction } from '../model.js';
import type { Payload } from './common.js';

function categoryOf({ type, amount }: BalanceTransaction): string {
  if (type === 'adjustment') return amount < 0 ? 'dispute' : 'dispute_reversal';
  if (type === 'payout_failure' || type === 'payout_cancel') return 'payout_reversal';
  return type === 'reserved_funds' ? 'risk_reserved_funds' : type;
}

export function renderBalanceTransaction(transaction: BalanceTransaction): Payload {
  const { id, amount, fee, currency, created, source, type } = transaction;
  const feeDetail = {
    amount: fee,
    application: null,
    currency,
    description: null,
    type: 'stripe_fee',
  };
  return {
    id,
    object: 'balance_transaction',
    amount,
    available_on: created,
    created,
    currency,
    description: null,
    exchange_rate: null,
    fee,
    fee_details: fee === 0 ? [] : [feeDetail],
    net: amount - fee,
    reporting_category: categoryOf(transaction),
    source,
    status: 'available',
    type,
  };
}
