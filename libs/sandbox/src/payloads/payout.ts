import { versionHas } from '../api-versions.js';
import { tokenOf } from '../ids.js';
import type { Payout } from '../model.js';
import { CURRENCY, MERCHANT_NAME, nulls, type Payload, relatedId, type View } from './common.js';

export function renderPayout(payout: Payout, view: View): Payload {
  const { id, status } = payout;
  const failed = status === 'failed';
  return {
    id,
    object: 'payout',
    amount: payout.amount,
    arrival_date: payout.arrivesAt,
    automatic: true,
    balance_transaction: relatedId('txn', id),
    created: payout.created,
    currency: CURRENCY,
    description: 'Scheduled payout',
    destination: relatedId('ba', MERCHANT_NAME),
    failure_balance_transaction:
      failed || status === 'canceled' ? relatedId('txn', `${id}/failure`) : null,
    failure_code: failed ? 'account_closed' : null,
    failure_message: failed ? 'The receiving account is closed.' : null,
    livemode: view.livemode,
    metadata: {},
    method: 'standard',
    reconciliation_status: 'completed',
    source_type: 'card',
    status,
    type: 'bank_account',
    ...nulls('application_fee', 'application_fee_amount', 'original_payout', 'reversed_by'),
    statement_descriptor: null,
    ...(versionHas(view.version, 'payoutTraceId') && {
      trace_id:
        status === 'paid'
          ? { status: 'supported', value: tokenOf(id, 15).toUpperCase() }
          : { status: 'pending', value: null },
    }),
    ...(versionHas(view.version, 'endiveFields') && { payout_method: null }),
  };
}
