import { API_VERSIONS } from '../../dist/libs/sandbox/src/index.js';
import { ACTIONS } from './actions.js';

const words = (text) => text.split(' ');

const REQUIRED = {
  actions: Object.keys(ACTIONS),
  shapes: API_VERSIONS,
  statuses: words('incomplete trialing active past_due unpaid paused canceled'),
  histories: ['steady', 'gap', 'year', 'seconds with 3 or more events of one subscription'],
  deliveries: ['duplicated', 'delayed', 'after a later event', 'dropped', 'left to reconciliation'],
  reconciliations: ['recent', 'full', 'differences repaired'],
  compared: ['objects', 'lookups', 'credit balances', 'once-only messages', 'changed messages'],
  reasons: words(
    'trial subscribed renewing grace purchase processing expired canceled payment_failed paused refunded disputed',
  ),
  messages: words(
    'entitlements.changed subscription.changed refund.changed dispute.changed payout.changed invoice.paid invoice.payment_failed trial.ending',
  ),
};

/** A run that met none of one of these proves too little to pass. */
export function uncovered(counts) {
  return Object.entries(REQUIRED).flatMap(([group, names]) =>
    names.filter((name) => !counts[group]?.[name]).map((name) => `${group}/${name}`),
  );
}
