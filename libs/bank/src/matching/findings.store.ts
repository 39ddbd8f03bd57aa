import type { Transaction } from '@ledgerhook/platform';
import type { Finding } from './findings.js';

/** Dismissed ones too, so that they are not opened again. */
export function loadRaised(tx: Transaction): Promise<Finding[]> {
  return tx.query(
    `SELECT kind, object_id AS "objectId", detail FROM ledgerhook.differences
     WHERE state <> 'repaired'
       AND kind IN ('payout_failed', 'payout_missing', 'payout_sum_mismatch', 'unmatched_deposit')`,
  );
}
