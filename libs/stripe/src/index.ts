export {
  BalanceTransactions,
  type BalanceTransaction,
  type TransactionPage,
} from './balance-transactions.js';
export type { Catalog, CatalogPrice, CatalogProduct } from './catalog.js';
export { actionOf, readEvent, type StripeEvent } from './event.js';
export { EVENTS_ALSO_USED, EVENTS_FOR_ACCESS } from './event-types.js';
export { StripeInspector, type WebhookEndpoint } from './inspector.js';
export type * from './facts.js';
export { UnreadablePayload } from './readers/fields.js';
export { SIGNATURE_TOLERANCE_SECONDS, signatureHeader, verifySignature } from './signature.js';
export { DELETIONS, isMirrored, readSnapshots } from './snapshots.js';
export { StripeOutage, StripeRefusal } from './client.js';
export { asHttpError } from './http-errors.js';
export { StripeApi, type Extra, type Fetched } from './stripe-api.js';
export { repairCallTimes, callsSince } from './calls.store.js';
export { listEvents, listObjects, type Filter, type FilterOf } from './lists.js';
export {
  erasedFacts,
  erasedMetadata,
  erasedPayload,
  redactedFacts,
  redactedPayload,
} from './redaction.js';
export { writeRefusal, type WriteKind } from './permissions.js';
export {
  cancelSubscription,
  createRefund,
  getSubscription,
  listRefunds,
  type CancelWhen,
  type Payment,
  type Refund,
} from './writes.js';
export { mentionsIn, possibleIdsIn, type Mentions } from './mentions.js';
export * from './money.js';
