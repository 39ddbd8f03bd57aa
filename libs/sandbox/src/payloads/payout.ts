import { versionHas } from '../api-versions.js';
import type { Payout } from '../model.js';
import { MERCHANT_NAME, nulls, type Payload, relatedId, type View } from './common.js';

export function renderPayout(payout: Payout, view: View): Payload {
  const { id, status, schedule, traceId } = payout;
  const automatic = schedule === 'automatic';
  const failed = status === 'failed';
  return {
    id,
    object: 'payout',
    amount: payout.amount,
    arrival_date: payout.arrivesAt,
    automatic,
    balance_transaction: relatedId('txn', id),
    created: payout.created,
    currency: payout.currency,
    description: automatic ? 'Scheduled payout' : null,
    destination: relatedId('ba', MERCHANT_NAME),
    failure_balance_transaction:
      failed || status === 'canceled' ? relatedId('txn', `${id}/failure`) : null,
    failure_code: failed ? 'account_closed' : null,
    failure_message: failed ? 'The receiving account is closed.' : null,
    livemode: view.livemode,
    metadata: {},
    method: schedule === 'instant' ? 'instant' : 'standard',
    reconciliation_status: automatic
      ? payout.reconciled
        ? 'completed'
        : 'in_progress'
      : 'not_applicable',
    source_type: 'card',
    status,
    type: 'bank_account',
    ...nulls('application_fee', 'application_fee_amount', 'original_payout', 'reversed_by'),
    statement_descriptor: null,
    ...(versionHas(view.version, 'payoutTraceId') && {
      trace_id:
        status === 'paid'
          ? { status: traceId ? 'supported' : 'unsupported', value: traceId }
          : { status: 'pending', value: null },
    }),
    ...(versionHas(view.version, 'endiveFields') && { payout_method: null }),
  };
}
