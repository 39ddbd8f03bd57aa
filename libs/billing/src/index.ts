export { Billing } from './billing.js';
export { type ObjectView } from './mirror/object-view.js';
export { observedByEvent, observedByFetch, type Observation } from './order/evidence.js';
export {
  closeDifferences,
  countDifferences,
  countDifferencesByRun,
  findDifferences,
  forgetDifferences,
  openDifferences,
  type DifferenceKey,
  type NewDifference,
} from './differences/differences.store.js';
export {
  eraseFromBilling,
  objectsAround,
  objectsOfCustomers,
  type LinkedIds,
} from './erased/erase.js';
export {
  listPaidOutsideStripe,
  listPayments,
  sumPaidOutsideStripe,
  sumPayments,
} from './mirror/totals.store.js';
export type { FetchRequest } from './fetches/fetch-requests.js';
export { FETCH_JOB, StripeFetches } from './fetches/stripe-fetches.js';
export { metadataOf, type MirroredObject } from './mirror/mirrored-object.js';
export {
  CHANGED_PAYOUTS_DUE,
  hasChangedPayouts,
  loadObjects,
  takeChangedPayouts,
} from './mirror/objects.store.js';
export { loadBilledDetails, type BilledDetail } from './payments/billed-details.js';
export { loadOutlooks } from './schedules/load-outlooks.js';
export type { Outlook } from './schedules/outlook.js';
export { observedAsDeleted } from './mirror/deletion.js';
export {
  claimFetches,
  countUrgentFetches,
  dueFetchesSql,
  type DueFetch,
} from './fetches/fetches.store.js';
export { dismissProblem } from './differences/dismiss.js';
export { REPAIR_KINDS } from './differences/repairs.js';
export {
  erasedAmong,
  idsIn,
  loadUnswept,
  markErased,
  markSwept,
  requestErasure,
  UNSWEPT_IDS,
} from './erased/erased-ids.store.js';
export { BillingModule } from './billing.module.js';
export {
  countLiveSubscriptions,
  loadOpenDisputes,
  loadStatusMismatches,
  loadUnfetched,
} from './mirror/reconciliation-queries.store.js';
export { findOldHistories, removeOldHistories } from './mirror/retention.store.js';
export { withNewFields } from './upgrade/new-fields.js';
export { observedIn, replay } from './replay.js';
export { eventIdsOf, upgradeFromPayloads } from './upgrade/upgrade-objects.js';
export {
  DUE_UPGRADE_STEPS,
  loadUpgradeSteps,
  takeUpgradeSteps,
  type UpgradeStep,
} from './upgrade/upgrade-steps.store.js';
export { contactsIn } from './contacts.js';
export { withholdErased } from './erased/withhold.js';
export type { DifferenceView } from './differences/differences.controller.js';
export { repairFetchTimes } from './mirror/clock-repair.store.js';
